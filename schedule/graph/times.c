#include "schedule/graph/times.h"

int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out)
{
    struct frs_times *times = malloc(sizeof *times + schedule->node_count * sizeof *times->nodes);
    if (!times)
        return frs_fail_memory();
    for (times->count = 0; times->count < schedule->node_count; times->count++)
        times->nodes[times->count] = (struct frs_interval){FRS_NULL, FRS_NULL};
    *out = times;
    return 0;
}

void frs_times_free(struct frs_times *times)
{
    free(times);
}

void frs_times_set_call(const struct frs_schedule *schedule, struct frs_times *times, uint32_t call,
                        struct frs_interval time)
{
    frs_times_set(times, schedule->call_nodes[call],
                  (struct frs_interval){time.start_ns, time.start_ns});
    frs_times_set(times, frs_return_node(schedule, call), time);
}

int frs_times_map(const struct frs_schedule *from, const struct frs_times *times,
                  const struct frs_schedule *to, struct frs_times **out)
{
    int err = frs_times_create(to, out);
    for (uint32_t call = 0; !err && call < to->call_count; call++) {
        uint32_t same = frs_schedule_find_call(from, frs_schedule_call(to, call).id);
        if (same != FRS_NONE)
            frs_times_set_call(to, *out, call, frs_times_of_call(from, times, same));
    }
    for (uint32_t op = 0; !err && op < to->op_count; op++) {
        uint32_t same = frs_schedule_find_op(from, frs_schedule_op(to, op).id);
        if (same != FRS_NONE)
            frs_times_set(*out, to->op_nodes[op], frs_times_of_op(from, times, same));
    }
    return err;
}

struct frs_interval frs_recorded_op_time(const struct frs_schedule *schedule, uint32_t op)
{
    const struct frs_schedule *original = schedule->original;
    return frs_times_of_op(original, original->recorded,
                           frs_schedule_find_op(original, frs_schedule_op(schedule, op).id));
}
