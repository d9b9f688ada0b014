/* The buffers of NCCL's kernels, from the arguments of its functions. */
#pragma once

#include "common/base.h"

/* As NCCL launches a kernel: adds what this thread's calls on that stream and device touch. */
void frs_nccl_add_accesses(uint64_t stream, int ordinal);
