/* What can be asked of a kernel, and set for it. */
#include "runtime/emulator/driver/driver.h"

/* A CUkernel may stand for a CUfunction in a launch, but not here. */
#define FUNCTION(name, handle)    \
    FIND(function, name, handle); \
    REQUIRE(name->context, CUDA_ERROR_INVALID_HANDLE)

ENTRY(cuFuncGetName)
{
    FUNCTION(function, p->hfunc);
    return GIVE(p->name, function->kernel->name);
}

ENTRY(cuKernelGetName)
{
    FIND(function, function, p->hfunc);
    REQUIRE(!function->context, CUDA_ERROR_INVALID_HANDLE);
    return GIVE(p->name, function->kernel->name);
}

ENTRY(cuFuncGetParamInfo)
{
    FUNCTION(function, p->func);
    return function_parameter(function, p->paramIndex, p->paramOffset, p->paramSize);
}

ENTRY(cuKernelGetParamInfo)
{
    FIND(function, function, p->kernel);
    REQUIRE(!function->context, CUDA_ERROR_INVALID_HANDLE);
    return function_parameter(function, p->paramIndex, p->paramOffset, p->paramSize);
}

ENTRY(cuFuncGetAttribute)
{
    FUNCTION(function, p->hfunc);
    VALID(p->attrib < CU_FUNC_ATTRIBUTE_MAX);
    return GIVE(p->pi, function->attributes[p->attrib]);
}

static CUresult set_attribute(struct function *function, CUfunction_attribute attribute, int value)
{
    VALID(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
          attribute < CU_FUNC_ATTRIBUTE_MAX);
    VALID(attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
          (value >= 0 && value <= SHARED_OPT_IN - function->kernel->shared_bytes));
    function->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

ENTRY(cuFuncSetAttribute)
{
    FUNCTION(function, p->hfunc);
    return set_attribute(function, p->attrib, p->value);
}

ENTRY(cuFuncSetCacheConfig)
{
    FUNCTION(function, p->hfunc);
    return CUDA_SUCCESS;
}

/* A CUkernel's function in the primary context of a device. */
#define KERNEL(name, handle, device) \
    TRY(device_check(device));       \
    struct function *name;           \
    TRY(function_resolve((CUfunction)handle, context_primary(device), &name))

ENTRY(cuKernelGetAttribute)
{
    KERNEL(function, p->kernel, p->dev);
    VALID(p->attrib < CU_FUNC_ATTRIBUTE_MAX);
    return GIVE(p->pi, function->attributes[p->attrib]);
}

ENTRY(cuKernelSetAttribute)
{
    KERNEL(function, p->kernel, p->dev);
    return set_attribute(function, p->attrib, p->val);
}

ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor)
{
    CURRENT(context);
    FIND(function, function, p->func);
    VALID(p->blockSize > 0);
    bool fits = p->blockSize <= function->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] &&
                p->dynamicSMemSize <=
                    (size_t)function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    return GIVE(p->numBlocks,
                fits ? blocks_per_sm(function->kernel, p->blockSize, p->dynamicSMemSize) : 0);
}

ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
{
    return run_cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &(cuOccupancyMaxActiveBlocksPerMultiprocessor_params){p->numBlocks, p->func, p->blockSize,
                                                              p->dynamicSMemSize});
}

ENTRY(cuOccupancyMaxActiveClusters)
{
    FIND(function, function, p->func);
    const CUlaunchConfig *config = p->config;
    VALID(config && config->blockDimX && config->blockDimY && config->blockDimZ);
    unsigned cluster_blocks = 1;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            cluster_blocks = value->clusterDim.x * value->clusterDim.y * value->clusterDim.z;
    }
    VALID(cluster_blocks);
    int threads = config->blockDimX * config->blockDimY * config->blockDimZ;
    return GIVE(p->numClusters, resident_clusters(function->kernel, threads, config->sharedMemBytes,
                                                  (int)cluster_blocks));
}

/* Only kernels read the map. */
ENTRY(cuTensorMapEncodeTiled)
{
    return GIVE(p->tensorMap, (CUtensorMap){0});
}
