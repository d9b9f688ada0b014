/* Kernels and host functions on the CPU. */
#include <string.h>

#include "runtime/cpu/backend.h"

/* CUDA's limit on a kernel's arguments. */
enum {
    MAX_ARG_BYTES = 32764
};

struct kernel {
    frs_cpu_kernel_fn *function;
    _Atomic int32_t attributes[FRS_KERNEL_LARGE_CLUSTERS + 1];
    size_t payload_bytes;
    size_t arg_count;
    size_t arg_sizes[];
};

static size_t padded(size_t bytes)
{
    return (bytes + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
}

int frs_cpu_kernel_create(const struct frs_kernel_opts *opts, void *module, void **kernel)
{
    (void)module;
    if (!opts->cpu_function || (opts->arg_count && !opts->arg_sizes))
        return frs_fail(-EINVAL, "the CPU needs cpu_function and arg_sizes");
    size_t arg_bytes = 0;
    size_t payload_bytes = padded(opts->arg_count * sizeof(void *));
    for (size_t i = 0; i < opts->arg_count; i++) {
        if (opts->arg_sizes[i] == 0 || opts->arg_sizes[i] > MAX_ARG_BYTES - arg_bytes)
            return frs_fail(-EINVAL, "arguments take 1 byte or more each, and %d in all",
                            MAX_ARG_BYTES);
        arg_bytes += opts->arg_sizes[i];
        payload_bytes += padded(opts->arg_sizes[i]);
    }
    struct kernel *made = calloc(1, sizeof *made + opts->arg_count * sizeof *made->arg_sizes);
    if (!made)
        return frs_fail_memory();
    made->function = opts->cpu_function;
    made->attributes[FRS_KERNEL_MAX_THREADS_PER_BLOCK] = FRS_CPU_MAX_BLOCK_THREADS;
    made->payload_bytes = payload_bytes;
    made->arg_count = opts->arg_count;
    for (size_t i = 0; i < opts->arg_count; i++)
        made->arg_sizes[i] = opts->arg_sizes[i];
    *kernel = made;
    return 0;
}

int frs_cpu_kernel_get(void *kernel, enum frs_kernel_attribute attribute, int32_t *value)
{
    *value = ((struct kernel *)kernel)->attributes[attribute];
    return 0;
}

int frs_cpu_kernel_set(void *kernel, enum frs_kernel_attribute attribute, int32_t value)
{
    ((struct kernel *)kernel)->attributes[attribute] = value;
    return 0;
}

static bool fits(uint64_t threads, uint32_t shared_bytes)
{
    return threads <= FRS_CPU_MAX_BLOCK_THREADS && shared_bytes <= FRS_CPU_MAX_SHARED_BYTES;
}

int frs_cpu_kernel_occupancy(void *kernel, uint32_t threads, uint32_t shared_bytes, int32_t *blocks)
{
    (void)kernel;
    *blocks = fits(threads, shared_bytes);
    return 0;
}

int frs_cpu_kernel_resident_blocks(void *kernel, const struct frs_launch_opts *opts,
                                   int32_t *blocks)
{
    return frs_cpu_kernel_occupancy(kernel, frs_block_threads(opts), opts->shared_bytes, blocks);
}

static void copy_args(const struct kernel *kernel, void **args, char *payload)
{
    void **copies = (void **)payload;
    char *next = payload + padded(kernel->arg_count * sizeof *copies);
    for (size_t i = 0; i < kernel->arg_count; i++) {
        copies[i] = memcpy(next, args[i], kernel->arg_sizes[i]);
        next += padded(kernel->arg_sizes[i]);
    }
}

int frs_cpu_launch(const struct frs_request *request, void *kernel,
                   const struct frs_launch_opts *opts, void **args)
{
    const struct kernel *found = kernel;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= FRS_MIN(opts->block[axis], FRS_CPU_MAX_BLOCK_THREADS + 1);
    if (!fits(threads, opts->shared_bytes))
        return frs_fail(FRS_STATUS_INVALID_VALUE,
                        "a block has at most %d threads and %d shared bytes",
                        FRS_CPU_MAX_BLOCK_THREADS, FRS_CPU_MAX_SHARED_BYTES);
    if (found->arg_count && !args)
        return frs_fail(FRS_STATUS_INVALID_VALUE, "args is NULL");

    struct frs_cpu_op *work = frs_work_new(FRS_WORK_KERNEL, found->payload_bytes);
    if (work) {
        work->kernel.function = found->function;
        work->kernel.launch = (struct frs_cpu_launch){.shared_bytes = opts->shared_bytes};
        memcpy(work->kernel.launch.grid, opts->grid, sizeof opts->grid);
        memcpy(work->kernel.launch.block, opts->block, sizeof opts->block);
        copy_args(found, args, work->payload);
    }
    return frs_cpu_submit(request, work, false);
}

int frs_cpu_host_call(const struct frs_request *request, frs_host_fn *function, void *user)
{
    struct frs_cpu_op *work = frs_work_new(FRS_WORK_HOST_CALL, 0);
    if (work) {
        work->host.function = function;
        work->host.user = user;
    }
    return frs_cpu_submit(request, work, false);
}
