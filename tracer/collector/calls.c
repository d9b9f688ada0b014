#include "schema/blocking.h"
#include "tracer/collector/model.h"

struct parts {
    const struct frs_call_record *call;
    uint8_t marks;
    uint64_t event_key;
    const struct frs_extras_part *extras; /* zeros if there are none */
    const struct frs_op_part *op;         /* may be NULL */
};

static struct parts split(const struct frs_call_record *call)
{
    static const struct frs_extras_part no_extras;
    struct parts parts = {.call = call, .marks = call->head.marks, .extras = &no_extras};
    const char *next = (const char *)(call + 1);
    if (parts.marks & FRS_MARK_EVENT) {
        parts.event_key = frs_handle_key(parts.marks, *(const uint64_t *)next);
        next += sizeof(uint64_t);
    }
    if (parts.marks & FRS_MARK_EXTRAS) {
        parts.extras = (const struct frs_extras_part *)next;
        next += sizeof *parts.extras;
    }
    if (parts.marks & FRS_MARK_OP)
        parts.op = (const struct frs_op_part *)next;
    return parts;
}

void frs_add_call(struct frs_process *process, const struct frs_held_call *call, bool is_pending)
{
    void (*add)(struct frs_sink *, enum frs_table, const void *) =
        is_pending ? frs_sink_add_pending : frs_sink_add;
    if (call->row.id == FRS_NULL)
        return;
    /* A flight recorder may forget the row that an event had at first. */
    if (process->setup.is_flight_recorder && call->row.event_id != FRS_NULL)
        add(process->sink, FRS_TABLE_EVENTS,
            &(struct frs_event_row){call->row.event_id, process->row.id, call->event_flags});
    add(process->sink, FRS_TABLE_CALLS, &call->row);
}

static void set_place(struct frs_open_call *open)
{
    const struct frs_known_context *context =
        open->stream && open->stream->context ? open->stream->context : open->context;
    open->call.row.stream_id = open->stream ? open->stream->row.id : FRS_NULL;
    open->call.row.context_id = context ? context->id : FRS_NULL;
    open->call.row.device_id = context && context->device ? context->device->id : FRS_NULL;
}

/* An event gets its row with the first call in the capture window that names it. */
static void set_event(struct frs_process *process, struct frs_held_call *call,
                      struct frs_known_event *event)
{
    call->row.event_id = event->row.id;
    call->event_flags = event->row.flags;
    if (!event->is_written && call->row.id != FRS_NULL && !process->setup.is_flight_recorder) {
        frs_sink_add(process->sink, FRS_TABLE_EVENTS, &event->row);
        event->is_written = true;
    }
}

/* A wait binds to the latest record at the time of the call. */
static void follow_event(struct frs_process *process, struct frs_open_call *open,
                         struct frs_known_event *event)
{
    struct frs_call_row *row = &open->call.row;
    enum frs_call_kind kind = frs_action_kind(row->action);
    if (event->epoch != process->objects.epoch) {
        event->epoch = process->objects.epoch;
        event->record_ids[0] = event->record_ids[1] = 0;
    }
    if (kind == FRS_CALL_RECORD || (row->flags & FRS_CALL_FLAG_EARLY_EVENT)) {
        event->record_ids[1] = event->record_ids[0];
        event->record_ids[0] = row->id;
        event->record_ns = row->start_ns;
        /* These say nothing of how far a stream has got. */
        bool is_early = row->flags & (FRS_CALL_FLAG_EARLY_EVENT | FRS_CALL_FLAG_CAPTURED);
        frs_release_stream(event->stream);
        event->stream = is_early ? NULL : frs_hold_stream(open->stream);
    } else if (kind == FRS_CALL_WAIT || kind == FRS_CALL_SYNCHRONIZE || kind == FRS_CALL_QUERY) {
        /* A thread that was descheduled between its stamp and its ring is read late. */
        row->record_call_id = frs_if_set(event->record_ids[event->record_ns > row->start_ns]);
    }
}

static void resolve_handles(struct frs_process *process, struct frs_thread_state *thread,
                            const struct parts *parts)
{
    struct frs_open_call *open = &thread->open;
    open->stream_key = frs_handle_key(parts->marks, parts->call->stream);
    open->event_key = parts->event_key;
    open->graph_key = frs_handle_key(parts->marks, parts->extras->graph);
    open->stream = frs_hold_stream(
        frs_find_stream(process, thread, parts->marks, open->context, parts->call->stream));
    struct frs_known_event *event =
        open->event_key ? frs_find_event(process, open->event_key) : NULL;
    if (event) {
        set_event(process, &open->call, event);
        follow_event(process, open, event);
    }
    const struct frs_known_graph *graph =
        open->graph_key ? frs_find_graph(process, open->graph_key) : NULL;
    if (graph)
        open->call.row.graph_id = graph->id;
}

static void set_extras(struct frs_call_row *row, const struct frs_extras_part *extras)
{
    bool has_value = row->action == FRS_ACTION_WRITE_VALUE || row->action == FRS_ACTION_WAIT_VALUE;
    row->address = frs_if_set(extras->address);
    row->bytes = frs_if_set(extras->bytes);
    row->value = has_value ? (int64_t)extras->value : frs_if_set(extras->value);
    row->source_id = frs_if_set(extras->source_id);
}

void frs_on_enter(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    struct parts parts = split(record);
    const struct frs_call_record *call = parts.call;
    if (thread->is_in_call)
        frs_close_call(process, thread);
    thread->is_in_call = true;
    process->has_called = true;
    if (!(parts.marks & FRS_MARK_HIDDEN))
        process->window.last_call_ns = process->now_ns;
    struct frs_open_call *open = &thread->open;
    open->token = call->token;
    open->marks = parts.marks;
    open->context_key = frs_context_key(parts.marks, call->context, call->ordinal);
    open->context = frs_find_context(process, parts.marks, call->context, call->ordinal);
    open->stream_key = open->event_key = open->graph_key = 0;
    open->stream = NULL;
    open->pending = NULL;
    open->access_set_id = 0;

    struct frs_call_row *row = &open->call.row;
    *row = frs_null_call;
    if (!(parts.marks & FRS_MARK_HIDDEN)) {
        row->id = frs_sink_new_id(process->sink, FRS_TABLE_CALLS);
        row->thread_id = frs_thread_id(process, thread);
    }
    row->process_id = process->row.id;
    row->api = frs_slot_text(thread, call->api);
    row->action = call->action < FRS_ACTION_COUNT ? call->action : FRS_ACTION_OTHER;
    row->start_ns = process->now_ns;
    row->flags = call->flags;
    row->blocking = frs_call_blocks(row->action, row->flags, NULL);
    row->caller_thread_id = thread->caller_thread_id;
    row->stack_id = thread->next_stack_id;
    thread->next_stack_id = FRS_NULL;
    set_extras(row, parts.extras);
    if (frs_action_kind(row->action) != FRS_CALL_CREATE)
        resolve_handles(process, thread, &parts);
    set_place(open);

    if ((parts.op || row->action == FRS_ACTION_GRAPH_LAUNCH) && row->id != FRS_NULL &&
        !(row->flags & FRS_CALL_FLAG_CAPTURED))
        frs_expect_pending(process, thread, parts.op);
    frs_on_bind(process, thread, record);
}

static void announce_event(struct frs_process *process, struct frs_held_call *call,
                           const struct parts *parts)
{
    frs_forget_event(process, parts->event_key);
    struct frs_known_event *event = frs_find_event(process, parts->event_key);
    if (!event)
        return;
    event->row.flags = parts->extras->event_flags;
    if (call->row.action == FRS_ACTION_EVENT_IMPORT)
        event->row.flags |= FRS_EVENT_FLAG_INTERPROCESS | FRS_EVENT_FLAG_DISABLE_TIMING;
    set_event(process, call, event);
}

/* Takes in what the call has made. */
static void announce(struct frs_process *process, struct frs_open_call *open,
                     const struct parts *parts)
{
    const struct frs_call_record *call = parts->call;
    struct frs_call_row *row = &open->call.row;
    set_extras(row, parts->extras);
    if (frs_action_kind(row->action) != FRS_CALL_CREATE)
        return;
    open->context = frs_find_context(process, parts->marks, call->context, call->ordinal);
    if (row->action == FRS_ACTION_STREAM_CREATE && call->stream > FRS_OBSERVED_PER_THREAD_STREAM) {
        open->stream =
            frs_hold_stream(frs_announce_stream(process, frs_handle_key(parts->marks, call->stream),
                                                open->context, row->start_ns, parts->extras));
    } else if (row->action == FRS_ACTION_GRAPH_INSTANTIATE) {
        const struct frs_known_graph *graph = frs_announce_graph(
            process, frs_handle_key(parts->marks, parts->extras->graph), row->start_ns);
        row->graph_id = graph ? graph->id : FRS_NULL;
    } else {
        announce_event(process, &open->call, parts);
    }
    set_place(open);
}

/* Another thread may have been given the same handle for a new object already. */
static void forget_destroyed(struct frs_process *process, const struct frs_open_call *open)
{
    const struct frs_call_row *row = &open->call.row;
    const struct frs_known_event *event = frs_pointer_at(&process->objects.events, open->event_key);
    const struct frs_known_graph *graph = frs_pointer_at(&process->graphs, open->graph_key);
    if (row->action == FRS_ACTION_STREAM_DESTROY &&
        frs_pointer_at(&process->objects.streams, open->stream_key) == open->stream)
        frs_forget_stream(process, open->stream_key);
    else if (row->action == FRS_ACTION_EVENT_DESTROY && event && event->row.id == row->event_id)
        frs_forget_event(process, open->event_key);
    else if (row->action == FRS_ACTION_GRAPH_DESTROY && graph && graph->id == row->graph_id)
        frs_forget_graph(process, open->graph_key);
    else if (row->action == FRS_ACTION_CONTEXT_DESTROY)
        frs_map_remove(&process->objects.contexts, open->context_key);
}

static void undo_record(struct frs_process *process, const struct frs_open_call *open)
{
    struct frs_known_event *event = frs_pointer_at(&process->objects.events, open->event_key);
    if (!event || event->record_ids[0] != open->call.row.id)
        return;
    event->record_ids[0] = event->record_ids[1];
    frs_release_stream(event->stream);
    event->stream = NULL;
}

void frs_close_call(struct frs_process *process, struct frs_thread_state *thread)
{
    if (!thread->is_in_call)
        return;
    frs_note_call_for_memory(process, thread);
    frs_end_call(process, &thread->open);
    frs_release_stream(thread->open.stream);
    thread->is_in_call = false;
}

void frs_on_leave(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_record *head = record;
    struct frs_open_call *open = &thread->open;
    struct frs_call_row *row = &open->call.row;
    if (!thread->is_in_call)
        return;
    row->end_ns = FRS_MAX(process->now_ns, row->start_ns);
    row->result = (int32_t)head->detail;
    if (row->result != FRS_RESULT_SUCCESS) {
        undo_record(process, open);
    } else if ((size_t)head->words * 8 >= sizeof(struct frs_call_record)) {
        struct parts parts = split(record);
        announce(process, open, &parts);
    } else if (frs_action_kind(row->action) == FRS_CALL_DESTROY) {
        forget_destroyed(process, open);
    } else {
        frs_note_success(process, open);
    }
    frs_close_call(process, thread);
}
