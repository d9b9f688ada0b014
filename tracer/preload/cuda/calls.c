#include "tracer/preload/cuda/calls.h"

#include <stdatomic.h>
#include <stdio.h>

#include "common/error.h"
#include "common/hot.h"
#include "tracer/preload/cuda/activity.h"
#include "tracer/preload/cuda/capture.h"
#include "tracer/preload/cuda/graphs.h"
#include "tracer/preload/emit.h"

enum {
    /* CUDA 13.5 has 877. */
    MOST_CALLBACK_IDS = 2048,
    MOST_DEVICES = 256,
};

static struct frs_driver_entry entries[MOST_CALLBACK_IDS];

/* A primary context is made by the first retain, and destroyed by the last release or a reset. */
static struct primary {
    atomic_int references;
    _Atomic uint64_t context; /* 0 while there is none */
} primaries[MOST_DEVICES];

static _Thread_local struct open_call {
    const struct frs_driver_entry *entry; /* NULL between calls */
    uintptr_t frame;                      /* how deep the stack was on entry */
    uint32_t correlation;
    frs_call_token token; /* 0 if libfreshet reports it */
    struct frs_driver_call described;

    struct frs_observed_place current; /* as of the last call */
    uint32_t current_uid;
} this_thread;

int frs_calls_enable(void)
{
    int enabled = 0;
    for (CUpti_CallbackId id = 1; id < MOST_CALLBACK_IDS; id++) {
        const char *name = NULL;
        frs_cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
        const struct frs_driver_function *function = name ? frs_driver_function_named(name) : NULL;
        if (!function)
            continue;
        entries[id] =
            (struct frs_driver_entry){function, name, frs_driver_name_is_per_thread(name)};
        /* A driver older than its CUPTI may refuse a function that it lacks. */
        enabled += frs_cupti.cuptiEnableCallback(1, frs_cupti.subscriber,
                                                 CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
    }
    return enabled > 0 ? 0 : frs_fail(-EIO, "CUPTI refused every driver callback");
}

static int32_t ordinal_of(uint64_t context)
{
    uint32_t device;
    if (!context || frs_cupti.cuptiGetDeviceId((CUcontext)context, &device) != CUPTI_SUCCESS)
        return -1;
    return (int32_t)device;
}

static void update_current(struct open_call *open, const CUpti_CallbackData *data)
{
    uint64_t context = (uintptr_t)data->context;
    if (open->current.is_cuda && open->current.context == context &&
        open->current_uid == data->contextUid)
        return;
    frs_activity_driver_is_ready();
    open->current_uid = data->contextUid;
    open->current = (struct frs_observed_place){
        .is_cuda = true, .ordinal = ordinal_of(context), .context = context};
}

/* NULL unless the function is about a primary context. */
static struct primary *primary_of(const struct frs_driver_function *function, const void *params)
{
    if (function->layout < FRS_LAYOUT_PRIMARY_RETAIN)
        return NULL;
    uint64_t device = frs_argument_read(function->detail, params);
    return device < MOST_DEVICES ? &primaries[device] : NULL;
}

static void foresee_primary(enum frs_layout change, const struct primary *primary,
                            struct frs_observed_call *call)
{
    call->place.ordinal = primary - primaries;
    call->place.context = primary->context;
    if (change == FRS_LAYOUT_PRIMARY_RETAIN && !call->place.context)
        call->action = FRS_ACTION_CONTEXT_CREATE;
    else if (change == FRS_LAYOUT_PRIMARY_RESET ||
             (change == FRS_LAYOUT_PRIMARY_RELEASE && primary->references == 1))
        call->action = FRS_ACTION_CONTEXT_DESTROY;
}

static void follow_primary(enum frs_layout change, struct primary *primary,
                           const struct frs_observed_call *call)
{
    if (change != FRS_LAYOUT_PRIMARY_RESET)
        primary->references += change == FRS_LAYOUT_PRIMARY_RETAIN ? 1 : -1;
    if (call->action != FRS_ACTION_OTHER)
        primary->context = call->action == FRS_ACTION_CONTEXT_CREATE ? call->place.context : 0;
}

static bool leaves_records(const struct frs_observed_call *call)
{
    return (call->op || call->action == FRS_ACTION_GRAPH_LAUNCH) &&
           !(call->flags & FRS_CALL_FLAG_CAPTURED);
}

/* Whatever takes a place in a stream can find the launch queue full. */
static bool may_be_named_by_records(const struct frs_observed_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->action);
    if (call->flags & FRS_CALL_FLAG_CAPTURED)
        return false;
    return kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT ||
           call->action == FRS_ACTION_MODULE_LOAD;
}

static void note_gaps(const struct open_call *open)
{
    if (open->described.has_second_event)
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, "launches that record two events, of which one is kept");
    if (open->entry->function == &frs_unlisted_function) {
        char message[160];
        snprintf(message, sizeof message, "calls of %s, whose arguments this release cannot read",
                 open->entry->name);
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, message);
    }
}

/* In other callbacks CUPTI has been known to leave a wild pointer there. */
static bool has_symbol_name(const struct frs_driver_function *function)
{
    return function->layout == FRS_LAYOUT_LAUNCH || function->layout == FRS_LAYOUT_COOPERATIVE ||
           function->layout == FRS_LAYOUT_LAUNCH_CONFIG;
}

static void enter(struct open_call *open, const CUpti_CallbackData *data)
{
    const struct frs_driver_function *function = open->entry->function;
    struct frs_observed_call *call = &open->described.call;
    update_current(open, data);
    frs_describe_call(open->entry, data->functionParams, &open->current, 0, &open->described);
    if (has_symbol_name(function) && data->context)
        open->described.op.name = data->symbolName;
    if (frs_capture_takes(&open->described)) {
        call->flags |= FRS_CALL_FLAG_CAPTURED;
        call->op = NULL;
    }

    struct primary *primary = primary_of(function, data->functionParams);
    if (primary)
        foresee_primary(function->layout, primary, call);
    if (call->action == FRS_ACTION_CONTEXT_DESTROY || call->action == FRS_ACTION_PROFILER_STOP)
        frs_activity_flush();
    if (call->action == FRS_ACTION_GRAPH_INSTANTIATE)
        frs_graphs_instantiating();
    if (leaves_records(call))
        frs_activity_resume();
    if (call->op && call->action == FRS_ACTION_LAUNCH)
        frs_activity_expect();

    open->token =
        frs_emit_driver_enter(call, may_be_named_by_records(call) ? data->correlationId : 0);
    note_gaps(open);
}

static void follow_graphs(const struct frs_driver_function *function, const void *params,
                          const struct frs_observed_call *call)
{
    CUgraphExec executable = (CUgraphExec)call->graph;
    if (call->action == FRS_ACTION_GRAPH_INSTANTIATE)
        frs_graphs_instantiated(executable, (CUgraph)frs_argument_read(function->source, params));
    else if (function->layout == FRS_LAYOUT_NODE_SWITCH)
        frs_graphs_switched(executable, (CUgraphNode)frs_argument_read(function->detail, params),
                            call->value != 0);
    else if (call->action == FRS_ACTION_GRAPH_UPDATE)
        frs_graphs_updated(executable);
    else if (call->action == FRS_ACTION_GRAPH_DESTROY)
        frs_graphs_destroyed(executable);
}

static void follow_success(struct open_call *open, const void *params)
{
    const struct frs_driver_function *function = open->entry->function;
    struct frs_observed_call *call = &open->described.call;
    frs_describe_result(function, params, call);
    if (call->action == FRS_ACTION_CONTEXT_CREATE)
        call->place.ordinal = ordinal_of(call->place.context);
    struct primary *primary = primary_of(function, params);
    if (primary)
        follow_primary(function->layout, primary, call);
    if (call->graph)
        follow_graphs(function, params, call);
}

/* The first value operation of a batch takes the call's time; the others follow in no time. */
static void report_other_parts(const struct open_call *open, const void *params)
{
    for (uint32_t i = 1; i < open->described.part_count; i++) {
        struct frs_driver_call part;
        frs_describe_call(open->entry, params, &open->current, i, &part);
        part.call.flags |= open->described.call.flags & FRS_CALL_FLAG_CAPTURED;
        frs_emit_leave(frs_emit_enter(&part.call), &part.call, CUDA_SUCCESS);
    }
}

static void leave(struct open_call *open, const void *params, CUresult result)
{
    const struct frs_observed_call *call = &open->described.call;
    if (call->action == FRS_ACTION_LAUNCH) {
        if (result != CUDA_SUCCESS)
            frs_activity_excuse();
    } else if (result == CUDA_SUCCESS) {
        follow_success(open, params);
    } else if (call->action == FRS_ACTION_GRAPH_INSTANTIATE) {
        frs_graphs_instantiated(NULL, NULL);
    }
    if (!frs_capture_follow(&open->described, result))
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, "streams and events past what one capture can hold");

    frs_emit_leave(open->token, call, result);
    if (open->described.part_count > 1 && result == CUDA_SUCCESS && !frs_observed_call())
        report_other_parts(open, params);
    open->entry = NULL;
}

void frs_calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct open_call *open = FRS_THREADS_OWN(this_thread);
    if (id >= MOST_CALLBACK_IDS || !entries[id].function)
        return;

    if (data->callbackSite == CUPTI_API_EXIT) {
        const CUresult *result = data->functionReturnValue;
        if (open->entry == &entries[id] && open->correlation == data->correlationId)
            leave(open, data->functionParams, result ? *result : CUDA_ERROR_UNKNOWN);
        return;
    }

    /*
     * An entry within a call is the driver calling itself, or else the first call's exit never
     * came. Only the former lies deeper in the stack.
     */
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (open->entry && frame < open->frame) {
        frs_emit_bind(data->correlationId);
        return;
    }
    if (open->entry)
        leave(open, NULL, CUDA_ERROR_UNKNOWN);
    open->entry = &entries[id];
    open->frame = frame;
    open->correlation = data->correlationId;
    enter(open, data);
}
