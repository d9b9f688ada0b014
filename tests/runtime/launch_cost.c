/*
 * What a launch through libfreshet costs the host, against cuLaunchKernel on the same stream. Only
 * a real driver gives a meaningful ratio; any driver shows the nanoseconds that the library adds.
 */
#include <freshet.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/cuda_driver.h"
#include "common/error.h"
#include "tests/fakecuda/kernels.h"

/* A batch stays well within the launch queue, which would otherwise block. */
enum {
    BATCH = 200,
    ROUNDS = 301,
    MEDIAN = ROUNDS / 2
};

enum way {
    DRIVER,
    BOUND,
    UNBOUND,
    WAYS
};

static struct frs_stream stream;
static struct frs_kernel kernel;
static struct frs_stream_info info = {.size = sizeof info};
static CUfunction function;

static void must(int err)
{
    if (err) {
        fprintf(stderr, "launch-cost: %s\n",
                *frs_last_error() ? frs_last_error() : frs_error_message());
        exit(2);
    }
}

static int64_t time_batch(enum way way)
{
    struct frs_launch_opts opts = {.size = sizeof opts};
    must(frs_stream_synchronize(stream));
    must(FRS_CU(cuCtxSetCurrent, way == UNBOUND ? NULL : info.context));
    int64_t start_ns = frs_now_ns();
    for (int i = 0; i < BATCH; i++) {
        if (way == DRIVER)
            must(FRS_CU(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, info.native, NULL, NULL));
        else
            must(frs_kernel_launch(kernel, stream, &opts, NULL));
    }
    return (frs_now_ns() - start_ns) / BATCH;
}

static int compare(const void *a, const void *b)
{
    return FRS_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int main(void)
{
    struct frs_device device = {FRS_DEVICE_CUDA, 0};
    struct frs_device_info card = {.size = sizeof card};
    CUmodule module;
    must(frs_device_bind(device) || frs_device_get_info(device, &card) || frs_cuda_load() ||
         frs_stream_create(device, NULL, &stream) || frs_stream_get_info(stream, &info) ||
         FRS_CU(cuModuleLoadDataEx, &module, frs_test_ptx, 0, NULL, NULL) ||
         FRS_CU(cuModuleGetFunction, &function, module, "test_empty"));
    struct frs_kernel_opts code = {.size = sizeof code, .name = "test_empty", .native = function};
    must(frs_kernel_create(device, &code, &kernel));

    static int64_t ns[WAYS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int way = 0; way < WAYS; way++)
            ns[way][round] = time_batch(way);
    }
    must(frs_stream_synchronize(stream));

    static const char *const names[] = {"cuLaunchKernel", "frs_kernel_launch, device bound",
                                        "frs_kernel_launch, no context current"};
    printf("ns a launch on %s, driver %d: median (quartiles), ratio\n", card.name,
           card.driver_version);
    for (int way = 0; way < WAYS; way++) {
        qsort(ns[way], ROUNDS, sizeof **ns, compare);
        printf("%-38s %6ld (%ld to %ld)  %.3f\n", names[way], ns[way][MEDIAN], ns[way][ROUNDS / 4],
               ns[way][3 * ROUNDS / 4], (double)ns[way][MEDIAN] / ns[DRIVER][MEDIAN]);
    }
    return 0;
}
