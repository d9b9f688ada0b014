/*
 * Ranks wait for each other, so they are simulated together. Of a large job only some steps are,
 * and if that is still too much, only some ranks: those that kept the others waiting longest, and
 * as many from evenly among the rest.
 */
#pragma once

#include "analysis/advise/fix.h"

/* Opens the analysis, which has only its trace yet, on that or on a sample of it. */
int frs_open_sample(struct frs_advice *advice);
void frs_close_sample(struct frs_advice *advice);
