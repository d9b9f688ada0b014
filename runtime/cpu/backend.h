/* The CPU backend's functions that live outside backend.c. See runtime/backend.h for each. */
#pragma once

#include "runtime/cpu/capture.h"

/* The status of a call that is made with the backend's lock held. */
#define FRS_LOCKED(call) frs_cpu_unlock_with((frs_cpu_lock(), (call)))

static inline int frs_cpu_unlock_with(int status)
{
    frs_cpu_unlock();
    return status;
}

/* Takes the caller's hold on `work`, which is NULL if it could not be made. */
int frs_cpu_submit(const struct frs_request *request, struct frs_cpu_op *work, bool waits);
/* Takes a place in the stream, and does nothing there. */
int frs_cpu_mark(void *stream);

int frs_cpu_kernel_create(const struct frs_kernel_opts *opts, void *module, void **kernel);
int frs_cpu_kernel_get(void *kernel, enum frs_kernel_attribute attribute, int32_t *value);
int frs_cpu_kernel_set(void *kernel, enum frs_kernel_attribute attribute, int32_t value);
int frs_cpu_kernel_resident_blocks(void *kernel, const struct frs_launch_opts *opts,
                                   int32_t *blocks);
int frs_cpu_kernel_occupancy(void *kernel, uint32_t threads, uint32_t shared_bytes,
                             int32_t *blocks);
int frs_cpu_launch(const struct frs_request *request, void *kernel,
                   const struct frs_launch_opts *opts, void **args);
int frs_cpu_host_call(const struct frs_request *request, frs_host_fn *function, void *user);

int32_t frs_cpu_memory_kind(const void *memory, int32_t *device_index);
int frs_cpu_alloc(enum frs_memory_type type, size_t bytes, void **memory);
int frs_cpu_free(void *memory, enum frs_memory_type type, bool is_stream_ordered);
int frs_cpu_alloc_async(void *stream, void *pool, size_t bytes, void **memory);
int frs_cpu_free_async(void *stream, void *memory);
int frs_cpu_attach(void *stream, void *memory, enum frs_attachment attachment);
int frs_cpu_copy(const struct frs_request *request, void *to, const void *from, size_t bytes);
int frs_cpu_set(const struct frs_request *request, void *memory, uint8_t value, size_t bytes);
int frs_cpu_value_ops(void *stream, const struct frs_value_op *ops, size_t count);
