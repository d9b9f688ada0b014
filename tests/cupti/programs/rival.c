/* A program with a profiler of its own. Kernels 1, 2 and 3 run before, during and after that. */
#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"

enum {
    BUFFER_BYTES = 1 << 16
};

/* RTLD_DEFAULT binds as linking would; a handle goes straight to the library. */
static void *scope = RTLD_DEFAULT;
static int records;
static bool refuses_tracers_thread;

#define CUPTI(function, ...) ((__typeof__(function) *)dlsym(scope, #function))(__VA_ARGS__)

/* The tracer finds this before libc's. */
__attribute__((visibility("default"))) int pthread_create(pthread_t *newthread,
                                                          const pthread_attr_t *attr,
                                                          void *(*start_routine)(void *), void *arg)
{
    __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    Dl_info owner;
    if (refuses_tracers_thread && dladdr(start_routine, &owner) &&
        strstr(owner.dli_fname, "libfreshet-trace"))
        return EAGAIN;
    return create(newthread, attr, start_routine, arg);
}

static void *load_cupti(void)
{
    void *library = dlopen("libcupti.so.13", RTLD_NOW | RTLD_GLOBAL);
    library = library ? library : dlopen("libcupti.so.12", RTLD_NOW | RTLD_GLOBAL);
    /* On a GPU host it may lie in a Python package, where the loader does not look. */
    const char *path = getenv("FRESHET_TEST_CUPTI");
    library = library || !path ? library : dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    expect(library != NULL, 1, "loading libcupti");
    return library;
}

/* As in NVIDIA's samples, buffers come from malloc, are not zeroed, and go to free. */
static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = BUFFER_BYTES;
    *buffer = malloc(*size);
    if (*buffer)
        memset(*buffer, 0xff, *size);
    *most_records = 0;
}

static void take(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)owner, (void)stream;
    if (size != BUFFER_BYTES)
        puts("given another's buffer");
    for (CUpti_Activity *record = NULL;
         CUPTI(cuptiActivityGetNextRecord, buffer, used, &record) == CUPTI_SUCCESS;)
        records += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static void run(unsigned grid)
{
    launch(grid, NULL);
    CU(cuCtxSynchronize, );
}

static void start(void)
{
    printf("registered: %d\n", CUPTI(cuptiActivityRegisterCallbacks, lend, take));
    CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void stop(void)
{
    CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    printf("records: %d\n", records);
}

static void late(void)
{
    use_device(0);
    load_cupti();
    run(1);
    start();
    run(2);
    stop();
    if (scope == RTLD_DEFAULT)
        CUPTI(cuptiFinalize, );
    run(3);
}

static void late_by_handle(void)
{
    use_device(0);
    scope = load_cupti();
    late();
}

/* The second round needs a buffer of the profiler's own. */
static void twice_by_handle(void)
{
    late_by_handle();
    start();
    run(4);
    stop();
}

static void late_without_thread(void)
{
    refuses_tracers_thread = true;
    late();
}

static void finalize_by_handle(void)
{
    use_device(0);
    scope = load_cupti();
    run(1);
    CUPTI(cuptiFinalize, );
    run(2);
}

static void early(void)
{
    load_cupti();
    start();
    use_device(0);
    run(2);
    stop();
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

static void subscribe(void)
{
    CUpti_SubscriberHandle subscriber;
    use_device(0);
    load_cupti();
    printf("subscribed: %d\n", CUPTI(cuptiSubscribe, &subscriber, ignore, NULL));
    run(1);
}

const struct scenario scenarios[] = {{"late", late},
                                     {"subscribe", subscribe},
                                     {"late-by-handle", late_by_handle},
                                     {"twice-by-handle", twice_by_handle},
                                     {"late-without-thread", late_without_thread},
                                     {"finalize-by-handle", finalize_by_handle},
                                     {"early", early},
                                     {0}};
