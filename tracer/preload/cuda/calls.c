#include "tracer/preload/cuda/calls.h"

#include <stdatomic.h>
#include <stdio.h>

#include "common/error.h"
#include "tracer/preload/call.h"
#include "tracer/preload/cuda/activity.h"
#include "tracer/preload/cuda/capture.h"
#include "tracer/preload/cuda/graphs.h"
#include "tracer/preload/cuda/nested.h"
#include "tracer/preload/cuda/op_accesses.h"
#include "tracer/preload/cuda/primary.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/torch/attach.h"
#include "tracer/preload/torch/tensors.h"

enum {
    /* CUDA 13.5 has 877. */
    MOST_CALLBACK_IDS = 2048,
    MOST_NESTED_CALLS = 1024,
};

static struct frs_driver_entry entries[MOST_CALLBACK_IDS];

/* Goes up whenever a kernel may be unloaded, after which its handle may name another. */
static _Atomic uint64_t unload_count;

static _Thread_local struct open_call {
    const struct frs_driver_entry *entry; /* NULL between calls */
    uintptr_t frame;                      /* how deep the stack was on entry */
    uint32_t correlation;
    uint32_t nested_calls;
    frs_call_token token; /* 0 if libfreshet reports it */
    uint32_t open_twins;  /* nested calls whose exit will look like this one's */
    bool is_routine;

    /* As of the last call. */
    struct frs_stream_ref current;
    uint32_t current_uid;
    struct frs_thread *thread; /* spares a second search for thread-local storage */
    struct frs_driver_call described;
} this_thread;

static bool is_routine(const struct frs_driver_function *function)
{
    enum frs_call_kind kind = frs_action_kind(function->action);
    return function->layout != FRS_LAYOUT_VALUE_BATCH &&
           (kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT ||
            kind == FRS_CALL_SYNCHRONIZE || kind == FRS_CALL_QUERY);
}

int frs_calls_enable(void)
{
    int enabled = 0;
    for (CUpti_CallbackId id = 1; id < MOST_CALLBACK_IDS; id++) {
        const char *name = NULL;
        frs_cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
        const struct frs_driver_function *function = name ? frs_driver_function_named(name) : NULL;
        if (!function)
            continue;
        entries[id] = (struct frs_driver_entry){function, name, frs_driver_name_is_per_thread(name),
                                                is_routine(function)};
        /* A driver older than its CUPTI may refuse a function that it lacks. */
        enabled += frs_cupti.cuptiEnableCallback(1, frs_cupti.subscriber,
                                                 CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
    }
    return enabled > 0 ? 0 : frs_fail(-EIO, "CUPTI refused every driver callback");
}

void frs_calls_on_unload(void)
{
    unload_count++;
}

static bool has_same_context(const struct open_call *open, const CUpti_CallbackData *data)
{
    return open->current.context == (uintptr_t)data->context &&
           open->current_uid == data->contextUid;
}

static void update_current(struct open_call *open, const CUpti_CallbackData *data)
{
    uint64_t context = (uintptr_t)data->context;
    if (open->thread && has_same_context(open, data))
        return;
    frs_activity_driver_is_ready();
    open->thread = &frs_this_thread;
    open->current_uid = data->contextUid;
    open->current = (struct frs_stream_ref){
        .is_cuda = true, .ordinal = frs_context_ordinal(context), .context = context};
}

static bool leaves_records(const struct frs_observed_call *call)
{
    return (call->op || call->action == FRS_ACTION_GRAPH_LAUNCH) &&
           !(call->flags & FRS_CALL_FLAG_CAPTURED);
}

/* 0 if no record can name the call. Whatever takes a place in a stream can find the queue full. */
static uint32_t correlation_of(const struct frs_observed_call *call, const CUpti_CallbackData *data)
{
    enum frs_call_kind kind = frs_action_kind(call->action);
    bool may_be_named = kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD ||
                        kind == FRS_CALL_WAIT || call->action == FRS_ACTION_MODULE_LOAD;
    return may_be_named && !(call->flags & FRS_CALL_FLAG_CAPTURED) ? data->correlationId : 0;
}

static inline void describe(struct open_call *open, const CUpti_CallbackData *data)
{
    frs_describe_call(open->entry, data->functionParams, &open->current, 0, &open->described);
    /* In other callbacks CUPTI has been known to leave a wild pointer there. */
    if (open->entry->function->kernel.size && data->context)
        open->described.op.name = data->symbolName;
    if (open->described.has_second_event)
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, "launches that record two events, of which one is kept");
}

static void note_unlisted(const char *name)
{
    char message[160];
    snprintf(message, sizeof message, "calls of %s, whose arguments this release cannot read",
             name);
    frs_emit_note(FRS_NOTE_UNKNOWN, 1, message);
}

FRS_NOINLINE static void enter(struct open_call *open, const CUpti_CallbackData *data)
{
    int saved_errno = errno;
    const struct frs_driver_function *function = open->entry->function;
    struct frs_observed_call *call = &open->described.call;
    update_current(open, data);
    describe(open, data);
    const struct frs_observed_op *op = call->op;
    if (frs_capture_takes(&open->described)) {
        call->flags |= FRS_CALL_FLAG_CAPTURED;
        call->op = NULL;
    }

    if (frs_is_about_primary(function))
        frs_primary_foresee(function, data->functionParams, call);
    frs_capture_foresee(call);
    if (call->action == FRS_ACTION_CONTEXT_DESTROY || call->action == FRS_ACTION_PROFILER_STOP)
        frs_activity_flush();
    if (frs_may_unload(call->action))
        frs_calls_on_unload();
    if (call->action == FRS_ACTION_GRAPH_INSTANTIATE)
        frs_graphs_instantiating();
    /* By the exit, another thread may have been given the handle. */
    if (call->action == FRS_ACTION_GRAPH_DESTROY)
        frs_graphs_destroyed((CUgraphExec)call->graph);
    /* A program may start CUDA first, and PyTorch does one of these before its first kernel. */
    if (frs_action_kind(call->action) == FRS_CALL_ALLOC || call->action == FRS_ACTION_MODULE_LOAD)
        frs_torch_attach();
    if (leaves_records(call))
        frs_activity_resume();
    if (call->op && call->action == FRS_ACTION_LAUNCH)
        frs_activity_expect();

    bool follows_memory = frs_records_accesses();
    if (follows_memory && !frs_observed_call())
        frs_allocations_foresee(call);
    open->token = frs_emit_enter(call, correlation_of(call, data));
    if (follows_memory && op)
        frs_tensors_note_op();
    if (follows_memory && op && open->thread->writer && open->thread->writer->open_token)
        frs_emit_call_accesses(function, data->functionParams, call, op);
    if (function == &frs_unlisted_function)
        note_unlisted(open->entry->name);
    errno = saved_errno;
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
}

static void follow_success(struct open_call *open, const void *params)
{
    const struct frs_driver_function *function = open->entry->function;
    struct frs_observed_call *call = &open->described.call;
    frs_describe_result(function, params, call);
    if (call->action == FRS_ACTION_CONTEXT_CREATE)
        call->ref.ordinal = frs_context_ordinal(call->ref.context);
    if (frs_is_about_primary(function))
        frs_primary_follow(function, params, call);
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
        frs_emit_leave(frs_emit_enter(&part.call, 0), &part.call, CUDA_SUCCESS);
    }
}

static void follow_memory(const struct frs_observed_call *call)
{
    frs_allocations_follow(call);
    /* PyTorch's other allocator gets each block from the driver. */
    if (call->action == FRS_ACTION_ALLOC_ASYNC)
        frs_tensors_note_block(call->address, (int64_t)call->bytes);
    else if (call->action == FRS_ACTION_FREE_ASYNC)
        frs_tensors_note_block(call->address, -1);
}

static void end_nesting(struct open_call *open, bool has_returned)
{
    frs_settle_nested_calls(open->nested_calls, !has_returned);
    open->nested_calls = 0;
    open->open_twins = 0;
}

FRS_NOINLINE static void leave(struct open_call *open, const void *params, CUresult result)
{
    int saved_errno = errno;
    const struct frs_observed_call *call = &open->described.call;
    if (result == CUDA_SUCCESS)
        follow_success(open, params);
    else if (call->action == FRS_ACTION_GRAPH_INSTANTIATE)
        frs_graphs_instantiated(NULL, NULL);
    frs_capture_follow(&open->described, result);

    frs_emit_leave(open->token, call, result);
    if (result == CUDA_SUCCESS && frs_records_accesses() && !frs_observed_call())
        follow_memory(call);
    if (open->described.part_count > 1 && result == CUDA_SUCCESS)
        report_other_parts(open, params);
    /* The driver may have called itself to answer our questions about a graph. */
    if (open->nested_calls)
        end_nesting(open, true);
    errno = saved_errno;
}

/* Nearly all calls need nothing but their two records, and nothing on that path changes errno. */
static bool is_routine_call(const struct open_call *open, const CUpti_CallbackData *data)
{
    return open->entry->is_routine && data->functionParams && data->context &&
           has_same_context(open, data) && !open->thread->observed &&
           frs_guest.state == FRS_GUEST_JOINED && !frs_guest.has_window &&
           !frs_guest.rules.records_accesses && !frs_capture_is_open();
}

static void enter_routine(struct open_call *open, const CUpti_CallbackData *data)
{
    const struct frs_observed_call *call = &open->described.call;
    describe(open, data);
    if (call->action == FRS_ACTION_LAUNCH)
        frs_activity_expect();
    /* Kernels' names are long, and this spares comparing one at every launch. */
    uint64_t kernel = frs_argument_read(open->entry->function->kernel, data->functionParams);
    uint64_t name_version = kernel + unload_count * FRS_HASH_FACTOR;
    open->token = frs_write_entry(open->thread, call, 0, correlation_of(call, data), name_version);
}

static inline void close_call(struct open_call *open, const void *params, CUresult result)
{
    if (result != CUDA_SUCCESS && open->entry->function->action == FRS_ACTION_LAUNCH)
        frs_activity_excuse();
    if (open->is_routine)
        frs_write_exit(open->thread, open->token, NULL, result);
    else
        leave(open, params, result);
    open->entry = NULL;
}

static bool looks_like(const struct open_call *open, const struct frs_driver_entry *entry,
                       const CUpti_CallbackData *data)
{
    return open->entry == entry && open->correlation == data->correlationId;
}

/*
 * An entry within a call is the driver calling itself, or else the first call's exit never came.
 * The former lies deeper in the stack, but so may the program's next calls: hence the limit.
 */
FRS_NOINLINE static bool nest(struct open_call *open, uintptr_t frame,
                              const struct frs_driver_entry *entry, const CUpti_CallbackData *data)
{
    if (frame >= open->frame || open->nested_calls == MOST_NESTED_CALLS)
        return false;
    open->nested_calls++;
    open->open_twins += looks_like(open, entry, data);
    frs_nested_enter(open->entry->function, entry, data);
    return true;
}

/* Whether an exit is that of the open call, and not of one nested in it. */
FRS_NOINLINE static bool unnest(struct open_call *open, const struct frs_driver_entry *entry,
                                const CUpti_CallbackData *data)
{
    bool is_alike = looks_like(open, entry, data);
    if (is_alike && !open->open_twins) {
        end_nesting(open, true);
        return true;
    }
    open->open_twins -= is_alike;
    frs_nested_leave(open->entry->function, entry, data);
    return false;
}

/* No exit is written, so its row has no end and no result. */
FRS_NOINLINE static void close_unreturned_call(struct open_call *open)
{
    end_nesting(open, false);
    open->token = 0;
    close_call(open, NULL, CUDA_ERROR_UNKNOWN);
}

FRS_NOINLINE static void on_exit_site(const struct frs_driver_entry *entry,
                                      const CUpti_CallbackData *data)
{
    struct open_call *open = FRS_THREADS_OWN(this_thread);
    bool has_nested = open->nested_calls && open->entry;
    if (has_nested ? unnest(open, entry, data) : looks_like(open, entry, data))
        close_call(open, data->functionParams, frs_result_of(data));
}

FRS_NOINLINE static void on_entry_site(const struct frs_driver_entry *entry,
                                       const CUpti_CallbackData *data)
{
    struct open_call *open = FRS_THREADS_OWN(this_thread);
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (open->entry) {
        if (nest(open, frame, entry, data))
            return;
        close_unreturned_call(open);
    }
    open->entry = entry;
    open->frame = frame;
    open->correlation = data->correlationId;
    open->is_routine = is_routine_call(open, data);
    if (!open->is_routine)
        enter(open, data);
    else
        enter_routine(open, data);
}

void frs_calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    if (id >= MOST_CALLBACK_IDS || !entries[id].function)
        return;
    if (data->callbackSite == CUPTI_API_EXIT)
        on_exit_site(&entries[id], data);
    else
        on_entry_site(&entries[id], data);
}
