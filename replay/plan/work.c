/* What stands for an op: a real copy or memset, a host function, or a timed proxy. */
#include <inttypes.h>
#include <math.h>

#include "replay/plan/planner.h"
#include "replay/plan/ptx.h"

enum {
    /* Below this a copy's time is latency, which more or fewer bytes would not change. */
    SCALABLE_BYTES = 1 << 20,
    CPU_COPY_BYTES = 256,
    MOST_BLOCKS = 1 << 30,
};

static double volume(int64_t x, int64_t y, int64_t z)
{
    return (double)FRS_MAX(x, 1) * (double)FRS_MAX(y, 1) * (double)FRS_MAX(z, 1);
}

/* On a card with more or fewer SMs, a kernel takes the same share of them. */
static void set_footprint(struct frs_planner *planner, const struct frs_scheduled_op *op,
                          int64_t solo_ns, struct frs_planned_work *work)
{
    const struct frs_op_row *shape = op->shape;
    const struct frs_device_info *info = &planner->options->target.info;
    if (shape->grid_x == FRS_NULL || shape->block_x == FRS_NULL) {
        frs_planner_adapt(planner, "kernels of unknown shape, given the thin proxy");
        return;
    }
    double blocks = volume(shape->grid_x, shape->grid_y, shape->grid_z);
    int64_t sms = op->device == FRS_NONE ? 0 : planner->schedule->devices[op->device].sm_count;
    if (sms > 0 && sms != info->sm_count) {
        blocks = fmax(round(blocks * info->sm_count / (double)sms), 1);
        frs_planner_adapt(planner, "grids scaled to this GPU's number of SMs");
    }
    double threads = volume(shape->block_x, shape->block_y, shape->block_z);
    if (threads > info->threads_per_block || shape->shared_bytes > info->shared_bytes_per_block)
        frs_planner_adapt(planner, "blocks cut to this GPU's limits on threads and shared memory");
    work->variant = frs_proxy_variant(shape->registers);
    work->duration_ns = FRS_MIN(work->duration_ns, solo_ns);
    work->blocks = fmin(blocks, MOST_BLOCKS);
    work->threads = fmin(threads, info->threads_per_block);
    work->shared_bytes = FRS_MIN(FRS_MAX(shape->shared_bytes, 0), info->shared_bytes_per_block);
}

static enum frs_buffer_kind buffer_for(int64_t memory_kind, bool is_host, bool may_be_pageable)
{
    if (memory_kind == FRS_MEMORY_KIND_PAGEABLE && may_be_pageable)
        return FRS_BUFFER_PAGEABLE;
    return is_host ? FRS_BUFFER_PINNED : FRS_BUFFER_DEVICE;
}

/* Why a real copy or memset cannot stand for this one; NULL if it can. */
static const char *obstacle(const struct frs_planner *planner, const struct frs_scheduled_op *op)
{
    const struct frs_op_row *shape = op->shape;
    bool is_copy = shape->kind == FRS_OP_MEMCPY;
    if (shape->bytes <= 0 || (is_copy && !frs_word(&frs_directions, shape->direction)))
        return "copies and memsets of unknown size or direction, given a timed proxy";
    /* The trace does not name a peer, and CUPTI does not time a copy within the host. */
    if (is_copy &&
        (shape->direction == FRS_DIRECTION_PTOP || shape->direction == FRS_DIRECTION_HTOH))
        return "copies between peers or host buffers, given a timed proxy";
    if (frs_planner_is_on_cpu(planner))
        return NULL;
    if (planner->options->times_copies)
        return "copies and memsets, given a timed proxy by --copies";
    double bytes = (double)shape->bytes * frs_op_factor(planner->schedule, *op);
    int64_t buffer_bytes = planner->plan->settings.buffer_bytes;
    if (frs_op_factor(planner->schedule, *op) != 1 &&
        (shape->bytes < SCALABLE_BYTES || bytes < SCALABLE_BYTES || bytes > (double)buffer_bytes))
        return "scaled copies and memsets, given a timed proxy";
    if (bytes > (double)buffer_bytes * FRS_PLAN_MAX_PIECES)
        return "copies and memsets too large for the buffers, given a timed proxy";
    return NULL;
}

/* A copy that must not block, by a what-if or in a graph, goes through pinned memory. */
static void set_transfer(struct frs_planner *planner, const struct frs_scheduled_op *op,
                         bool may_block, struct frs_planned_work *work)
{
    const struct frs_op_row *shape = op->shape;
    const char *reason = obstacle(planner, op);
    if (reason) {
        frs_planner_adapt(planner, reason);
        return;
    }
    if (frs_planner_is_on_cpu(planner)) {
        work->bytes = FRS_MIN(shape->bytes, CPU_COPY_BYTES);
        frs_planner_adapt(planner, "copies and memsets that last as recorded, and move few bytes");
    } else {
        work->bytes = llround((double)shape->bytes * frs_op_factor(planner->schedule, *op));
        work->duration_ns = 0;
    }
    if (work->bytes > planner->plan->settings.buffer_bytes)
        frs_planner_adapt(planner, "copies and memsets larger than the buffers, made in pieces");
    if (shape->src_kind == FRS_MEMORY_KIND_MANAGED || shape->dst_kind == FRS_MEMORY_KIND_MANAGED)
        frs_planner_adapt(planner, "copies and memsets of managed memory, given ordinary memory");
    if (shape->kind == FRS_OP_MEMSET) {
        work->kind = FRS_PLANNED_SET;
        work->to = buffer_for(shape->dst_kind, shape->dst_kind == FRS_MEMORY_KIND_PINNED, false);
        return;
    }
    bool from_host = shape->direction == FRS_DIRECTION_HTOD;
    bool to_host = shape->direction == FRS_DIRECTION_DTOH;
    bool was_unblocked = op->call == FRS_NONE || frs_planner_is_graph(planner, op->call) ||
                         frs_schedule_call(planner->schedule, op->call).shape->blocking == 1;
    work->kind = FRS_PLANNED_COPY;
    work->from = buffer_for(shape->src_kind, from_host, from_host && (may_block || !was_unblocked));
    work->to = buffer_for(shape->dst_kind, to_host, to_host && may_block);
}

/* Nothing times a host node of a CUDA graph, so one that has to be judged becomes a kernel. */
static void set_host_function(struct frs_planner *planner, const struct frs_scheduled_op *op,
                              struct frs_planned_work *work)
{
    if (frs_planner_is_on_cpu(planner) || op->is_untimed ||
        !frs_planner_is_graph(planner, op->call))
        work->kind = FRS_PLANNED_HOST_FN;
    else
        frs_planner_adapt(planner, "host functions in graphs, given a timed proxy");
}

static struct frs_planned_work thin_proxy(const struct frs_planner *planner,
                                          const struct frs_scheduled_op *op, int64_t duration_ns)
{
    uint32_t device = planner->plan->streams.items[planner->plan_streams[op->node]].device;
    return (struct frs_planned_work){
        .duration_ns = duration_ns, .blocks = 1, .threads = 1, .device = device};
}

static uint32_t add_work(struct frs_planner *planner, int64_t op_id, struct frs_planned_work work)
{
    if (work.duration_ns > FRS_PLAN_MAX_OP_NS && !planner->err)
        planner->err = frs_fail(-E2BIG,
                                "op %" PRId64 " takes more than %" PRId64 " s, the limit of a "
                                "proxy; shorten it with --scale, or use --device sim",
                                op_id, FRS_PLAN_MAX_OP_NS / FRS_NS_PER_S);
    if (!frs_planner_ok(planner, frs_vec_push(&planner->plan->works, work)))
        return FRS_NONE;
    return planner->plan->works.count - 1;
}

uint32_t frs_planner_work(struct frs_planner *planner, uint32_t number, bool may_block)
{
    struct frs_scheduled_op op = frs_schedule_op(planner->schedule, number);
    struct frs_planned_work work =
        thin_proxy(planner, &op, frs_schedule_node(planner->schedule, op.node).cost_ns);
    work.op_id = op.id;
    if (op.shape->kind == FRS_OP_HOST_FN) {
        set_host_function(planner, &op, &work);
    } else if (op.shape->kind == FRS_OP_MEMCPY || op.shape->kind == FRS_OP_MEMSET) {
        set_transfer(planner, &op, may_block, &work);
    } else {
        frs_planner_attributes(planner, &op, &work);
        if (planner->options->solo_ns)
            set_footprint(planner, &op, planner->options->solo_ns[number], &work);
    }
    return add_work(planner, op.id, work);
}

uint32_t frs_planner_filler(struct frs_planner *planner, uint32_t number)
{
    struct frs_scheduled_op op = frs_schedule_op(planner->schedule, number);
    struct frs_node node = frs_schedule_node(planner->schedule, op.node);
    const int64_t *staging_ns = planner->options->staging_ns;
    /* The gap of an op that waits for nothing is spent on the host. */
    int64_t duration_ns =
        (node.edge_count ? node.gap_ns : 0) + (staging_ns ? staging_ns[number] : 0);
    return duration_ns ? add_work(planner, op.id, thin_proxy(planner, &op, duration_ns)) : FRS_NONE;
}
