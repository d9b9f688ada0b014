/* Settles which calls really held the host up, of those that only may have. */
#pragma once

#include "schedule/graph/times.h"

/* Returns 1 if it changed a call, so that the edges must be made again. */
int frs_settle_blocks(struct frs_schedule *schedule);
