/* Calls and their ops, from CUPTI's callbacks and from libfreshet's observer. The hot path. */
#include "tracer/preload/operators.h"
#include "tracer/preload/ring.h"
#include "tracer/preload/window.h"

static void pack_op(struct frs_op_part *part, const struct frs_observed_op *op, uint16_t name)
{
    part->kind = op->kind;
    part->flags = op->flags;
    part->has_priority = op->has_priority;
    part->direction = (int8_t)op->direction;
    part->src_kind = (int8_t)op->src_kind;
    part->dst_kind = (int8_t)op->dst_kind;
    part->name = name;
    part->priority = op->priority;
    part->shared_bytes = op->shared_bytes;
    part->source_id = op->source_id;
    if (op->kind == FRS_OP_KERNEL) {
        memcpy(part->grid, op->grid, sizeof part->grid);
        memcpy(part->block, op->block, sizeof part->block);
        memcpy(part->cluster, op->cluster, sizeof part->cluster);
    } else {
        part->src_address = op->src_address;
        part->dst_address = op->dst_address;
        part->bytes = op->bytes;
    }
}

/* Writes all but the head and the op at the cursor. Returns the end, and adds to *marks. */
static char *pack_call(struct frs_ring_writer *writer, const struct frs_observed_call *call,
                       uint16_t api, uint8_t *marks)
{
    struct frs_call_record *record = (struct frs_call_record *)writer->cursor;
    record->token = writer->open_token;
    record->context = call->ref.context;
    record->stream = call->ref.stream;
    record->ordinal = (int16_t)call->ref.ordinal;
    record->api = api;
    record->action = call->action;
    record->flags = call->flags;
    char *end = (char *)(record + 1);
    *marks |= call->ref.is_cuda ? FRS_MARK_CUDA : 0;
    if (call->event) {
        *marks |= FRS_MARK_EVENT;
        *(uint64_t *)end = call->event;
        end += sizeof call->event;
    }
    if (call->graph | call->address | call->bytes | call->value | call->source_id ||
        call->action == FRS_ACTION_STREAM_CREATE || call->event_flags) {
        *marks |= FRS_MARK_EXTRAS;
        *(struct frs_extras_part *)end = (struct frs_extras_part){
            .graph = call->graph,
            .address = call->address,
            .bytes = call->bytes,
            .value = call->value,
            .source_id = call->source_id,
            .memory_kind = call->memory_kind,
            .stream_kind = call->stream_kind,
            .priority = call->priority,
            .event_flags = call->event_flags,
        };
        end += sizeof(struct frs_extras_part);
    }
    return end;
}

/* Any copy may wait, since only its record tells whether the host memory was pageable. */
static bool may_wait(const struct frs_observed_call *call)
{
    switch (call->action) {
    case FRS_ACTION_LAUNCH:
        /* Such a kernel is where a job hangs, so its launch gets a site as a sync does. */
        return call->op && call->op->name && frs_is_nccl_kernel(call->op->name);
    case FRS_ACTION_MEMCPY:
        return !call->op || call->op->direction != FRS_DIRECTION_DTOD ||
               (call->flags & FRS_CALL_FLAG_SYNCHRONOUS);
    case FRS_ACTION_MEMSET:
        return call->flags & FRS_CALL_FLAG_SYNCHRONOUS;
    case FRS_ACTION_ALLOC:
    case FRS_ACTION_FREE:
    case FRS_ACTION_ALLOC_HOST:
    case FRS_ACTION_FREE_HOST:
    case FRS_ACTION_STREAM_SYNC:
    case FRS_ACTION_EVENT_SYNC:
    case FRS_ACTION_DEVICE_SYNC:
        return true;
    default:
        return false;
    }
}

/* Before the entry of a call that is kept. */
static void take_site(const struct frs_observed_call *call)
{
    if (frs_guest.rules.stacks == FRS_STACKS_ALL ||
        (frs_guest.rules.stacks == FRS_STACKS_SYNC && may_wait(call)))
        frs_stacks_capture();
}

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
    return kind == FRS_CALL_CREATE || kind == FRS_CALL_DESTROY ||
           call->action == FRS_ACTION_GRAPH_UPDATE;
}

static frs_call_token enter(struct frs_thread *thread, const struct frs_observed_call *call,
                            uint8_t marks, uint32_t correlation)
{
    if (!frs_is_joined() || (frs_guest.has_window && !passes_window(call, &marks)))
        return 0;
    if (!(marks & FRS_MARK_HIDDEN))
        take_site(call);
    if (thread->has_unsent_operators)
        frs_operators_send(thread);
    struct frs_call_texts texts;
    struct frs_ring_writer *writer =
        frs_ring_begin_call(thread, call->api, call->op ? call->op->name : NULL, &texts);
    if (!writer)
        return 0;
    frs_call_token token = writer->open_token = ++writer->last_token;
    char *end = pack_call(writer, call, texts.api, &marks);
    if (call->op) {
        marks |= FRS_MARK_OP;
        pack_op((struct frs_op_part *)end, call->op, texts.name);
        end += sizeof(struct frs_op_part);
    }
    struct frs_record head = {.type = FRS_RECORD_ENTER, .marks = marks, .detail = correlation};
    frs_ring_publish(writer, head, end - writer->cursor);
    frs_ring_end(writer);
    return token;
}

static bool makes_something(enum frs_action action)
{
    enum frs_call_kind kind = frs_action_kind(action);
    return kind == FRS_CALL_CREATE || kind == FRS_CALL_ALLOC || action == FRS_ACTION_EVENT_EXPORT;
}

/* Every block keeps room for an exit. */
static void leave(struct frs_thread *thread, frs_call_token token,
                  const struct frs_observed_call *call, int32_t result)
{
    struct frs_ring_writer *writer = thread->writer;
    if (!token || !writer || writer->open_token != token || !frs_ring_begin(thread, FRS_LOSS_OTHER))
        return;
    struct frs_record head = {.type = FRS_RECORD_LEAVE, .detail = result};
    size_t size = sizeof head;
    if (call && makes_something(call->action))
        size = pack_call(writer, call, FRS_NO_TEXT, &head.marks) - writer->cursor;
    frs_ring_publish(writer, head, size);
    writer->open_token = 0;
    frs_ring_end(writer);
}

frs_call_token frs_emit_enter(const struct frs_observed_call *call, uint32_t correlation)
{
    struct frs_thread *thread = &frs_this_thread;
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
    struct frs_thread *thread = &frs_this_thread;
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
        pack_op(part, op, frs_ring_name(writer, op->name));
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
    struct frs_thread *thread = &frs_this_thread;
    thread->observed = call;
    return enter(thread, call, FRS_MARK_OBSERVED, 0);
}

static void observe_leave(frs_call_token token, const struct frs_observed_call *call,
                          int32_t result)
{
    struct frs_thread *thread = &frs_this_thread;
    thread->observed = NULL;
    leave(thread, token, call, result);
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
