/*
 * Reports launches to the preload with no launch between entry and exit, so that all its time is
 * the tracer's. A question is a way to report ("libfreshet", or a driver function whose callbacks
 * are made), then nothing, "on all cores", "after
 * idling", "at a slow pace" or "intrusions".
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "config.h"
#include "runtime/observer.h"
#include "tests/bench/subject.h"

#if FRS_HAVE_CUDA
#include "tests/gpu/rig.h"
#endif

static const struct frs_observer *observer;

static void report_as_libfreshet(const char *kernel)
{
    static _Thread_local struct frs_observed_op op = {.grid = {64, 1, 1}, .block = {256, 1, 1}};
    static _Thread_local struct frs_observed_call call = {
        .api = "frs_kernel_launch", .action = FRS_ACTION_LAUNCH, .ref.stream = 7};
    op.name = kernel;
    call.op = &op;
    observer->leave(observer->enter(&call), &call, FRS_RESULT_SUCCESS);
}

#if FRS_HAVE_CUDA
static void (*call_back)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

static void call_driver(CUpti_CallbackId id, const void *params, const char *kernel)
{
    static CUresult result = CUDA_SUCCESS;
    static _Thread_local CUpti_CallbackData data = {.functionReturnValue = &result};
    data.functionParams = params;
    data.context = rig.context;
    data.symbolName = kernel;
    data.correlationId++;
    data.callbackSite = CUPTI_API_ENTER;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    data.callbackSite = CUPTI_API_EXIT;
    call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

static void report_launch(const char *kernel)
{
    static _Thread_local cuLaunchKernel_params launch = {NULL, 64, 1, 1,
                                                         256,  1,  1, .hStream = NULL};
    launch.f = (CUfunction)kernel;
    call_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &launch, kernel);
}

static void report_extended_launch(const char *kernel)
{
    static CUlaunchAttribute cluster = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        .value.clusterDim = {2, 1, 1}};
    static const CUlaunchConfig config = {64, 1, 1, 256, 1, 1, .attrs = &cluster, .numAttrs = 1};
    const cuLaunchKernelEx_params launch = {.config = &config, .f = (CUfunction)kernel};
    call_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &launch, kernel);
}

static void report_event_record(const char *kernel)
{
    const cuEventRecord_params record = {.hEvent = (CUevent)kernel};
    call_driver(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, &record, NULL);
}
#endif

static frs_launch_reporter *choose_reporter(const char *question)
{
#if FRS_HAVE_CUDA
    if (strncmp(question, "cu", 2) == 0) {
        if (!call_back)
            rig_open();
        call_back = rig_symbol("cuptiEmulatorCallBack");
        if (strstr(question, "cuEventRecord"))
            return report_event_record;
        return strstr(question, "cuLaunchKernelEx") ? report_extended_launch : report_launch;
    }
#endif
    return report_as_libfreshet;
}

/* Locks, allocations and system calls of this thread. The preload finds the functions below. */
static _Thread_local volatile int intrusions;
static volatile char system_call_filter;

#define COUNTED(type, name, parameters, ...)   \
    FRS_EXPORT type name parameters            \
    {                                          \
        static __typeof__(name) *_Atomic next; \
        if (!next)                             \
            next = dlsym(RTLD_NEXT, #name);    \
        intrusions++;                          \
        return next(__VA_ARGS__);              \
    }

COUNTED(void *, malloc, (size_t size), size)
COUNTED(void *, calloc, (size_t nmemb, size_t size), nmemb, size)
COUNTED(void *, realloc, (void *ptr, size_t size), ptr, size)
COUNTED(int, pthread_mutex_lock, (pthread_mutex_t * mutex), mutex)

static void count_system_call(int signal)
{
    (void)signal;
    system_call_filter = SYSCALL_DISPATCH_FILTER_ALLOW;
    intrusions++;
}

/* One of each is made on purpose afterwards. Negative if those were not seen. */
static double count_intrusions(frs_launch_reporter *report)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    frs_report_launches(report, 1);
    frs_sleep_ns(FRS_NS_PER_S / 2);
    signal(SIGSYS, count_system_call);
    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &system_call_filter);
    intrusions = 0;
    system_call_filter = SYSCALL_DISPATCH_FILTER_BLOCK;
    frs_report_launches(report, FRS_BURST_CALLS);
    int count = intrusions;

    system_call_filter = SYSCALL_DISPATCH_FILTER_BLOCK;
    getppid();
    void *volatile block = malloc(1);
    pthread_mutex_lock(&lock);
    bool were_seen = intrusions == count + 3;
    pthread_mutex_unlock(&lock);
    free(block);
    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
    return were_seen ? count : -1;
}

static double answer(const char *question)
{
    frs_launch_reporter *report = choose_reporter(question);
    if (strstr(question, "intrusions"))
        return count_intrusions(report);
    if (strstr(question, "all cores"))
        return frs_time_burst(report, FRS_BURST_ON_ALL_CORES);
    if (strstr(question, "slow pace"))
        return frs_time_burst(report, FRS_BURST_AT_A_SLOW_PACE);
    return frs_time_burst(report, strstr(question, "idling") ? FRS_BURST_AFTER_IDLING
                                                             : FRS_BURST_ON_ONE_CORE);
}

int main(int argc, char **argv)
{
    frs_observer_attach_fn *attach = dlsym(RTLD_DEFAULT, FRS_OBSERVER_SYMBOL);
    observer = attach ? attach() : NULL;
    return observer ? frs_subject_serve(argc, argv, answer) : 2;
}
