#include "common/cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"

struct frs_cuda_driver frs_cuda;

static char failure[256];

#define ENTRY(name, version) {#name, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &frs_cuda.name},
#define PER_THREAD_ENTRY(name, version) \
    {#name, version, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &frs_cuda.name##PerThread},

static const struct {
    const char *name;
    int version;
    cuuint64_t flags;
    void *slot;
} entries[] = {FRS_CUDA_FUNCTIONS(ENTRY) FRS_CUDA_PER_THREAD_FUNCTIONS(PER_THREAD_ENTRY)};

static CUresult unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static int open_driver(void)
{
    /* Never libcuda.so: that may be the toolkit's stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return frs_fail(-ENODEV, "no CUDA driver: %s", dlerror());
    PFN_cuGetProcAddress_v12000 find = dlsym(library, "cuGetProcAddress_v2");
    if (!find)
        return frs_fail(-ENODEV, "the CUDA driver is older than 12.0");

    for (size_t i = 0; i < FRS_COUNT(entries); i++) {
        void *address = NULL;
        CUresult result =
            find(entries[i].name, &address, entries[i].version, entries[i].flags, NULL);
        /* A missing function can come back as a success with no address. */
        if (result != CUDA_SUCCESS || !address)
            address = (void *)unsupported;
        memcpy(entries[i].slot, &address, sizeof address);
    }
    return FRS_CU(cuInit, 0) ? -ENODEV : 0;
}

static void load_once(void)
{
    if (open_driver())
        snprintf(failure, sizeof failure, "%s", frs_error_message());
}

int frs_cuda_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return failure[0] ? frs_fail(-ENODEV, "%s", failure) : 0;
}

CUresult frs_cuda_explain(const char *function, CUresult result)
{
    const char *name = NULL;
    const char *meaning = NULL;
    if (frs_cuda.cuGetErrorName(result, &name) || frs_cuda.cuGetErrorString(result, &meaning))
        frs_error_set("%s: CUDA error %d", function, (int)result);
    else
        frs_error_set("%s: %s (%s)", function, name, meaning);
    return result;
}
