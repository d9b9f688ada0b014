#include "tracer/preload/cuda/nested.h"

#include <errno.h>

#include "tracer/preload/cuda/calls.h"
#include "tracer/preload/cuda/capture.h"
#include "tracer/preload/cuda/primary.h"
#include "tracer/preload/emit.h"

/* A retain within a retain is the driver's way of making the one. */
static bool changes_primary(const struct frs_driver_function *outer,
                            const struct frs_driver_function *function)
{
    return frs_is_about_primary(function) && !frs_is_about_primary(outer);
}

/* At the exit too, so that nothing has to be kept for each level of nesting. */
static void describe(const struct frs_driver_function *outer, const struct frs_driver_entry *entry,
                     const CUpti_CallbackData *data, struct frs_driver_call *out)
{
    struct frs_stream_ref current = {
        .is_cuda = true, .ordinal = -1, .context = (uintptr_t)data->context};
    frs_describe_call(entry, data->functionParams, &current, 0, out);
    if (changes_primary(outer, entry->function))
        frs_primary_foresee(entry->function, data->functionParams, &out->call);
}

void frs_nested_enter(const struct frs_driver_function *outer, const struct frs_driver_entry *entry,
                      const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    struct frs_driver_call described;
    const struct frs_observed_call *call = &described.call;
    frs_count_nested_call();
    describe(outer, entry, data, &described);
    frs_capture_foresee(call);
    if (frs_may_unload(call->action))
        frs_calls_on_unload();
    bool has_ops = call->op || call->action == FRS_ACTION_GRAPH_LAUNCH;
    frs_emit_bind(data->correlationId, has_ops ? &call->ref : NULL);
    errno = saved_errno;
}

void frs_nested_leave(const struct frs_driver_function *outer, const struct frs_driver_entry *entry,
                      const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    struct frs_driver_call described;
    CUresult result = frs_result_of(data);
    describe(outer, entry, data, &described);
    if (result == CUDA_SUCCESS) {
        frs_describe_result(entry->function, data->functionParams, &described.call);
        if (changes_primary(outer, entry->function))
            frs_primary_follow(entry->function, data->functionParams, &described.call);
    }
    frs_capture_follow(&described, result);
    errno = saved_errno;
}
