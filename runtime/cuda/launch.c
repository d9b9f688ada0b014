/* Kernels and host functions on the CUDA driver. */
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/error.h"
#include "runtime/cuda/backend.h"

int frs_cuda_module_load(const void *image, void **module)
{
    char log[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    int status =
        FRS_CU(cuModuleLoadDataEx, (CUmodule *)module, image, FRS_COUNT(options), options, values);
    if (status && log[0])
        frs_error_set("%s: %.*s", frs_error_message(), (int)strcspn(log, "\n"), log);
    return status;
}

int frs_cuda_module_unload(void *module)
{
    return FRS_CU(cuModuleUnload, module);
}

int frs_cuda_kernel_create(const struct frs_kernel_opts *opts, void *module, void **kernel)
{
    if (module)
        return FRS_CU(cuModuleGetFunction, (CUfunction *)kernel, module, opts->name);
    *kernel = opts->native;
    return *kernel ? 0 : frs_fail(-EINVAL, "CUDA needs an image, a module or a native function");
}

static const CUfunction_attribute attributes[] = {
    [FRS_KERNEL_REGISTERS] = CU_FUNC_ATTRIBUTE_NUM_REGS,
    [FRS_KERNEL_STATIC_SHARED_BYTES] = CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
    [FRS_KERNEL_LOCAL_BYTES] = CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
    [FRS_KERNEL_MAX_THREADS_PER_BLOCK] = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    [FRS_KERNEL_MAX_DYNAMIC_SHARED_BYTES] = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    [FRS_KERNEL_SHARED_CARVEOUT_PERCENT] = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    [FRS_KERNEL_LARGE_CLUSTERS] = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
};

int frs_cuda_kernel_get(void *kernel, enum frs_kernel_attribute attribute, int32_t *value)
{
    return FRS_CU(cuFuncGetAttribute, value, attributes[attribute], kernel);
}

int frs_cuda_kernel_set(void *kernel, enum frs_kernel_attribute attribute, int32_t value)
{
    return FRS_CU(cuFuncSetAttribute, kernel, attributes[attribute], value);
}

int frs_cuda_kernel_occupancy(void *kernel, uint32_t threads, uint32_t shared_bytes,
                              int32_t *blocks)
{
    return FRS_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, kernel, (int)threads,
                  shared_bytes);
}

enum {
    MOST_ATTRIBUTES = 4
};

static CUlaunchConfig configure(CUstream stream, const struct frs_launch_opts *opts,
                                CUlaunchAttribute list[MOST_ATTRIBUTES])
{
    unsigned count = 0;
    if (opts->cluster[0])
        list[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {opts->cluster[0], opts->cluster[1], opts->cluster[2]}};
    if (opts->flags & FRS_LAUNCH_PRIORITY)
        list[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                            .value.priority = opts->priority};
    if (opts->flags & FRS_LAUNCH_DEPENDENT)
        list[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    if (opts->flags & FRS_LAUNCH_COOPERATIVE)
        list[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return (CUlaunchConfig){
        .gridDimX = opts->grid[0],
        .gridDimY = opts->grid[1],
        .gridDimZ = opts->grid[2],
        .blockDimX = opts->block[0],
        .blockDimY = opts->block[1],
        .blockDimZ = opts->block[2],
        .sharedMemBytes = opts->shared_bytes,
        .hStream = stream,
        .attrs = list,
        .numAttrs = count,
    };
}

int frs_cuda_kernel_resident_blocks(void *kernel, const struct frs_launch_opts *opts,
                                    int32_t *blocks)
{
    int count = 0;
    int blocks_each = 0;
    int status;
    if (opts->cluster[0]) {
        CUlaunchAttribute list[MOST_ATTRIBUTES];
        CUlaunchConfig config = configure(NULL, opts, list);
        config.numAttrs = 1; /* the cluster's */
        status = FRS_CU(cuOccupancyMaxActiveClusters, &count, kernel, &config);
        blocks_each = (int)(opts->cluster[0] * opts->cluster[1] * opts->cluster[2]);
    } else {
        CUdevice device;
        if (!(status = FRS_CU(cuCtxGetDevice, &device)) &&
            !(status = FRS_CU(cuDeviceGetAttribute, &count,
                              CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)))
            status = frs_cuda_kernel_occupancy(kernel, frs_block_threads(opts), opts->shared_bytes,
                                               &blocks_each);
    }
    if (!status)
        *blocks = count * blocks_each;
    return status;
}

static int launch_with_attributes(CUstream stream, CUfunction kernel,
                                  const struct frs_launch_opts *opts, void **args)
{
    CUlaunchAttribute list[MOST_ATTRIBUTES];
    CUlaunchConfig config = configure(stream, opts, list);
    return FRS_CU(cuLaunchKernelEx, &config, kernel, args, NULL);
}

int frs_cuda_launch(const struct frs_request *request, void *kernel,
                    const struct frs_launch_opts *opts, void **args)
{
    if (opts->flags || opts->cluster[0])
        return launch_with_attributes(request->stream, kernel, opts, args);
    return FRS_CU(cuLaunchKernel, kernel, opts->grid[0], opts->grid[1], opts->grid[2],
                  opts->block[0], opts->block[1], opts->block[2], opts->shared_bytes,
                  request->stream, args, NULL);
}

struct timed_call {
    frs_host_fn *function;
    void *user;
    frs_call_token token;
};

/* CUPTI 13.0 has no record for a host function, so we time it ourselves. */
static void run_timed(void *argument)
{
    struct timed_call call = *(struct timed_call *)argument;
    free(argument);
    int64_t start_ns = frs_now_ns();
    call.function(call.user);
    frs_observer->op_ran(call.token, start_ns, frs_now_ns());
}

int frs_cuda_host_call(const struct frs_request *request, frs_host_fn *function, void *user)
{
    /* A captured one runs any number of times, so nothing could free its wrapper. */
    bool is_timed = request->token && !(request->flags & FRS_CALL_FLAG_CAPTURED);
    struct timed_call *timed = is_timed ? malloc(sizeof *timed) : NULL;
    if (!timed)
        return FRS_CU(cuLaunchHostFunc, request->stream, function, user);
    *timed = (struct timed_call){function, user, request->token};
    int status = FRS_CU(cuLaunchHostFunc, request->stream, run_timed, timed);
    if (status)
        free(timed);
    return status;
}
