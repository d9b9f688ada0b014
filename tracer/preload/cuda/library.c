#include "tracer/preload/cuda/library.h"

#include <dlfcn.h>

#include "common/error.h"
#include "tracer/preload/cuda/find.h"
#include "tracer/preload/cuda/guard.h"

struct frs_cupti frs_cupti;
struct frs_driver frs_driver;

/* By exact symbol: cuda.h's plain names mean other signatures in other releases. */
static void load_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return;
    frs_driver = (struct frs_driver){
        .version = dlsym(driver, "cuDriverGetVersion"),
        .graph_nodes = dlsym(driver, "cuGraphGetNodes"),
        .graph_edges = dlsym(driver, "cuGraphGetEdges_v2"),
        .node_type = dlsym(driver, "cuGraphNodeGetType"),
        .child_graph = dlsym(driver, "cuGraphChildGraphNodeGetGraph"),
        .kernel_node = dlsym(driver, "cuGraphKernelNodeGetParams_v2"),
        .copy_node = dlsym(driver, "cuGraphMemcpyNodeGetParams"),
        .memset_node = dlsym(driver, "cuGraphMemsetNodeGetParams"),
        .function_name = dlsym(driver, "cuFuncGetName"),
        .kernel_name = dlsym(driver, "cuKernelGetName"),
        .function_parameter = dlsym(driver, "cuFuncGetParamInfo"),
        .kernel_parameter = dlsym(driver, "cuKernelGetParamInfo"),
    };
}

int frs_cuda_libraries_load(void)
{
    char path[PATH_MAX];
    const char *missing = NULL;
    void *cupti = frs_open_cupti(path);
    if (!cupti)
        return -ENOENT;
    frs_cupti.library = cupti;

#define LOAD(name)                                   \
    frs_cupti.name = frs_next_dlsym()(cupti, #name); \
    missing = frs_cupti.name ? missing : #name;
    FRS_CUPTI_FUNCTIONS(LOAD)
    frs_cupti.cuptiGetCallbackState = dlsym(cupti, "cuptiGetCallbackState");
    frs_cupti.cuptiGetGraphExecId = dlsym(cupti, "cuptiGetGraphExecId");
    load_driver();
    dlerror();

    if (missing)
        return frs_fail(-ENOSYS, "%s lacks %s", path, missing);
    return frs_cupti_check(frs_cupti.cuptiGetVersion(&frs_cupti.version), "cuptiGetVersion");
}

uint64_t frs_node_id(CUgraphNode node)
{
    uint64_t id = 0;
    if (node)
        frs_cupti.cuptiGetGraphNodeId(node, &id);
    return id;
}

int frs_cupti_check(CUptiResult result, const char *what)
{
    const char *name = NULL;
    if (result == CUPTI_SUCCESS)
        return 0;
    frs_cupti.cuptiGetResultString(result, &name);
    return frs_fail(-EIO, "%s failed: %s (%d)", what, name ? name : "an unknown error", result);
}

int32_t frs_context_ordinal(uint64_t context)
{
    uint32_t device;
    if (!context || frs_cupti.cuptiGetDeviceId((CUcontext)context, &device) != CUPTI_SUCCESS)
        return -1;
    return (int32_t)device;
}
