/* Ranks wait for each other, so they are simulated together. Of a large job, only some are. */
#pragma once

#include "schema/trace.h"

enum {
    FRS_SAMPLED_RANKS = 8
};

/*
 * Opens the ranks that kept the others waiting longest, and as many from evenly among the rest.
 * *out is NULL if the trace has no more than that, and is otherwise to be closed in any case.
 */
int frs_open_sample(struct frs_trace *trace, struct frs_trace **out);
