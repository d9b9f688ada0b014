/* Keeps the times of a run, and measures it. */
#include "replay/graph/deps.h"
#include "replay/graph/store.h"

int frs_length_pack(struct frs_lengths *lengths, int64_t ns, uint32_t *out)
{
    if (ns < FRS_LONG_LENGTH) {
        *out = ns == FRS_NULL ? FRS_NONE : (uint32_t)FRS_MAX(ns, 0);
        return 0;
    }
    if (lengths->long_ns.count >= FRS_LONG_LENGTH)
        return frs_fail_memory();
    *out = FRS_LONG_LENGTH + lengths->long_ns.count;
    return frs_vec_push(&lengths->long_ns, ns);
}

int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out)
{
    struct frs_times *times = calloc(1, sizeof *times);
    if (!times || !(times->start_ns = malloc((schedule->node_count + 1) * sizeof(int64_t))) ||
        !(times->length = frs_nones(schedule->node_count))) {
        frs_times_free(times);
        return frs_fail_memory();
    }
    for (uint32_t node = 0; node < schedule->node_count; node++)
        times->start_ns[node] = FRS_NULL;
    *out = times;
    return 0;
}

void frs_times_free(struct frs_times *times)
{
    if (!times)
        return;
    free(times->start_ns);
    free(times->length);
    frs_vec_free(&times->lengths.long_ns);
    free(times);
}

int frs_times_set(struct frs_times *times, uint32_t node, struct frs_interval interval)
{
    bool is_timed = interval.start_ns != FRS_NULL && interval.end_ns != FRS_NULL;
    times->start_ns[node] = interval.start_ns;
    return frs_length_pack(&times->lengths,
                           is_timed ? interval.end_ns - interval.start_ns : FRS_NULL,
                           &times->length[node]);
}

struct frs_interval frs_times_get(const struct frs_times *times, uint32_t node)
{
    int64_t length = frs_length_unpack(&times->lengths, times->length[node]);
    int64_t start_ns = times->start_ns[node];
    return (struct frs_interval){start_ns, length == FRS_NULL ? FRS_NULL : start_ns + length};
}

struct frs_interval frs_times_of_call(const struct frs_schedule *schedule,
                                      const struct frs_times *times, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    return (struct frs_interval){times->start_ns[store->calls[call].node],
                                 frs_times_get(times, frs_host_tail(store, call)).end_ns};
}

const struct frs_times *frs_schedule_recorded(const struct frs_schedule *schedule)
{
    return &schedule->store->recorded;
}

bool frs_last_edge(const struct frs_schedule *schedule, const struct frs_times *times,
                   uint32_t node, struct frs_edge *edge, int64_t *ready_ns)
{
    const struct frs_stored_node *stored = &schedule->store->nodes.items[node];
    int64_t last_ns = FRS_NULL;
    for (uint32_t i = 0; i < stored[1].first_edge - stored->first_edge; i++) {
        struct frs_edge candidate = frs_schedule_edge(schedule, node, i);
        struct frs_interval from = frs_times_get(times, candidate.from);
        int64_t ns = candidate.reason == FRS_REASON_LAUNCH ? from.start_ns : from.end_ns;
        if (ns != FRS_NULL && ns >= last_ns) {
            *edge = candidate;
            *ready_ns = last_ns = ns;
        }
    }
    return last_ns != FRS_NULL;
}

struct meter {
    const struct frs_schedule_store *store;
    const struct frs_times *times;
};

static const struct frs_op_shape *shape_of_op(const struct meter *meter, uint32_t op)
{
    return &meter->store->op_shapes.items[meter->store->ops[op].shape];
}

static int compare_starts(const void *left, const void *right, void *context)
{
    const struct meter *meter = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return FRS_COMPARE(meter->times->start_ns[meter->store->ops[a].node],
                       meter->times->start_ns[meter->store->ops[b].node]);
}

/* How far ops that have started reach: on the stream that reaches furthest, and on any other. */
struct reach {
    bool has_begun;
    uint32_t stream;
    int64_t any_ns; /* migrations too, which are on no stream */
    int64_t first_ns, second_ns;
};

static void extend(struct reach *reach, struct frs_interval time, uint32_t stream,
                   struct frs_activity *out)
{
    if (!reach->has_begun)
        *reach = (struct reach){true, stream, time.start_ns, time.start_ns, time.start_ns};
    out->idle_ns += FRS_MAX(time.start_ns - reach->any_ns, 0);
    reach->any_ns = FRS_MAX(reach->any_ns, time.end_ns);
    if (stream == FRS_NONE)
        return;
    if (stream != reach->stream) {
        int64_t shared_ns = FRS_MIN(time.end_ns, reach->first_ns);
        out->overlap_ns += FRS_MAX(shared_ns - FRS_MAX(time.start_ns, reach->second_ns), 0);
        reach->second_ns = FRS_MAX(reach->second_ns, shared_ns);
    }
    if (time.end_ns > reach->first_ns) {
        reach->first_ns = time.end_ns;
        reach->stream = stream;
    }
}

int frs_measure_activity(const struct frs_schedule *schedule, const struct frs_times *times,
                         uint32_t device, struct frs_activity *out)
{
    struct meter meter = {schedule->store, times};
    uint32_t *ops = frs_nones(schedule->op_count);
    struct reach *reaches = calloc(schedule->device_count + 1, sizeof *reaches);
    int err = ops && reaches ? 0 : frs_fail_memory();
    *out = (struct frs_activity){0};
    for (uint32_t op = 0; !err && op < schedule->op_count; op++)
        if (times->length[meter.store->ops[op].node] != FRS_NONE &&
            (device == FRS_NONE || shape_of_op(&meter, op)->device == device))
            ops[out->timed_ops++] = op;
    if (ops)
        qsort_r(ops, out->timed_ops, sizeof *ops, compare_starts, &meter);
    for (size_t i = 0; !err && i < out->timed_ops; i++) {
        const struct frs_op_shape *shape = shape_of_op(&meter, ops[i]);
        struct frs_interval time = frs_times_get(times, meter.store->ops[ops[i]].node);
        if (i == 0)
            out->first_ns = time.start_ns;
        out->span_ns = FRS_MAX(out->span_ns, time.end_ns - out->first_ns);
        out->busy_ns = frs_add_capped(out->busy_ns, time.end_ns - time.start_ns);
        extend(&reaches[frs_device_slot(schedule, shape->device)], time, shape->stream, out);
    }
    free(ops);
    free(reaches);
    return err;
}

struct judge {
    const struct frs_schedule *schedule;
    const struct frs_times *times;
    int64_t slack_ns;
    struct frs_breaks *out;
};

static int judge_dep(const struct frs_dep *dep, void *context)
{
    struct judge *judge = context;
    const struct frs_stored_op *ops = judge->schedule->store->ops;
    struct frs_interval from = frs_times_get(judge->times, ops[dep->from_op].node);
    struct frs_interval to = frs_times_get(judge->times, ops[dep->to_op].node);
    if (from.end_ns == FRS_NULL || to.end_ns == FRS_NULL)
        return 0;
    int64_t early_ns = (dep->may_overlap ? from.start_ns : from.end_ns) - to.start_ns;
    struct frs_breaks *out = judge->out;
    out->checked++;
    if (early_ns > judge->slack_ns && out->broken++ == 0)
        *out = (struct frs_breaks){out->checked, 1,           dep->from_op, dep->to_op,
                                   dep->call,    dep->reason, early_ns};
    return 0;
}

int frs_count_breaks(const struct frs_schedule *schedule, const struct frs_times *times,
                     int64_t slack_ns, struct frs_breaks *out)
{
    struct judge judge = {schedule, times, slack_ns, out};
    *out = (struct frs_breaks){.from_op = FRS_NONE, .to_op = FRS_NONE, .call = FRS_NONE};
    return frs_schedule_deps(schedule, FRS_EDGES_REPLAYED, judge_dep, &judge);
}

struct frs_divergence frs_compare_starts(const struct frs_schedule *schedule,
                                         const struct frs_times *base,
                                         const struct frs_times *other, int64_t tolerance_ns)
{
    const struct frs_stored_op *ops = schedule->store->ops;
    int64_t base_ns = INT64_MAX;
    int64_t other_ns = INT64_MAX;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t node = ops[op].node;
        if (base->length[node] != FRS_NONE && other->length[node] != FRS_NONE) {
            base_ns = FRS_MIN(base_ns, base->start_ns[node]);
            other_ns = FRS_MIN(other_ns, other->start_ns[node]);
        }
    }
    struct frs_divergence out = {.first_op = FRS_NONE};
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t node = ops[op].node;
        if (base->length[node] == FRS_NONE || other->length[node] == FRS_NONE)
            continue;
        int64_t late_ns = (other->start_ns[node] - other_ns) - (base->start_ns[node] - base_ns);
        out.compared++;
        out.worst_ns = FRS_MAX(out.worst_ns, llabs(late_ns));
        if (llabs(late_ns) <= tolerance_ns) {
            out.within++;
        } else if (out.first_op == FRS_NONE ||
                   base->start_ns[node] < base->start_ns[ops[out.first_op].node]) {
            out.first_op = op;
            out.first_ns = late_ns;
        }
    }
    return out;
}
