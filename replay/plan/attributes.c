/* How a kernel's proxy is launched: its priority, cluster, and dependent or cooperative launch. */
#include "replay/plan/planner.h"
#include "replay/plan/ptx.h"

enum {
    /* The first compute capability with clusters and dependent launch. */
    HOPPER_MAJOR = 9,
    LARGEST_CLUSTER = 16,
};

static bool is_hopper_or_later(const struct frs_planner *planner)
{
    return planner->options->target.info.compute_major >= HOPPER_MAJOR;
}

/* Only where the graph lets the op overlap its predecessor, which alone makes that no break. */
static bool is_dependent(const struct frs_schedule *schedule, uint32_t node)
{
    uint32_t edge_count = frs_schedule_node(schedule, node).edge_count;
    bool may_overlap = false;
    for (uint32_t i = 0; i < edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, node, i);
        if (!edge.may_overlap && edge.reason != FRS_REASON_LAUNCH)
            return false;
        may_overlap |= edge.may_overlap;
    }
    return may_overlap;
}

/* A dependent launch starts early only if the kernel before it asks, which only the times show. */
void frs_planner_find_triggers(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    for (uint32_t op = 0; op < schedule->op_count && is_hopper_or_later(planner); op++) {
        uint32_t node = frs_schedule_op(schedule, op).node;
        int64_t start_ns = frs_recorded_op_time(schedule, op).start_ns;
        if (start_ns == FRS_NULL || !is_dependent(schedule, node))
            continue;
        for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, node, i);
            uint32_t from = frs_schedule_node(schedule, edge.from).op;
            if (edge.may_overlap && from != FRS_NONE &&
                start_ns < frs_recorded_op_time(schedule, from).end_ns)
                frs_planner_ok(planner, frs_map_put(&planner->triggers, edge.from, true));
        }
    }
}

static void set_cluster(struct frs_planner *planner, const struct frs_op_row *shape,
                        struct frs_planned_work *work)
{
    const int64_t sizes[] = {shape->cluster_x, shape->cluster_y, shape->cluster_z};
    int64_t blocks = 1;
    for (size_t axis = 0; axis < FRS_COUNT(sizes); axis++)
        blocks *= FRS_MIN(FRS_MAX(sizes[axis], 1), LARGEST_CLUSTER + 1);
    if (!is_hopper_or_later(planner) || blocks > LARGEST_CLUSTER) {
        frs_planner_adapt(planner, "clusters that this GPU cannot launch, made plain blocks");
        return;
    }
    for (size_t axis = 0; axis < FRS_COUNT(sizes); axis++)
        work->cluster[axis] = FRS_MAX(sizes[axis], 1);
    work->form |= FRS_PROXY_CLUSTERED;
}

void frs_planner_attributes(struct frs_planner *planner, const struct frs_scheduled_op *op,
                            struct frs_planned_work *work)
{
    if (op->shape->priority != FRS_NULL) {
        work->launch_flags |= FRS_LAUNCH_PRIORITY;
        work->priority = frs_planner_priority(planner, op->shape->priority);
    }
    if (frs_planner_is_on_cpu(planner))
        return;
    if (frs_has_flag(op->shape->flags, FRS_OP_FLAG_COOPERATIVE))
        work->launch_flags |= FRS_LAUNCH_COOPERATIVE;
    if (op->shape->cluster_x > 0)
        set_cluster(planner, op->shape, work);
    if (frs_map_find(&planner->triggers, op->node))
        work->form |= FRS_PROXY_TRIGGERS;
    if (!is_dependent(planner->schedule, op->node))
        return;
    if (is_hopper_or_later(planner)) {
        work->launch_flags |= FRS_LAUNCH_DEPENDENT;
        work->form |= FRS_PROXY_WAITS;
    } else {
        frs_planner_adapt(planner, "dependent launches, which this GPU lacks, made plain ones");
    }
}
