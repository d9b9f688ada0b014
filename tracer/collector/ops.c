#include "tracer/collector/ops.h"
#include "tracer/collector/model.h"

static void set_word(int64_t *field, const struct frs_vocabulary *vocabulary, int64_t number)
{
    if (number >= 0 && number < vocabulary->count)
        *field = number;
}

static void set_unless_zero(int64_t *field, uint64_t value)
{
    if (value)
        *field = (int64_t)value;
}

static void shape_kernel(struct frs_op_row *row, const struct frs_op_part *part)
{
    set_unless_zero(&row->grid_x, part->grid[0]);
    set_unless_zero(&row->grid_y, part->grid[1]);
    set_unless_zero(&row->grid_z, part->grid[2]);
    set_unless_zero(&row->block_x, part->block[0]);
    set_unless_zero(&row->block_y, part->block[1]);
    set_unless_zero(&row->block_z, part->block[2]);
    set_unless_zero(&row->cluster_x, part->cluster[0]);
    set_unless_zero(&row->cluster_y, part->cluster[1]);
    set_unless_zero(&row->cluster_z, part->cluster[2]);
    row->shared_bytes = FRS_MAX(row->shared_bytes, (int64_t)part->shared_bytes);
}

static void shape_transfer(struct frs_op_row *row, const struct frs_op_part *part)
{
    set_unless_zero(&row->bytes, part->bytes);
    set_unless_zero(&row->src_address, part->src_address);
    set_unless_zero(&row->dst_address, part->dst_address);
    set_word(&row->dst_kind, &frs_memory_kinds, part->dst_kind);
    if (part->kind == FRS_OP_MEMSET)
        return;
    set_word(&row->direction, &frs_directions, part->direction);
    set_word(&row->src_kind, &frs_memory_kinds, part->src_kind);
}

static int64_t unless_negative(int64_t value)
{
    return value < 0 ? FRS_NULL : value;
}

static void shape_collective(struct frs_op_row *row, const struct frs_op_origin *origin)
{
    row->collective = origin->collective - 1;
    row->communicator = unless_negative(origin->communicator - 1);
    row->group_size = unless_negative(origin->group_size);
    row->group_rank = unless_negative(origin->group_rank);
    row->peer = unless_negative(origin->peer);
    row->bytes = unless_negative(origin->bytes);
}

void frs_shape_op(struct frs_op_row *row, const struct frs_op_description *shape)
{
    const struct frs_op_part *part = &shape->part;
    /* The driver may carry out a copy with a kernel of its own: it is a copy all the same. */
    if (row->kind != FRS_NULL && row->kind != part->kind)
        return;
    row->kind = part->kind < frs_op_kinds.count ? part->kind : FRS_OP_KERNEL;
    row->flags = FRS_MAX(row->flags, 0) | part->flags;
    /* The first name wins, because it may be the caller's tag. */
    if (row->name == FRS_NULL)
        row->name = shape->name;
    if (part->has_priority)
        row->priority = part->priority;
    set_unless_zero(&row->source_id, part->source_id);
    set_unless_zero(&row->captured_call_id, shape->origin.captured_call_id);
    set_unless_zero(&row->access_set_id, shape->origin.access_set_id);
    if (shape->origin.collective && part->kind == FRS_OP_KERNEL)
        shape_collective(row, &shape->origin);
    if (part->kind == FRS_OP_KERNEL)
        shape_kernel(row, part);
    else if (part->kind != FRS_OP_HOST_FN && part->kind != FRS_OP_GRAPH)
        shape_transfer(row, part);
}

void frs_bare_op(struct frs_op_row *row, const struct frs_pending_op *pending)
{
    *row = frs_null_op;
    row->call_id = pending->call_id;
    row->graph_id = pending->graph_id;
    if (pending->stream) {
        row->stream_id = pending->stream->row.id;
        row->device_id = pending->stream->row.device_id;
    }
    if (row->device_id == FRS_NULL && pending->context && pending->context->device)
        row->device_id = pending->context->device->id;
}

void frs_own_op(struct frs_op_row *row, const struct frs_pending_op *pending)
{
    frs_bare_op(row, pending);
    row->id = pending->op_id;
    frs_shape_op(row, &pending->shape);
}

void frs_node_op(struct frs_op_row *row, const struct frs_pending_op *pending, uint32_t node)
{
    frs_bare_op(row, pending);
    row->id = pending->op_id + node;
    row->graph_node = node;
    frs_shape_op(row, &pending->nodes->all.items[node].shape);
}
