#include "replay/session/measure.h"

#include "common/map.h"
#include "common/sort.h"
#include "common/vec.h"
#include "schedule/graph/measures.h"

static bool is_timed(struct frs_interval interval)
{
    return interval.start_ns != FRS_NULL && interval.end_ns != FRS_NULL;
}

/* How long a node took after being held up by an edge with this reason; else FRS_NULL. */
static int64_t latency_after(const struct frs_schedule *schedule, const struct frs_times *times,
                             uint32_t node, enum frs_reason reason, int64_t until_ns)
{
    struct frs_edge edge;
    int64_t ready_ns;
    bool is_held = frs_last_edge(schedule, times, node, &edge, &ready_ns) && edge.reason == reason;
    return is_held ? until_ns - ready_ns : FRS_NULL;
}

/* What one node has to add to a figure; FRS_NULL if nothing. */
static int64_t sample(const struct frs_schedule *schedule, const struct frs_times *times,
                      uint32_t number, enum frs_figure figure)
{
    static const enum frs_node_kind sampled[] = {[FRS_FIGURE_LAUNCH_CALL] = FRS_NODE_CALL,
                                                 [FRS_FIGURE_LAUNCH_LATENCY] = FRS_NODE_OP,
                                                 [FRS_FIGURE_SYNC_LATENCY] = FRS_NODE_RETURN};
    if (frs_schedule_node(schedule, number).kind != sampled[figure])
        return FRS_NULL;
    struct frs_node node = frs_schedule_node(schedule, number);
    struct frs_interval interval = frs_times_get(times, number);
    if (!is_timed(interval) ||
        (node.call != FRS_NONE && schedule->list.calls.items[node.call].is_outside))
        return FRS_NULL;
    if (figure == FRS_FIGURE_LAUNCH_LATENCY)
        return latency_after(schedule, times, number, FRS_REASON_LAUNCH, interval.start_ns);

    struct frs_scheduled_call call = frs_schedule_call(schedule, node.call);
    if (figure == FRS_FIGURE_LAUNCH_CALL) {
        bool is_launch = call.shape->action == FRS_ACTION_LAUNCH && call.op_count && !call.blocks;
        return is_launch ? interval.end_ns - interval.start_ns : FRS_NULL;
    }
    if (frs_action_kind(call.shape->action) != FRS_CALL_SYNCHRONIZE)
        return FRS_NULL;
    return latency_after(schedule, times, number, FRS_REASON_HOST, interval.end_ns);
}

static int median_sample(const struct frs_schedule *schedule, const struct frs_times *times,
                         enum frs_figure figure, int64_t *median_ns)
{
    FRS_VEC(int64_t) samples = {0};
    int err = 0;
    for (uint32_t node = 0; node < schedule->node_count && !err; node++) {
        int64_t sample_ns = sample(schedule, times, node, figure);
        err = sample_ns == FRS_NULL ? 0 : frs_vec_push(&samples, sample_ns);
    }
    *median_ns = frs_quantile(samples.items, samples.count, 0.5);
    frs_vec_free(&samples);
    return err;
}

static int64_t mean_copy_ns(const struct frs_schedule *schedule, const struct frs_times *times)
{
    double total_ns = 0;
    size_t copies = 0;
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        if (op.shape->kind != FRS_OP_MEMCPY || op.is_outside)
            continue;
        struct frs_interval interval = frs_times_of_op(schedule, times, number);
        if (is_timed(interval)) {
            total_ns += (double)(interval.end_ns - interval.start_ns);
            copies++;
        }
    }
    return copies ? (int64_t)(total_ns / (double)copies) : FRS_NULL;
}

int frs_measure_figures(const struct frs_schedule *schedule, const struct frs_times *times,
                        int64_t figures_ns[FRS_FIGURE_COUNT])
{
    struct frs_activity activity;
    int err = frs_measure_activity(schedule, times, &activity);
    if (err)
        return err;
    figures_ns[FRS_FIGURE_SPAN] = activity.span_ns;
    figures_ns[FRS_FIGURE_OVERLAP] = activity.overlap_ns;
    figures_ns[FRS_FIGURE_COPY_TIME] = mean_copy_ns(schedule, times);
    for (int figure = FRS_FIGURE_LAUNCH_CALL; figure <= FRS_FIGURE_SYNC_LATENCY && !err; figure++)
        err = median_sample(schedule, times, figure, &figures_ns[figure]);
    return err;
}

struct join {
    const struct frs_schedule *schedule;
    struct frs_times *times;
};

/* Several rows can stand for one: the pieces of a large copy, or a launch and its waits. */
static void widen(struct frs_times *times, uint32_t node, struct frs_interval interval)
{
    struct frs_interval known = frs_times_get(times, node);
    if (!is_timed(interval))
        return;
    if (is_timed(known)) {
        interval.start_ns = FRS_MIN(interval.start_ns, known.start_ns);
        interval.end_ns = FRS_MAX(interval.end_ns, known.end_ns);
    }
    frs_times_set(times, node, interval);
}

static int join_op(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    const struct join *join = context;
    uint32_t source = frs_schedule_find_op(join->schedule, op->source_id);
    if (source != FRS_NONE)
        widen(join->times, frs_schedule_op(join->schedule, source).node,
              (struct frs_interval){op->start_ns, op->end_ns});
    return 0;
}

static int join_call(const void *row, void *context)
{
    const struct frs_call_row *call = row;
    const struct join *join = context;
    uint32_t number = frs_schedule_find_call(join->schedule, call->source_id);
    if (number == FRS_NONE)
        return 0;
    struct frs_scheduled_call source = frs_schedule_call(join->schedule, number);
    int64_t entered_ns = source.has_return ? call->start_ns : call->end_ns;
    widen(join->times, source.node, (struct frs_interval){call->start_ns, entered_ns});
    if (source.has_return)
        widen(join->times, source.last_node, (struct frs_interval){call->end_ns, call->end_ns});
    return 0;
}

/* Nothing measures a marker: it is where the last thing before it ended. */
static void place_markers(const struct frs_schedule *schedule, struct frs_times *times)
{
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        struct frs_edge edge;
        int64_t ready_ns;
        if (frs_schedule_node(schedule, node).kind == FRS_NODE_MARKER &&
            frs_last_edge(schedule, times, node, &edge, &ready_ns))
            frs_times_set(times, node, (struct frs_interval){ready_ns, ready_ns});
    }
}

int frs_measure_replay(const struct frs_schedule *schedule, struct frs_trace *replay,
                       struct frs_times **out)
{
    struct join join = {.schedule = schedule};
    int err = frs_times_create(schedule, &join.times);
    if (!err)
        err = frs_trace_scan(replay, FRS_TABLE_OPS, join_op, &join);
    if (!err)
        err = frs_trace_scan(replay, FRS_TABLE_CALLS, join_call, &join);
    if (!err) {
        place_markers(schedule, join.times);
        frs_forget_untimed(schedule, join.times);
    }
    if (err)
        frs_times_free(join.times);
    *out = err ? NULL : join.times;
    return err;
}

void frs_forget_untimed(const struct frs_schedule *schedule, struct frs_times *times)
{
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        if (op.is_untimed)
            frs_times_set(times, op.node, (struct frs_interval){FRS_NULL, FRS_NULL});
    }
}

size_t frs_count_missing(const struct frs_schedule *schedule, const struct frs_times *times)
{
    size_t missing = 0;
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        missing +=
            !op.is_untimed && op.stream != FRS_NONE && !is_timed(frs_times_get(times, op.node));
    }
    return missing;
}

int64_t frs_fingerprint(const struct frs_schedule *schedule)
{
    uint64_t hash = 0;
    schedule = schedule->original;
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        struct frs_interval interval = frs_times_get(frs_schedule_recorded(schedule), op.node);
        if (!op.is_outside)
            hash += frs_hash_mix(frs_hash_mix(op.id, interval.start_ns), interval.end_ns);
    }
    return (int64_t)(hash >> 1);
}
