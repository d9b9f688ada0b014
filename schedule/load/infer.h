/* Fills in, from the recorded times, what a wait or a sync waited for where the trace is silent. */
#pragma once

#include "schedule/graph/times.h"

/* Returns 1 if it may have changed a binding, so that the edges must be made again. */
int frs_infer_sources(struct frs_schedule *schedule);
