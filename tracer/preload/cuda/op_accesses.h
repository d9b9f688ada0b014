/* Tells the collector what a CUDA call's op reads and writes, from the best source there is. */
#pragma once

#include "tracer/preload/cuda/describe.h"

/* After the call's entry has been written. `op` is the call's, even if that is being captured. */
void frs_emit_call_accesses(const struct frs_driver_function *function, const void *params,
                            const struct frs_observed_call *call, const struct frs_observed_op *op);
