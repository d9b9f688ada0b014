#include "schedule/graph/collectives.h"

#include "schedule/graph/times.h"
#include "schema/names.h"

bool frs_op_is_collective(const struct frs_trace *trace, const struct frs_op_row *op)
{
    if (op->kind != FRS_OP_KERNEL)
        return false;
    const char *name = frs_trace_text(trace, op->name);
    return op->collective != FRS_NULL || (name && frs_is_nccl_kernel(name));
}

static int list_collectives(const struct frs_schedule *schedule, struct frs_collectives *out)
{
    struct frs_map counts = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        if (!frs_schedule_op(schedule, i).is_collective)
            continue;
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        const struct frs_process_row *process = frs_trace_row(
            schedule->trace, FRS_TABLE_PROCESSES, frs_process_of_device(schedule, op.device));
        /* A device stands for its rank, since one process may drive several. */
        uint64_t member = frs_hash_mix(frs_hash_mix(0, op.device), op.shape->communicator);
        struct frs_collective found = {.op = i,
                                       .rank = process ? process->rank : FRS_NULL,
                                       .sequence = frs_map_get(&counts, member, 0) + 1,
                                       .communicator = op.shape->communicator,
                                       .wait_ns = FRS_NULL,
                                       .transfer_ns = FRS_NULL,
                                       .joint_ns = FRS_NULL};
        err = frs_map_put(&counts, member, found.sequence);
        err = err ? err : frs_vec_push(&out->list, found);
    }
    frs_map_free(&counts);
    return err;
}

static int compare_groups(const struct frs_collective *a, const struct frs_collective *b)
{
    int order = FRS_COMPARE(a->communicator, b->communicator);
    return order ? order : FRS_COMPARE(a->sequence, b->sequence);
}

static int compare_collectives(const void *left, const void *right)
{
    const struct frs_collective *a = left;
    const struct frs_collective *b = right;
    int order = compare_groups(a, b);
    order = order ? order : FRS_COMPARE(a->rank, b->rank);
    return order ? order : FRS_COMPARE(a->op, b->op);
}

static struct frs_interval time_of(const struct frs_schedule *schedule,
                                   const struct frs_collective *peer)
{
    return frs_times_of_op(schedule, schedule->recorded, peer->op);
}

/* Durations need no common clock, so they say who came last. */
static void split_durations(const struct frs_schedule *schedule, struct frs_collective *peers,
                            size_t count)
{
    struct frs_collective *last = NULL;
    size_t timed = 0;
    int64_t transfer_ns = INT64_MAX;
    int64_t last_start_ns = FRS_NULL;
    for (size_t i = 0; i < count; i++) {
        struct frs_interval time = time_of(schedule, &peers[i]);
        if (time.end_ns == FRS_NULL)
            continue;
        timed++;
        last_start_ns = FRS_MAX(last_start_ns, time.start_ns);
        if (time.end_ns - time.start_ns < transfer_ns) {
            transfer_ns = time.end_ns - time.start_ns;
            last = &peers[i];
        }
    }
    for (size_t i = 0; timed > 1 && i < count; i++) {
        struct frs_interval time = time_of(schedule, &peers[i]);
        if (time.end_ns == FRS_NULL)
            continue;
        peers[i].transfer_ns = transfer_ns;
        peers[i].wait_ns = time.end_ns - time.start_ns - transfer_ns;
        peers[i].is_last = &peers[i] == last;
        if (time.end_ns >= last_start_ns)
            peers[i].joint_ns = time.end_ns - last_start_ns;
    }
}

int frs_match_collectives(const struct frs_schedule *schedule, struct frs_collectives *out)
{
    *out = (struct frs_collectives){0};
    int err = schedule->summary.collectives ? list_collectives(schedule, out) : 0;
    if (err) {
        frs_vec_free(&out->list);
        return err;
    }
    frs_vec_sort(&out->list, compare_collectives);
    struct frs_collective *list = out->list.items;
    for (size_t first = 0, end, group = 0; first < out->list.count; first = end, group++) {
        end = first + 1;
        while (end < out->list.count && compare_groups(&list[first], &list[end]) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            list[i].group = group;
            list[i].peer_count = end - first;
        }
        split_durations(schedule, list + first, end - first);
    }
    return 0;
}
