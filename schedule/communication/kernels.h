/* Tells the kernels that communicate between GPUs from those that compute. */
#pragma once

#include "common/map.h"
#include "schema/trace.h"

/* Globs of the user's own, with spaces between. One that begins with "!" names compute kernels. */
#define FRS_COMMUNICATION_VARIABLE "FRESHET_COMMUNICATION"

/* The answers so far for one trace, since each takes demangling and matching. All zero is empty. */
struct frs_communication_names {
    struct frs_map answers;
};

/* Returns 1, 0 or -ENOMEM. */
int frs_op_communicates(struct frs_communication_names *names, const struct frs_trace *trace,
                        const struct frs_op_row *op);
