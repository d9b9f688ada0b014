/* Reads from NCCL's NVTX ranges what each of its kernels carries out. */
#pragma once

#include "common/nvtx.h"

/* These are for NCCL's domain alone. `count` may be 0. */
void frs_nccl_register(const struct frs_nvtx_schema *schema);
void frs_nccl_push(const char *name, const struct frs_nvtx_payload *payloads, size_t count);
void frs_nccl_pop(const struct frs_nvtx_payload *payloads, size_t count);

/* The hash of the communicator that this thread's last range made, or 0; and then forgets it. */
uint64_t frs_nccl_take_made(void);
void frs_nccl_add_member(uint64_t communicator, int size, int rank);
