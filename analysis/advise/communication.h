/* Fixes that hide collectives behind other work. */
#pragma once

#include "analysis/advise/fix.h"

void frs_propose_overlapped_communication(struct frs_advice *advice);
