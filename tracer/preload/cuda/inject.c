/* The driver calls InitializeInjection from within cuInit, so nothing here may call the driver. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/error.h"
#include "tracer/preload/cuda/activity.h"
#include "tracer/preload/cuda/calls.h"
#include "tracer/preload/cuda/graphs.h"
#include "tracer/preload/cuda/guard.h"
#include "tracer/preload/cuda/tags.h"
#include "tracer/preload/emit.h"
#include "tracer/preload/torch/attach.h"

FRS_EXPORT int InitializeInjection(void);

/* Never set in a forked child: CUPTI's threads and locks do not survive the fork. */
static atomic_bool is_tracing;

static void stop_tracing(void)
{
    is_tracing = false;
    frs_activity_abandon();
}

static void on_fatal_error(const CUpti_StateData *state)
{
    const char *message = state->notification.message;
    stop_tracing();
    frs_emit_problem("CUDA is no longer traced: CUPTI shut down after error %d (%s)",
                     state->notification.result, message ? message : "no reason given");
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        frs_calls_on_unload();
    /* The header calls this field reserved, but it is where NVIDIA's own samples look. */
    const CUpti_GraphData *data = resource->resourceDescriptor;
    if (!data)
        return;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        frs_tags_node_created(data->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        frs_graphs_node_cloned(data->originalNode, data->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        frs_tags_node_destroyed(data->node);
}

FRS_NOINLINE static void on_other_domain(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                         const void *data)
{
    int saved_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        on_fatal_error(data);
    errno = saved_errno;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (!data || !is_tracing)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        frs_calls_on_callback(id, data);
    else
        on_other_domain(domain, id, data);
}

static int subscribe(void)
{
    CUptiResult result = frs_cupti_was_claimed()
                             ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                             : frs_cupti.cuptiSubscribe(&frs_cupti.subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return frs_fail(-EBUSY,
                        "CUPTI is taken by another profiler or debugger, such as nsys, ncu, "
                        "cuda-gdb or torch.profiler");
    if (result == CUPTI_ERROR_NOT_INITIALIZED)
        return frs_fail(-ENOTSUP,
                        "this libcupti (version %u) does not suit the driver: set "
                        "FRESHET_CUPTI to one that is no newer",
                        frs_cupti.version);
    return frs_cupti_check(result, "cuptiSubscribe");
}

static int start_tracing(void)
{
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    };
    int err = frs_cuda_libraries_load();
    if (err)
        return err;
    frs_emit_versions(0, (int)frs_cupti.version);
    err = subscribe();
    if (err)
        return err;
    err = frs_calls_enable();
    if (!err)
        err = frs_activity_start();
    if (err) {
        /* CUPTI takes one subscriber, and the program may have a profiler of its own. */
        frs_cupti.cuptiUnsubscribe(frs_cupti.subscriber);
        return err;
    }

    for (size_t i = 0; i < FRS_COUNT(resources); i++)
        frs_cupti.cuptiEnableCallback(1, frs_cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                      resources[i]);
    frs_cupti.cuptiEnableCallback(1, frs_cupti.subscriber, CUPTI_CB_DOMAIN_STATE,
                                  CUPTI_CBID_STATE_FATAL_ERROR);

    /* Registered here, it runs before CUPTI's own handlers. cuptiFinalize is never safe to call. */
    atexit(frs_activity_finish);
    pthread_atfork(NULL, NULL, stop_tracing);
    is_tracing = true;
    frs_torch_attach();
    return 0;
}

/* Always reports success: the program must run whether or not it can be traced. */
int InitializeInjection(void)
{
    static atomic_flag was_called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&was_called) && frs_join() && start_tracing() != 0)
        frs_emit_problem("CUDA is not traced: %s", frs_error_message());
    errno = saved_errno;
    return 1;
}
