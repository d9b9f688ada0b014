/* Proposes to bring the ranks that the others wait for up to the speed of the median rank. */
#pragma once

#include "analysis/advise/fix.h"

void frs_propose_late_ranks(struct frs_advice *advice);
