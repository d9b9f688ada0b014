#include "schema/blocking.h"
#include "tracer/collector/model.h"
#include "tracer/collector/ops.h"

enum {
    MOST_WAITING = 1 << 18,
    MOST_SETTLED = 1 << 15,
    /* Of one commit; the rest of a longer queue shows once it has run. */
    MOST_PENDING_OPS = 1 << 16,
};

void frs_learn_blocking(struct frs_pending_op *pending, const struct frs_op_row *row)
{
    if (pending->blocking == FRS_NULL)
        pending->blocking = frs_call_blocks(pending->action, pending->call_flags, row);
}

static void unlist(struct frs_pending_op *pending)
{
    struct frs_pending_list *list = pending->list;
    if (!list)
        return;
    *(pending->older ? &pending->older->newer : &list->oldest) = pending->newer;
    *(pending->newer ? &pending->newer->older : &list->newest) = pending->older;
    list->count--;
    pending->list = NULL;
}

static void enlist(struct frs_pending_list *list, struct frs_pending_op *pending)
{
    unlist(pending);
    pending->list = list;
    pending->older = list->newest;
    pending->newer = NULL;
    *(list->newest ? &list->newest->newer : &list->oldest) = pending;
    list->newest = pending;
    list->count++;
}

static void add_untimed(struct frs_process *process, const struct frs_pending_op *pending,
                        struct frs_op_row *row, bool is_pending, bool was_awaited)
{
    if (was_awaited && pending->is_unfinished && !frs_pending_has_ended(pending))
        row->flags |= FRS_OP_FLAG_UNFINISHED;
    if (is_pending) {
        frs_sink_add_pending(process->sink, FRS_TABLE_OPS, row);
        return;
    }
    frs_sink_add(process->sink, FRS_TABLE_OPS, row);
    frs_sink_note(process->sink, process->row.id, was_awaited ? FRS_NOTE_UNTIMED : FRS_NOTE_UNKNOWN,
                  1,
                  was_awaited ? "ops whose times never came"
                              : "the times of host functions, which CUPTI does not give");
}

/* Returns how many ops have no row yet. */
static size_t add_due_ops(struct frs_process *process, const struct frs_pending_op *pending,
                          bool is_pending)
{
    size_t count = pending->op_is_due;
    if (pending->op_is_due) {
        struct frs_op_row row;
        frs_own_op(&row, pending);
        add_untimed(process, pending, &row, is_pending, frs_is_timed(pending, &pending->shape));
    }
    for (uint32_t node = 0; pending->nodes && node < pending->nodes->all.count; node++) {
        if (!frs_node_is_due(pending, node))
            continue;
        struct frs_op_row row;
        frs_node_op(&row, pending, node);
        add_untimed(process, pending, &row, is_pending,
                    frs_is_timed(pending, &pending->nodes->all.items[node].shape));
        count++;
    }
    return count;
}

static void expect_nothing(struct frs_pending_op *pending)
{
    pending->op_is_due = false;
    pending->awaited = 0;
    frs_release_nodes(pending->nodes);
    pending->nodes = NULL;
    free(pending->written_nodes);
    pending->written_nodes = NULL;
}

static void write_rest(struct frs_process *process, struct frs_pending_op *pending)
{
    add_due_ops(process, pending, false);
    expect_nothing(pending);
    if (pending->held) {
        pending->held->row.blocking = pending->blocking;
        frs_add_call(process, pending->held, false);
        free(pending->held);
        pending->held = NULL;
    }
}

/* What points to the work with this id, or else the end of its chain. */
static struct frs_pending_op **link_to(struct frs_process *process, uint32_t correlation)
{
    struct frs_pending_op **link =
        &process->pending.by_correlation[correlation % FRS_CORRELATION_BUCKETS];
    while (*link && (*link)->correlation != correlation)
        link = &(*link)->next_in_bucket;
    return link;
}

struct frs_pending_op *frs_find_pending(struct frs_process *process, uint32_t correlation)
{
    return *link_to(process, correlation);
}

/* It takes the place of any other work with that id. */
static void set_correlation(struct frs_process *process, struct frs_pending_op *pending,
                            uint32_t correlation)
{
    struct frs_pending_op **link = link_to(process, correlation);
    pending->correlation = correlation;
    pending->next_in_bucket = *link ? (*link)->next_in_bucket : NULL;
    *link = pending;
}

/* Other work may have taken its place under either key. */
static void unindex(struct frs_process *process, const struct frs_pending_op *pending)
{
    if (pending->token && frs_pointer_at(&process->pending.by_token, pending->token) == pending)
        frs_map_remove(&process->pending.by_token, pending->token);
    struct frs_pending_op **link = link_to(process, pending->correlation);
    if (*link == pending)
        *link = pending->next_in_bucket;
}

static void retire(struct frs_process *process, struct frs_pending_op *pending)
{
    write_rest(process, pending);
    unindex(process, pending);
    frs_release_stream(pending->stream);
    enlist(&process->pending.spare, pending);
}

void frs_file_pending(struct frs_process *process, struct frs_pending_op *pending)
{
    if (pending->is_open || (pending->awaited && pending->list))
        return;
    if (!pending->awaited && !pending->correlation) {
        retire(process, pending);
        return;
    }
    if (!pending->awaited)
        write_rest(process, pending);

    enlist(pending->awaited ? &process->pending.waiting : &process->pending.settled, pending);
    if (process->pending.waiting.count > MOST_WAITING)
        retire(process, process->pending.waiting.oldest);
    else if (process->pending.settled.count > MOST_SETTLED)
        retire(process, process->pending.settled.oldest);
}

static struct frs_pending_op *new_pending(struct frs_process *process,
                                          const struct frs_open_call *open, frs_call_token token)
{
    struct frs_pending_op *pending =
        process->pending.spare.newest ?: frs_allocate(process, sizeof *pending);
    if (!pending)
        return NULL;
    unlist(pending);
    *pending = (struct frs_pending_op){.token = token, .is_open = token != 0};
    pending->call_id = open->call.row.id;
    pending->call_start_ns = open->call.row.start_ns;
    pending->thread_id = open->call.row.thread_id;
    pending->action = open->call.row.action;
    pending->call_flags = open->call.row.flags;
    pending->graph_id = open->call.row.graph_id;
    pending->stream = frs_hold_stream(open->stream);
    pending->context =
        open->stream && open->stream->context ? open->stream->context : open->context;
    pending->blocking = open->call.row.blocking;
    /* Only libfreshet's records name a call by its token. */
    if (token && (open->marks & FRS_MARK_OBSERVED))
        frs_put_pointer(process, &process->pending.by_token, token, pending);
    return pending;
}

static void expect_nodes(struct frs_process *process, struct frs_pending_op *pending,
                         struct frs_graph_nodes *nodes)
{
    pending->written_nodes = frs_allocate(process, nodes->all.count / 8 + 1);
    if (!pending->written_nodes)
        return;
    pending->nodes = nodes;
    nodes->references++;
    pending->op_id = frs_sink_new_ids(process->sink, FRS_TABLE_OPS, (int64_t)nodes->all.count);
    frs_vec_each(node, &nodes->all)
        pending->awaited += node->has_op && frs_is_timed(pending, &node->shape);
}

void frs_expect_pending(struct frs_process *process, struct frs_thread_state *thread,
                        const struct frs_op_part *op)
{
    struct frs_open_call *open = &thread->open;
    struct frs_pending_op *pending = open->pending =
        open->token ? new_pending(process, open, open->token) : NULL;
    if (!pending)
        return;
    pending->is_gpu_only =
        (open->marks & FRS_MARK_CUDA) && !(op && (open->marks & FRS_MARK_OBSERVED));
    const struct frs_known_graph *graph =
        op ? NULL : frs_pointer_at(&process->graphs, open->graph_key);
    if (graph && graph->nodes) {
        expect_nodes(process, pending, graph->nodes);
        return;
    }
    /* A graph whose nodes are unknown is one op, unless records of its nodes come. */
    pending->shape = op ? frs_shape_of_launch(process, thread, op)
                        : (struct frs_op_description){.part.kind = FRS_OP_GRAPH, .name = FRS_NULL};
    pending->op_id = frs_sink_new_id(process->sink, FRS_TABLE_OPS);
    pending->op_is_due = true;
    pending->awaited = frs_is_timed(pending, &pending->shape);
    if (pending->blocking == FRS_NULL) {
        struct frs_op_row row;
        frs_own_op(&row, pending);
        frs_learn_blocking(pending, &row);
        open->call.row.blocking = pending->blocking;
    }
}

void frs_end_call(struct frs_process *process, struct frs_open_call *open)
{
    struct frs_pending_op *pending = open->pending;
    struct frs_call_row *row = &open->call.row;
    if (!pending) {
        frs_add_call(process, &open->call, false);
        return;
    }
    if (row->result != FRS_NULL && row->result != FRS_RESULT_SUCCESS)
        expect_nothing(pending);
    row->blocking = pending->blocking;
    if (pending->awaited && (pending->blocking == FRS_NULL || process->setup.is_flight_recorder))
        pending->held = frs_allocate(process, sizeof *pending->held);
    if (pending->held)
        *pending->held = open->call;
    else
        frs_add_call(process, &open->call, false);
    pending->is_open = false;
    frs_file_pending(process, pending);
}

/* By token, since either may be forgotten first. */
static void set_sibling(struct frs_process *process, struct frs_pending_op *pending,
                        struct frs_pending_op *sibling)
{
    pending->sibling = sibling->token;
    if (sibling->token)
        frs_put_pointer(process, &process->pending.by_token, sibling->token, sibling);
}

/* The stream that a nested call named, if that is not the open call's; else NULL. */
static struct frs_known_stream *other_stream(struct frs_process *process,
                                             struct frs_thread_state *thread,
                                             const struct frs_bind_record *bind)
{
    if (bind->head.type != FRS_RECORD_BIND || !bind->stream)
        return NULL;
    struct frs_known_context *context = frs_find_context(process, FRS_MARK_CUDA, bind->context, -1);
    struct frs_known_stream *stream =
        frs_find_stream(process, thread, FRS_MARK_CUDA, context, bind->stream);
    return stream == thread->open.stream ? NULL : stream;
}

static void move_pending(struct frs_pending_op *pending, struct frs_known_stream *stream)
{
    frs_release_stream(pending->stream);
    pending->stream = frs_hold_stream(stream);
    pending->context = stream->context;
}

void frs_on_bind(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    uint32_t correlation = ((const struct frs_record *)record)->detail;
    struct frs_open_call *open = &thread->open;
    if (!thread->is_in_call || !correlation || !open->token || open->call.row.id == FRS_NULL)
        return;
    if (!open->pending)
        open->pending = new_pending(process, open, open->token);
    struct frs_pending_op *pending = open->pending;
    struct frs_pending_op *former = frs_find_pending(process, correlation);
    if (!pending || (former && former->call_id == pending->call_id))
        return;
    struct frs_known_stream *stream = other_stream(process, thread, record);
    if (pending->correlation || stream) {
        pending = new_pending(process, open, 0);
        if (!pending)
            return;
        if (stream)
            move_pending(pending, stream);
        set_sibling(process, pending, open->pending);
    } else if (former && correlation == thread->last_correlation) {
        /* One call of the CUDA runtime made both. Any other repeat is an id that has wrapped. */
        set_sibling(process, pending, former);
    }
    thread->last_correlation = correlation;
    set_correlation(process, pending, correlation);
    frs_file_pending(process, pending);
}

void frs_show_pending(struct frs_process *process)
{
    size_t shown = 0;
    frs_vec_each(thread, &process->threads) {
        if ((*thread)->is_in_call && (*thread)->open.pending)
            shown += add_due_ops(process, (*thread)->open.pending, true);
    }
    for (const struct frs_pending_op *pending = process->pending.waiting.oldest; pending;
         pending = pending->newer) {
        if (pending->held)
            frs_add_call(process, pending->held, true);
        if (shown < MOST_PENDING_OPS || process->setup.is_flight_recorder)
            shown += add_due_ops(process, pending, true);
    }
}

void frs_survey_pending(const struct frs_process *process, struct frs_unfinished *unfinished)
{
    frs_vec_each(thread, &process->threads) {
        if ((*thread)->is_in_call && (*thread)->open.pending)
            unfinished->pending_ops += (*thread)->open.pending->awaited;
    }
    for (const struct frs_pending_op *pending = process->pending.waiting.oldest; pending;
         pending = pending->newer) {
        unfinished->has_open_rows = true;
        if (frs_pending_has_ended(pending))
            continue;
        unfinished->pending_ops += pending->awaited;
        int64_t enqueued_ns = pending->call_start_ns + process->setup.origin_ns;
        int64_t moved_ns =
            (pending->stream ? pending->stream->progress_ns : process->progress.last_ns) +
            process->setup.origin_ns;
        unfinished->oldest_work_ns = FRS_MIN(unfinished->oldest_work_ns, enqueued_ns);
        unfinished->stuck_since_ns =
            FRS_MIN(unfinished->stuck_since_ns, FRS_MAX(enqueued_ns, moved_ns));
    }
}

void frs_end_pending(struct frs_process *process)
{
    struct frs_pending_list *lists[] = {&process->pending.waiting, &process->pending.settled};
    for (size_t i = 0; i < FRS_COUNT(lists); i++) {
        for (struct frs_pending_op *pending = lists[i]->oldest, *next; pending; pending = next) {
            next = pending->newer;
            retire(process, pending);
        }
    }
    for (struct frs_pending_op *pending = process->pending.spare.oldest, *next; pending;
         pending = next) {
        next = pending->newer;
        free(pending);
    }
    frs_map_free(&process->pending.by_token);
}
