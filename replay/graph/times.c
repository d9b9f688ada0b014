/* Keeps the times of a run, and measures it. */
#include "common/sort.h"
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

int frs_times_init(struct frs_times *times, size_t nodes)
{
    times->bases = calloc(nodes / FRS_BLOCK_NODES + 1, sizeof *times->bases);
    times->low = calloc(nodes + 1, sizeof *times->low);
    times->high = calloc(nodes + 1, sizeof *times->high);
    times->length = calloc(nodes + 1, sizeof *times->length);
    return times->bases && times->low && times->high && times->length ? 0 : frs_fail_memory();
}

void frs_times_clear(struct frs_times *times)
{
    free(times->bases);
    free(times->low);
    free(times->high);
    free(times->length);
    frs_vec_free(&times->lengths.long_ns);
}

int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out)
{
    struct frs_times *times = calloc(1, sizeof *times);
    if (!times || frs_times_init(times, schedule->node_count)) {
        frs_times_free(times);
        return frs_fail_memory();
    }
    for (uint32_t node = 0; node < schedule->node_count; node++)
        times->length[node] = FRS_NONE;
    *out = times;
    return 0;
}

void frs_times_free(struct frs_times *times)
{
    if (times)
        frs_times_clear(times);
    free(times);
}

struct frs_node_note frs_times_note(const struct frs_times *times, uint32_t node)
{
    return (struct frs_node_note){times->low[node] - 1, times->length[node]};
}

void frs_times_set_note(struct frs_times *times, uint32_t node, struct frs_node_note note)
{
    times->low[node] = note.first + 1;
    times->length[node] = note.second;
}

static uint64_t distance_of(struct frs_times *times, uint32_t node, int64_t start_ns)
{
    if (start_ns == FRS_NULL)
        return 0;
    uint64_t *base = &times->bases[node / FRS_BLOCK_NODES];
    if (!*base)
        *base = ((uint64_t)start_ns - INT32_MAX) | 1;
    return (uint64_t)((uint64_t)start_ns == *base ? FRS_NULL : start_ns) - *base;
}

int frs_times_set(struct frs_times *times, uint32_t node, struct frs_interval interval)
{
    bool is_timed = interval.start_ns != FRS_NULL && interval.end_ns != FRS_NULL;
    uint64_t distance = distance_of(times, node, interval.start_ns);
    times->low[node] = (uint32_t)distance;
    if (times->high[node] != distance >> 32)
        times->high[node] = distance >> 32;
    return frs_length_pack(&times->lengths,
                           is_timed ? interval.end_ns - interval.start_ns : FRS_NULL,
                           &times->length[node]);
}

struct frs_interval frs_times_get(const struct frs_times *times, uint32_t node)
{
    int64_t length = frs_length_unpack(&times->lengths, times->length[node]);
    int64_t start_ns = frs_times_start(times, node);
    return (struct frs_interval){start_ns, length == FRS_NULL ? FRS_NULL : start_ns + length};
}

struct frs_interval frs_times_of_call(const struct frs_schedule *schedule,
                                      const struct frs_times *times, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    return (struct frs_interval){frs_times_start(times, store->calls[call].node),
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
    return FRS_COMPARE(frs_times_start(meter->times, meter->store->ops[a].node),
                       frs_times_start(meter->times, meter->store->ops[b].node));
}

int frs_ops_by_start(const struct frs_schedule *schedule, const struct frs_times *times,
                     uint32_t device, struct frs_op_list *out)
{
    struct meter meter = {schedule->store, times};
    if (frs_vec_reserve(out, schedule->op_count))
        return -ENOMEM;
    for (uint32_t op = 0; op < schedule->op_count; op++)
        if (times->length[meter.store->ops[op].node] != FRS_NONE &&
            (device == FRS_NONE || shape_of_op(&meter, op)->device == device))
            out->items[out->count++] = op;
    return frs_sort_numbers(out->items, out->count, compare_starts, &meter);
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
    struct frs_op_list ops = {0};
    struct reach *reaches = calloc(schedule->device_count + 1, sizeof *reaches);
    int err = reaches ? frs_ops_by_start(schedule, times, device, &ops) : frs_fail_memory();
    *out = (struct frs_activity){.timed_ops = ops.count};
    for (size_t i = 0; !err && i < out->timed_ops; i++) {
        const struct frs_op_shape *shape = shape_of_op(&meter, ops.items[i]);
        struct frs_interval time = frs_times_get(times, meter.store->ops[ops.items[i]].node);
        if (i == 0)
            out->first_ns = time.start_ns;
        out->span_ns = FRS_MAX(out->span_ns, time.end_ns - out->first_ns);
        out->busy_ns = frs_add_capped(out->busy_ns, time.end_ns - time.start_ns);
        extend(&reaches[frs_device_slot(schedule, shape->device)], time, shape->stream, out);
    }
    frs_vec_free(&ops);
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
            base_ns = FRS_MIN(base_ns, frs_times_start(base, node));
            other_ns = FRS_MIN(other_ns, frs_times_start(other, node));
        }
    }
    struct frs_divergence out = {.first_op = FRS_NONE};
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t node = ops[op].node;
        if (base->length[node] == FRS_NONE || other->length[node] == FRS_NONE)
            continue;
        int64_t late_ns =
            (frs_times_start(other, node) - other_ns) - (frs_times_start(base, node) - base_ns);
        out.compared++;
        out.worst_ns = FRS_MAX(out.worst_ns, llabs(late_ns));
        if (llabs(late_ns) <= tolerance_ns) {
            out.within++;
        } else if (out.first_op == FRS_NONE ||
                   frs_times_start(base, node) < frs_times_start(base, ops[out.first_op].node)) {
            out.first_op = op;
            out.first_ns = late_ns;
        }
    }
    return out;
}
