#include "schedule/load/recorded.h"

int frs_take_recorded_times(struct frs_schedule *schedule)
{
    int err = frs_times_create(schedule, &schedule->recorded);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        struct frs_listed_call *call = &schedule->list.calls.items[i];
        frs_times_set_call(schedule, schedule->recorded, i, call->recorded);
        call->gap_ns = call->cost_ns = 0;
    }
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        struct frs_listed_op *op = &schedule->list.ops.items[i];
        frs_times_set(schedule->recorded, schedule->op_nodes[i], op->recorded);
        op->gap_ns = op->duration_ns = 0;
    }
    return err;
}

void frs_time_markers(struct frs_schedule *schedule)
{
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        struct frs_node info = frs_schedule_node(schedule, node);
        if (info.kind != FRS_NODE_MARKER)
            continue;
        struct frs_edge edge;
        int64_t ns = frs_times_of_call(schedule, schedule->recorded, info.call).start_ns;
        frs_last_edge(schedule, schedule->recorded, node, &edge, &ns);
        frs_times_set(schedule->recorded, node, (struct frs_interval){ns, ns});
    }
}

int64_t frs_ready_time(const struct frs_schedule *schedule, uint32_t op)
{
    struct frs_scheduled_op info = frs_schedule_op(schedule, op);
    struct frs_edge edge;
    int64_t ready_ns = FRS_NULL;
    frs_last_edge(schedule, schedule->recorded, info.node, &edge, &ready_ns);
    if (info.call == FRS_NONE)
        return ready_ns;
    return FRS_MAX(ready_ns,
                   frs_times_get(schedule->recorded, schedule->call_nodes[info.call]).end_ns);
}
