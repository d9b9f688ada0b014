#include "tracer/collector/correlate.h"
#include "tracer/collector/model.h"
#include "tracer/collector/ops.h"

enum {
    MOST_SIBLINGS = 16
};

/* The row that a record stands for: an awaited op, or else one more of the same call. */
static void take_op(struct frs_op_row *row, struct frs_process *process,
                    struct frs_pending_op *pending, uint32_t node)
{
    if (frs_node_is_due(pending, node)) {
        pending->written_nodes[node / 8] |= 1 << node % 8;
        pending->awaited -= frs_is_timed(pending, &pending->nodes->all.items[node].shape);
        frs_node_op(row, pending, node);
        return;
    }
    frs_bare_op(row, pending);
    row->graph_node = node == FRS_NO_NODE ? FRS_NULL : node;
    if (!pending->op_is_due) {
        row->id = frs_sink_new_id(process->sink, FRS_TABLE_OPS);
        return;
    }
    pending->op_is_due = false;
    pending->awaited = 0;
    row->id = pending->op_id;
    if (pending->shape.part.kind != FRS_OP_GRAPH)
        frs_shape_op(row, &pending->shape);
}

/* `work` may be NULL, and may be gone afterwards. */
static void add_timed(struct frs_process *process, struct frs_pending_op *pending,
                      const struct frs_op_row *row)
{
    frs_sink_add(process->sink, FRS_TABLE_OPS, row);
    if (row->start_ns == FRS_NULL)
        frs_sink_note(process->sink, process->row.id, FRS_NOTE_UNTIMED, 1,
                      "ops whose times were zero, reversed or far off");
    /* What had to be forced out may have ended long ago. */
    bool is_old = process->is_flushing && row->end_ns != FRS_NULL;
    int64_t moved_ns = is_old ? FRS_MIN(row->end_ns, process->now_ns) : process->now_ns;
    bool has_ended = !frs_has_flag(row->flags, FRS_OP_FLAG_UNFINISHED);
    if (has_ended)
        process->progress.last_ns = FRS_MAX(process->progress.last_ns, moved_ns);
    if (!pending)
        return;
    if (row->start_ns != FRS_NULL && row->start_ns < pending->call_start_ns)
        frs_sink_note(process->sink, process->row.id, FRS_NOTE_INFO, 1,
                      "ops that start before their call did: the clocks disagree");
    if (pending->stream && has_ended) {
        pending->stream->progress_ns = FRS_MAX(pending->stream->progress_ns, moved_ns);
        frs_advance(pending->stream, pending->call_id - 1, moved_ns);
    }
    frs_learn_blocking(pending, row);
    frs_file_pending(process, pending);
}

void frs_on_op_ran(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    (void)thread;
    const struct frs_ran_record *ran = record;
    struct frs_pending_op *pending = frs_pointer_at(&process->pending.by_token, ran->token);
    if (!pending || !(pending->op_is_due || frs_node_is_due(pending, ran->head.detail)))
        return;
    bool is_whole_graph = pending->op_is_due && pending->shape.part.kind == FRS_OP_GRAPH;
    struct frs_op_row row;
    take_op(&row, process, pending, ran->head.detail);
    if (is_whole_graph)
        row.kind = FRS_OP_GRAPH;
    frs_take_times(process, ran->start_ns, ran->end_ns, &row.start_ns, &row.end_ns);
    add_timed(process, pending, &row);
}

/* Of the calls with this id: the first to await an op of this kind, else any op, else the last. */
static struct frs_pending_op *find_by_correlation(struct frs_process *process, uint32_t correlation,
                                                  int kind)
{
    struct frs_pending_op *best = frs_find_pending(process, correlation);
    int best_fit = 0;
    struct frs_pending_op *pending = best;
    for (int i = 0; pending && i < MOST_SIBLINGS; i++) {
        int fit = pending->awaited ? 1 + (pending->nodes || pending->shape.part.kind == kind) : 0;
        if (fit && fit >= best_fit) {
            best = pending;
            best_fit = fit;
        }
        pending =
            pending->sibling ? frs_pointer_at(&process->pending.by_token, pending->sibling) : NULL;
    }
    return best;
}

/* Such an op stays pending, as it would have without its record. */
static bool is_premature(const struct frs_pending_op *pending, const struct frs_gpu_op_record *gpu)
{
    return pending && (gpu->op.flags & FRS_OP_FLAG_UNFINISHED) &&
           (frs_node_is_due(pending, (uint32_t)gpu->run.graph_node - 1) ||
            (pending->op_is_due && pending->shape.part.kind != FRS_OP_GRAPH));
}

void frs_on_gpu_op(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_gpu_op_record *gpu = record;
    const struct frs_gpu_run *run = &gpu->run;
    bool is_migration = gpu->op.kind == FRS_OP_MIGRATION;
    struct frs_pending_op *pending =
        is_migration ? NULL : find_by_correlation(process, run->correlation, gpu->op.kind);
    if (!pending && process->setup.has_window && !is_migration)
        return;
    /* A node of a graph may name a stream of the driver's own. */
    struct frs_known_stream *stream = pending ? pending->stream : NULL;
    if (!is_migration && !(stream && run->graph))
        stream = frs_match_stream(process, stream, run);
    if (is_premature(pending, gpu)) {
        pending->is_unfinished = true;
        return;
    }

    struct frs_op_row row;
    if (pending) {
        take_op(&row, process, pending, (uint32_t)run->graph_node - 1);
    } else {
        row = frs_null_op;
        row.id = frs_sink_new_id(process->sink, FRS_TABLE_OPS);
    }
    frs_shape_op(&row, &(struct frs_op_description){.part = gpu->op,
                                                    .name = frs_slot_text(thread, gpu->op.name)});
    const struct frs_device_row *device = frs_find_device(process, true, run->ordinal);
    if (device)
        row.device_id = device->id;
    if (stream)
        row.stream_id = stream->row.id;
    if (row.kind == FRS_OP_KERNEL)
        row.registers = frs_if_set(run->registers);
    frs_map_times(process, pending ? pending->call_start_ns : 0, (uint64_t[]){run->start, run->end},
                  &row.start_ns, &row.end_ns);
    add_timed(process, pending, &row);
}

void frs_on_stall(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    const struct frs_stall_record *stall = record;
    struct frs_stall_row row = frs_null_stall;
    if (stall->is_cuptis) {
        const struct frs_pending_op *pending = frs_find_pending(process, stall->head.detail);
        if (!pending && process->setup.has_window)
            return;
        row.call_id = pending ? pending->call_id : FRS_NULL;
        row.thread_id = pending ? pending->thread_id : FRS_NULL;
        frs_map_times(process, pending ? pending->call_start_ns : 0,
                      (uint64_t[]){stall->start, stall->end}, &row.start_ns, &row.end_ns);
    } else {
        row.call_id = thread->is_in_call ? thread->open.call.row.id : FRS_NULL;
        row.thread_id = frs_thread_id(process, thread);
        frs_take_times(process, stall->start, stall->end, &row.start_ns, &row.end_ns);
    }
    if (row.start_ns == FRS_NULL || !frs_word(&frs_stall_kinds, stall->head.marks))
        return;
    row.id = frs_sink_new_id(process->sink, FRS_TABLE_STALLS);
    row.process_id = process->row.id;
    row.kind = stall->head.marks;
    frs_sink_add(process->sink, FRS_TABLE_STALLS, &row);
}
