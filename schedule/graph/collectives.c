#include "schedule/graph/collectives.h"

#include "schedule/communication/match.h"
#include "schema/processes.h"

static int compare_groups(const void *left, const void *right)
{
    const struct frs_channel_op *a = left, *b = right;
    int order = FRS_COMPARE(a->group, b->group);
    order = order ? order : FRS_COMPARE(a->rank, b->rank);
    return order ? order : FRS_COMPARE(a->id, b->id);
}

/* For the order of groups, by their first ops. */
static int compare_firsts(const void *left, const void *right)
{
    const struct frs_channel_op *a = *(const struct frs_channel_op *const *)left;
    const struct frs_channel_op *b = *(const struct frs_channel_op *const *)right;
    int order = FRS_COMPARE(a->communicator, b->communicator);
    order = order ? order : FRS_COMPARE(a->sequence, b->sequence);
    return order ? order : FRS_COMPARE(a->id, b->id);
}

/* Durations need no common clock, so they say who came last. */
static void split_durations(struct frs_collective *peers, size_t count)
{
    struct frs_collective *last = NULL;
    size_t timed = 0;
    int64_t transfer_ns = INT64_MAX;
    int64_t last_start_ns = FRS_NULL;
    for (size_t i = 0; i < count; i++) {
        struct frs_interval time = peers[i].time;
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
        struct frs_interval time = peers[i].time;
        if (time.end_ns == FRS_NULL)
            continue;
        peers[i].transfer_ns = transfer_ns;
        peers[i].wait_ns = time.end_ns - time.start_ns - transfer_ns;
        peers[i].is_last = &peers[i] == last;
        if (time.end_ns >= last_start_ns)
            peers[i].joint_ns = time.end_ns - last_start_ns;
    }
}

/* With a schedule, only the peers in it count. */
static int add_group(const struct frs_schedule *schedule, const struct frs_channel_op *first,
                     const struct frs_channel_op *end, struct frs_collectives *out)
{
    size_t start = out->list.count;
    uint32_t group = start ? out->list.items[start - 1].group + 1 : 0;
    for (const struct frs_channel_op *op = first; op < end && op->group == first->group; op++) {
        struct frs_collective found = {
            .op_id = op->id,
            .op = schedule ? frs_schedule_find_op(schedule, op->id) : FRS_NONE,
            .time = {op->start_ns,
                     op->end_ns == FRS_NULL ? FRS_NULL : FRS_MAX(op->start_ns, op->end_ns)},
            .group_size = op->group_size,
            .process_id = op->process_id,
            .rank = op->rank,
            .sequence = op->sequence,
            .communicator = op->communicator,
            .wait_ns = FRS_NULL,
            .transfer_ns = FRS_NULL,
            .joint_ns = FRS_NULL,
            .group = group,
            .is_guess = op->is_guess};
        if ((!schedule || found.op != FRS_NONE) && frs_vec_push(&out->list, found))
            return -ENOMEM;
    }
    for (size_t i = start; i < out->list.count; i++)
        out->list.items[i].peer_count = out->list.count - start;
    if (out->list.count > start)
        split_durations(out->list.items + start, out->list.count - start);
    return 0;
}

static int match(struct frs_trace *trace, const struct frs_schedule *schedule,
                 struct frs_collectives *out)
{
    *out = (struct frs_collectives){0};
    struct frs_channel_ops ops;
    FRS_VEC(const struct frs_channel_op *) firsts = {0};
    int err = frs_list_channels(trace, &ops);
    err = err ? err : frs_match_channels(trace, &ops);
    frs_vec_sort(&ops.list, compare_groups);
    frs_vec_each(op, &ops.list) {
        if (!err && (op == ops.list.items || op->group != op[-1].group))
            err = frs_vec_push(&firsts, op);
    }
    frs_vec_sort(&firsts, compare_firsts);
    for (size_t i = 0; !err && i < firsts.count; i++)
        err = add_group(schedule, firsts.items[i], ops.list.items + ops.list.count, out);
    frs_vec_free(&firsts);
    frs_vec_free(&ops.list);
    if (err)
        frs_vec_free(&out->list);
    return err;
}

/* The whole trace is matched, since a part of it need not begin at one collective on every rank. */
int frs_match_collectives(const struct frs_schedule *schedule, struct frs_collectives *out)
{
    *out = (struct frs_collectives){0};
    struct frs_trace *trace = schedule->trace;
    return schedule->summary.collectives
               ? match(frs_trace_is_sliced(trace) ? frs_trace_whole(trace) : trace, schedule, out)
               : 0;
}

int frs_match_trace_collectives(struct frs_trace *trace, struct frs_collectives *out)
{
    return match(trace, NULL, out);
}
