#include "schedule/simulate/simulator.h"

int frs_simulator_init(struct frs_simulator *simulator, const struct frs_schedule *schedule,
                       const struct frs_model *model, struct frs_simulation *out)
{
    *out = (struct frs_simulation){0};
    *simulator = (struct frs_simulator){
        schedule, model, out, calloc(schedule->node_count + 1, sizeof(uint32_t)),
        .next_waiters = calloc(schedule->node_count + 1, sizeof(uint32_t))};
    return simulator->first_waiters && simulator->next_waiters
               ? frs_times_create(schedule, &out->times)
               : frs_fail_memory();
}

void frs_simulator_free(struct frs_simulator *simulator)
{
    free(simulator->first_waiters);
    free(simulator->next_waiters);
    frs_vec_free(&simulator->woken);
}

bool frs_simulator_defers(struct frs_simulator *simulator, uint32_t node, uint32_t predecessor)
{
    if (frs_times_get(simulator->out->times, predecessor).end_ns != FRS_NULL)
        return false;
    simulator->next_waiters[node] = simulator->first_waiters[predecessor];
    simulator->first_waiters[predecessor] = node;
    return true;
}

int frs_simulator_finish(struct frs_simulator *simulator, uint32_t node, struct frs_interval time)
{
    frs_times_set(simulator->out->times, node, time);
    int err = 0;
    for (uint32_t waiter = simulator->first_waiters[node]; !err && waiter;
         waiter = simulator->next_waiters[waiter])
        err = frs_vec_push(&simulator->woken, waiter);
    return err;
}

int frs_simulator_run_op(struct frs_simulator *simulator, uint32_t op, int64_t start_ns)
{
    struct frs_scheduled_op info = frs_schedule_op(simulator->schedule, op);
    return frs_simulator_finish(
        simulator, info.node,
        (struct frs_interval){start_ns, frs_add_capped(start_ns, info.duration_ns)});
}
