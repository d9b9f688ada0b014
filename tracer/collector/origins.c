#include <inttypes.h>
#include <stdio.h>

#include "tracer/collector/model.h"

enum {
    MOST_CAPTURED_NODES = 1 << 22
};

static int32_t text_plus_one(struct frs_process *process, const char *text)
{
    int64_t number = frs_sink_text(process->sink, text);
    return number == FRS_NULL ? 0 : (int32_t)number + 1;
}

/* Workers that a program spawns itself have no launcher to give them a rank. */
static void infer_rank(struct frs_process *process, const struct frs_collective_metadata *metadata)
{
    bool is_given = process->row.rank != FRS_NULL && !process->ranked_among;
    if (is_given || metadata->group_rank < 0 ||
        metadata->group_size <= FRS_MAX(process->ranked_among, 1))
        return;
    process->ranked_among = metadata->group_size;
    process->row.rank = metadata->group_rank;
    frs_sink_add(process->sink, FRS_TABLE_PROCESSES, &process->row);
}

void frs_on_collective(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    const struct frs_collective_record *told = record;
    const struct frs_collective_metadata *metadata = &told->metadata;
    thread->collective = (struct frs_op_origin){0};
    if ((size_t)told->head.words * 8 <= sizeof *told)
        return;
    infer_rank(process, metadata);
    char hash[24];
    snprintf(hash, sizeof hash, "0x%016" PRIx64, metadata->communicator);
    thread->collective = (struct frs_op_origin){
        .collective = text_plus_one(process, (const char *)(told + 1)),
        .communicator = text_plus_one(process, metadata->communicator ? hash : NULL),
        .group_size = metadata->group_size,
        .group_rank = metadata->group_rank,
        .peer = metadata->peer,
        .bytes = metadata->bytes,
    };
}

void frs_on_node_gone(struct frs_process *process, struct frs_thread_state *thread,
                      const void *record)
{
    (void)thread;
    uint64_t id = ((const struct frs_pair_record *)record)->first;
    free(frs_pointer_at(&process->captured_nodes, id));
    frs_map_remove(&process->captured_nodes, id);
}

void frs_on_node_made(struct frs_process *process, struct frs_thread_state *thread,
                      const void *record)
{
    uint64_t id = ((const struct frs_pair_record *)record)->first;
    frs_on_node_gone(process, thread, record);
    if (!id || process->captured_nodes.count >= MOST_CAPTURED_NODES)
        return;
    struct frs_op_origin *origin = frs_allocate(process, sizeof *origin);
    if (!origin || !frs_put_pointer(process, &process->captured_nodes, id, origin)) {
        free(origin);
        return;
    }
    *origin = thread->collective;
    const struct frs_call_row *call = &thread->open.call.row;
    if (thread->is_in_call && call->id != FRS_NULL && (call->flags & FRS_CALL_FLAG_CAPTURED))
        origin->captured_call_id = call->id;
    if (thread->is_in_call)
        origin->access_set_id = thread->open.access_set_id;
}

static struct frs_op_description shape_of(struct frs_process *process,
                                          const struct frs_thread_state *thread,
                                          const struct frs_op_part *op,
                                          const struct frs_op_origin *origin)
{
    if (op->name < FRS_TEXT_SLOTS && thread->names_nccl_kernel[op->name] && !origin->communicator)
        frs_sink_note(process->sink, process->row.id, FRS_NOTE_UNKNOWN, 1,
                      "NCCL kernels whose groups are unknown, since NCCL named no communicator");
    return (struct frs_op_description){*op, frs_slot_text(thread, op->name), *origin};
}

struct frs_op_description frs_shape_of_launch(struct frs_process *process,
                                              const struct frs_thread_state *thread,
                                              const struct frs_op_part *op)
{
    return shape_of(process, thread, op, &thread->collective);
}

struct frs_op_description frs_shape_of_node(struct frs_process *process,
                                            const struct frs_thread_state *thread,
                                            const struct frs_node_record *node)
{
    static const struct frs_op_origin unknown;
    const struct frs_op_origin *origin = frs_pointer_at(&process->captured_nodes, node->source);
    struct frs_op_description shape =
        shape_of(process, thread, &node->op, origin ? origin : &unknown);
    if (thread->accesses.node_set_id)
        shape.origin.access_set_id = thread->accesses.node_set_id;
    /* An update may have given it other pointers. */
    if (thread->is_in_call && thread->open.call.row.action == FRS_ACTION_GRAPH_UPDATE)
        shape.origin.access_set_id = 0;
    return shape;
}

void frs_free_origins(struct frs_process *process)
{
    frs_map_each(entry, &process->captured_nodes)
        free((void *)entry->value);
    frs_map_free(&process->captured_nodes);
}
