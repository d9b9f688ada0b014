/* Ranks wait for each other, so they are simulated together. Of a large job, only some are. */
#pragma once

#include "schema/trace.h"

/*
 * Opens the ranks that kept the others waiting longest, and as many from evenly among the rest.
 * *out is NULL if the job is small enough to be simulated whole, and is otherwise to be closed in
 * any case.
 */
int frs_open_sample(struct frs_trace *trace, struct frs_trace **out);
