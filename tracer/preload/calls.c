/* Calls and their ops, from CUPTI's callbacks and from libfreshet's observer. The hot path. */
#include "tracer/preload/call.h"
#include "tracer/preload/memory/accesses.h"
#include "tracer/preload/window.h"

/* Moves the window if the call says so. False if the collector need not hear of the call. */
static bool passes_window(const struct frs_observed_call *call, uint8_t *marks)
{
    if (call->action == FRS_ACTION_PROFILER_START)
        frs_window_set_profiling(true);
    bool is_open = frs_window_test();
    if (call->action == FRS_ACTION_PROFILER_STOP)
        frs_window_set_profiling(false);
    if (is_open)
        return true;
    *marks |= FRS_MARK_HIDDEN;
    enum frs_call_kind kind = frs_action_kind(call->action);
    if (kind == FRS_CALL_ENQUEUE)
        frs_window_leave_out_work();
    return kind == FRS_CALL_CREATE || kind == FRS_CALL_DESTROY ||
           call->action == FRS_ACTION_GRAPH_UPDATE;
}

static frs_call_token enter(struct frs_thread *thread, const struct frs_observed_call *call,
                            uint8_t marks, uint32_t correlation)
{
    if (!frs_is_joined() || (frs_guest.has_window && !passes_window(call, &marks)))
        return 0;
    return frs_write_entry(thread, call, marks, correlation, 0);
}

static bool makes_something(enum frs_action action)
{
    enum frs_call_kind kind = frs_action_kind(action);
    return kind == FRS_CALL_CREATE || kind == FRS_CALL_ALLOC || action == FRS_ACTION_EVENT_EXPORT;
}

static void leave(struct frs_thread *thread, frs_call_token token,
                  const struct frs_observed_call *call, int32_t result)
{
    frs_write_exit(thread, token, call && makes_something(call->action) ? call : NULL, result);
}

frs_call_token frs_emit_enter(const struct frs_observed_call *call, uint32_t correlation)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    if (!thread->observed)
        return enter(thread, call, 0, correlation);
    frs_emit_bind(correlation, NULL);
    return 0;
}

void frs_emit_leave(frs_call_token token, const struct frs_observed_call *call, int32_t result)
{
    leave(&frs_this_thread, token, call, result);
}

void frs_emit_bind(uint32_t correlation, const struct frs_stream_ref *ref)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    struct frs_ring_writer *writer = thread->writer;
    if (!writer || !writer->open_token || !correlation || !frs_ring_begin(thread, FRS_LOSS_OTHER))
        return;
    struct frs_bind_record record = {.head = {.type = FRS_RECORD_BIND, .detail = correlation},
                                     .context = ref ? ref->context : 0,
                                     .stream = ref ? ref->stream : 0};
    frs_ring_put(writer, FRS_LOSS_OTHER, &record.head, sizeof record, NULL);
    frs_ring_end(writer);
}

void frs_count_nested_call(void)
{
    if (frs_is_joined())
        frs_guest.region->unsettled_calls++;
}

void frs_settle_nested_calls(uint32_t count, bool are_lost)
{
    if (!frs_is_joined())
        return;
    if (are_lost)
        frs_guest.region->dropped[FRS_LOSS_NESTED] += count;
    frs_guest.region->unsettled_calls -= count;
}

/* `part` lies within `record`. */
static void emit_with_op(struct frs_record *record, size_t size, struct frs_op_part *part,
                         const struct frs_observed_op *op)
{
    struct frs_ring_writer *writer =
        frs_is_joined() ? frs_ring_begin(&frs_this_thread, FRS_LOSS_OTHER) : NULL;
    if (!writer)
        return;
    if (op) {
        record->marks |= FRS_MARK_OP;
        frs_pack_op(part, op, frs_ring_name(writer, op->name, 0));
    }
    frs_ring_put(writer, FRS_LOSS_OTHER, record, size, NULL);
    frs_ring_end(writer);
}

void frs_emit_gpu_op(const struct frs_gpu_run *run, const struct frs_observed_op *op)
{
    struct frs_gpu_op_record record = {.head.type = FRS_RECORD_GPU_OP, .run = *run};
    emit_with_op(&record.head, sizeof record, &record.op, op);
}

static void emit_node(uint8_t marks, uint64_t graph, uint32_t node, uint64_t source,
                      const struct frs_observed_op *op)
{
    struct frs_node_record record = {
        .head = {.type = FRS_RECORD_GRAPH_NODE, .marks = marks, .detail = node},
        .graph = graph,
        .source = source,
    };
    emit_with_op(&record.head, sizeof record, &record.op, op);
}

static void emit_edge(uint8_t marks, uint64_t graph, uint32_t from_node, uint32_t to_node)
{
    struct frs_pair_record record = {
        .head = {.type = FRS_RECORD_GRAPH_EDGE, .marks = marks, .detail = from_node},
        .first = (int64_t)graph,
        .second = to_node,
    };
    frs_emit(&record.head, sizeof record, NULL);
}

void frs_emit_graph_node(uint64_t graph, uint32_t node, uint64_t source,
                         const struct frs_observed_op *op)
{
    emit_node(FRS_MARK_CUDA, graph, node, source, op);
}

void frs_emit_captured_node(uint64_t id, bool exists)
{
    struct frs_pair_record record = {
        .head.type = exists ? FRS_RECORD_NODE_MADE : FRS_RECORD_NODE_GONE, .first = (int64_t)id};
    frs_emit(&record.head, sizeof record, NULL);
}

void frs_emit_collective(const char *name, const struct frs_collective_metadata *metadata)
{
    struct frs_collective_record record = {.head.type = FRS_RECORD_COLLECTIVE};
    if (metadata)
        record.metadata = *metadata;
    frs_emit(&record.head, metadata ? sizeof record : sizeof record.head, name);
}

void frs_emit_graph_edge(uint64_t graph, uint32_t from_node, uint32_t to_node, bool programmatic)
{
    emit_edge(FRS_MARK_CUDA | (programmatic ? FRS_MARK_PROGRAMMATIC : 0), graph, from_node,
              to_node);
}

const struct frs_observed_call *frs_observed_call(void)
{
    return frs_this_thread.observed;
}

static frs_call_token observe_enter(const struct frs_observed_call *call)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    thread->observed = call;
    if (frs_records_accesses())
        frs_allocations_foresee(call);
    frs_call_token token = enter(thread, call, FRS_MARK_OBSERVED, 0);
    if (token && call->op && (call->op->access_count || frs_records_accesses())) {
        frs_accesses_add_op(call->op);
        frs_accesses_end(FRS_ACCESSES_OF_CALL, NULL);
    }
    return token;
}

static void observe_leave(frs_call_token token, const struct frs_observed_call *call,
                          int32_t result)
{
    struct frs_thread *thread = FRS_THREADS_OWN(frs_this_thread);
    thread->observed = NULL;
    leave(thread, token, call, result);
    if (call && result == FRS_RESULT_SUCCESS && frs_records_accesses())
        frs_allocations_follow(call);
}

static void observe_node_ran(frs_call_token token, uint32_t node, int64_t start_ns, int64_t end_ns)
{
    struct frs_ran_record record = {
        {.type = FRS_RECORD_OP_RAN, .detail = node}, token, start_ns, end_ns};
    if (token)
        frs_emit(&record.head, sizeof record, NULL);
}

static void observe_op_ran(frs_call_token token, int64_t start_ns, int64_t end_ns)
{
    observe_node_ran(token, FRS_NO_NODE, start_ns, end_ns);
}

static void observe_node(uint64_t graph, uint32_t node, const struct frs_observed_op *op)
{
    if (op && frs_is_joined()) {
        frs_accesses_add_op(op);
        frs_accesses_end(FRS_ACCESSES_OF_NODE, NULL);
    }
    emit_node(0, graph, node, 0, op);
}

static void observe_edge(uint64_t graph, uint32_t from_node, uint32_t to_node)
{
    emit_edge(0, graph, from_node, to_node);
}

static void observe_stream(const struct frs_stream_ref *ref, const char *name,
                           enum frs_stream_kind kind, int32_t priority)
{
    frs_emit_stream(ref, name, kind, priority);
}

static void observe_push(const char *name)
{
    frs_emit_range_push(NULL, name);
}

static void observe_pop(void)
{
    frs_emit_range_pop(NULL);
}

FRS_EXPORT frs_observer_attach_fn frs_trace_attach;

const struct frs_observer *frs_trace_attach(void)
{
    static const struct frs_observer observer = {
        .size = sizeof observer,
        .enter = observe_enter,
        .leave = observe_leave,
        .op_ran = observe_op_ran,
        .graph_node = observe_node,
        .graph_edge = observe_edge,
        .node_ran = observe_node_ran,
        .describe_stream = observe_stream,
        .range_push = observe_push,
        .range_pop = observe_pop,
    };
    return frs_join() ? &observer : NULL;
}
