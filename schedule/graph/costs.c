/*
 * Turns recorded times into what a replay may see: each call's own cost, the host's gaps and the
 * ops' durations, with all waiting taken out.
 */
#include <string.h>

#include "schedule/graph/build.h"
#include "schedule/graph/sample.h"

enum {
    DEFAULT_QUEUE_DEPTH = 1024,
    /* A launch waited for room if this many were pending, and it took several times the usual. */
    MIN_QUEUE_DEPTH = 512,
    SLOW_LAUNCH_FACTOR = 4,
    /* A longer pause before an op is no latency. */
    PAUSE_NS = 30000,
};

int frs_schedule_time_markers(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    int err = 0;
    for (uint32_t node = 0; !err && node < schedule->node_count; node++) {
        if (frs_nodes_kind(&store->nodes, node) != FRS_NODE_MARKER)
            continue;
        struct frs_edge edge;
        int64_t ns;
        if (!frs_last_edge(schedule, &store->recorded, node, &edge, &ns))
            ns = frs_times_start(&store->recorded,
                                 store->calls[frs_nodes_item(&store->nodes, node)].node);
        err = frs_times_set(&store->recorded, node, (struct frs_interval){ns, ns});
    }
    return err;
}

int64_t frs_ready_time(const struct frs_schedule *schedule, uint32_t node, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    struct frs_edge edge;
    int64_t ready_ns = FRS_NULL;
    frs_last_edge(schedule, &store->recorded, node, &edge, &ready_ns);
    if (call == FRS_NONE)
        return ready_ns;
    return FRS_MAX(ready_ns, frs_times_get(&store->recorded, store->calls[call].node).end_ns);
}

struct stream_state {
    /* Of its launches. Those from `oldest` on were pending at the last one. */
    FRS_VEC(int64_t) ends;
    size_t oldest;
    int64_t true_end_ns; /* of its last op, corrected for skew */
};

struct device_state {
    int64_t skew_ns; /* by which its clock is known to lag, as of its latest op */
    int64_t most_pending;
    bool was_full;
    bool has_begun;
};

struct coster {
    struct frs_schedule *schedule;
    struct frs_schedule_store *store;
    struct stream_state *streams;
    struct device_state *devices;
    uint32_t *last_calls; /* by thread, leaving out idle polls */
};

static struct frs_interval recorded(const struct coster *coster, uint32_t node)
{
    return frs_times_unpack(&coster->store->recorded, node);
}

static int set_cost(struct coster *coster, uint32_t node, int64_t ns)
{
    return frs_length_pack(&coster->store->lengths, FRS_MAX(ns, 0),
                           &coster->store->nodes.items[node].cost);
}

static int64_t call_end(const struct coster *coster, uint32_t call)
{
    struct frs_interval time = frs_times_of_call(coster->schedule, &coster->store->recorded, call);
    return FRS_MAX(time.start_ns, time.end_ns);
}

/* An op cannot have started before its call, so where it seems to, its clock is behind. */
static void track_skew(struct coster *coster, const struct frs_scheduled_op *op,
                       struct frs_interval time, bool may_overlap)
{
    struct frs_schedule_summary *summary = &coster->store->summary;
    int64_t skew_ns = 0;
    if (op->call != FRS_NONE)
        skew_ns = recorded(coster, coster->store->calls[op->call].node).start_ns - time.start_ns;
    summary->early_ops += skew_ns > 0;
    summary->skew_ns = FRS_MAX(summary->skew_ns, skew_ns);
    if (op->stream == FRS_NONE)
        return;
    struct stream_state *stream = &coster->streams[op->stream];
    struct device_state *device = &coster->devices[frs_device_slot(coster->schedule, op->device)];
    if (stream->true_end_ns != FRS_NULL && !may_overlap)
        skew_ns = FRS_MAX(skew_ns, FRS_MIN(device->skew_ns, stream->true_end_ns - time.start_ns));
    device->skew_ns = FRS_MAX(skew_ns, 0);
    stream->true_end_ns = time.end_ns + device->skew_ns;
}

static int set_op_gap(struct frs_schedule_store *store, uint32_t op, int64_t gap_ns)
{
    store->ops[op].has_gap = true;
    return frs_map_put(&store->op_gaps, op, gap_ns);
}

/*
 * Where the trace is known to lack work, a pause before an op stands for that work: in a graph
 * launch whose nodes it does not list, among ops launched before it began, and before a device's
 * first op if the trace may have begun while it was busy.
 */
static int find_unseen_work(struct coster *coster, uint32_t index,
                            const struct frs_scheduled_op *op, int64_t start_ns)
{
    struct frs_schedule_store *store = coster->store;
    struct device_state *device = &coster->devices[frs_device_slot(coster->schedule, op->device)];
    const struct frs_trace *trace = coster->schedule->trace;
    bool is_first = !device->has_begun &&
                    (!frs_trace_is_own(trace) || frs_trace_meta_int(trace, "windowed") == 1);
    device->has_begun = true;
    if (!frs_nodes_edge_count(&store->nodes, op->node))
        return set_op_gap(store, index, start_ns - store->origin_ns);
    bool is_initial = !coster->schedule->call_count || op->node < store->calls[0].node;
    bool is_in_bare_graph =
        store->ops[index].is_in_graph && op->shape->kind != FRS_OP_GRAPH &&
        !frs_graph_has_edges(&store->topology, frs_call_shape(store, op->call)->row, op->shape);
    if (!is_first && !is_initial && !is_in_bare_graph)
        return 0;
    int64_t ready_ns = frs_ready_time(coster->schedule, op->node, op->call);
    if (ready_ns == FRS_NULL || start_ns - ready_ns <= PAUSE_NS)
        return 0;
    store->summary.unseen_ns = frs_add_capped(store->summary.unseen_ns, start_ns - ready_ns);
    return set_op_gap(store, index, start_ns - ready_ns);
}

static int cost_op(struct coster *coster, uint32_t index)
{
    struct frs_schedule_store *store = coster->store;
    struct frs_scheduled_op op = frs_schedule_op(coster->schedule, index);
    store->summary.collectives += frs_op_shape(store, index)->is_collective;
    store->summary.untimed_ops += op.is_untimed;
    if (op.is_untimed)
        return 0;
    struct frs_interval time = recorded(coster, op.node);
    uint32_t edge_count = frs_nodes_edge_count(&store->nodes, op.node);
    int64_t from_ns = time.start_ns;
    for (uint32_t i = 0; i < edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(coster->schedule, op.node, i);
        if (edge.may_overlap)
            from_ns = FRS_MAX(from_ns, recorded(coster, edge.from).end_ns);
    }
    track_skew(coster, &op, time, from_ns > time.start_ns);
    int err = find_unseen_work(coster, index, &op, time.start_ns);
    return err ? err : set_cost(coster, op.node, time.end_ns - from_ns);
}

/* Returns 1 if the launch had to wait for room in its stream's queue. */
static int met_full_queue(struct coster *coster, const struct frs_scheduled_call *call,
                          struct frs_interval time)
{
    struct stream_state *stream = &coster->streams[call->stream];
    struct device_state *device = &coster->devices[frs_device_slot(coster->schedule, call->device)];

    while (stream->oldest < stream->ends.count && stream->ends.items[stream->oldest] <= time.end_ns)
        stream->oldest++;
    size_t pending = stream->ends.count - stream->oldest;
    if (stream->oldest > pending) {
        memcpy(stream->ends.items, stream->ends.items + stream->oldest, pending * sizeof(int64_t));
        stream->ends.count = pending;
        stream->oldest = 0;
    }
    uint32_t last_op = coster->store->ops[call->first_op + call->op_count - 1].node;
    if (frs_vec_push(&stream->ends, recorded(coster, last_op).end_ns))
        return -ENOMEM;
    device->most_pending = FRS_MAX(device->most_pending, (int64_t)pending + 1);
    if (pending < MIN_QUEUE_DEPTH ||
        time.end_ns - time.start_ns <= SLOW_LAUNCH_FACTOR * coster->store->typical_launch_ns)
        return 0;
    device->was_full = true;
    return 1;
}

/* A call nested in the one before, as a driver call is in a runtime call, cuts that one short. */
static int cut_short(struct coster *coster, uint32_t index, int64_t excess_ns)
{
    const struct frs_schedule_store *store = coster->store;
    uint32_t node = frs_host_tail(store, index);
    int64_t cost_ns = frs_length_unpack(&store->lengths, store->nodes.items[node].cost);
    return set_cost(coster, node, cost_ns - excess_ns);
}

static int cost_gap(struct coster *coster, uint32_t index, const struct frs_scheduled_call *call)
{
    struct frs_schedule_store *store = coster->store;
    uint32_t previous = coster->last_calls[call->thread];
    int64_t start_ns = recorded(coster, call->node).start_ns;
    int64_t from_ns = previous == FRS_NONE ? store->origin_ns : call_end(coster, previous);
    int err = from_ns > start_ns ? cut_short(coster, previous, from_ns - start_ns) : 0;
    if (call->handover != FRS_NONE)
        from_ns = FRS_MAX(from_ns, call_end(coster, call->handover));
    int64_t gap_ns = store->calls[index].ends_polls ? 0 : start_ns - from_ns;
    uint32_t gap = 0;
    err = err ? err : frs_length_pack(&store->lengths, gap_ns, &gap);
    store->calls[index].gap = gap;
    return err;
}

/* A run of polls counts as one call, from the end of the first. */
static int cost_return(struct coster *coster, uint32_t index, const struct frs_scheduled_call *call)
{
    struct frs_schedule *schedule = coster->schedule;
    struct frs_interval time = frs_times_of_call(schedule, &coster->store->recorded, index);
    int64_t over_ns = coster->store->calls[index].ends_polls
                          ? call_end(coster, coster->last_calls[call->thread])
                          : time.start_ns;
    for (uint32_t i = 0; i < frs_schedule_node(schedule, call->last_node).edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, call->last_node, i);
        int64_t end_ns = recorded(coster, edge.from).end_ns;
        if (edge.reason != FRS_REASON_HOST || !edge.is_replayed || end_ns == FRS_NULL)
            continue;
        struct frs_node from = frs_schedule_node(schedule, edge.from);
        uint32_t device =
            from.stream == FRS_NONE ? call->device : coster->store->stream_devices[from.stream];
        over_ns =
            FRS_MAX(over_ns, end_ns + coster->devices[frs_device_slot(schedule, device)].skew_ns);
    }
    over_ns = FRS_MIN(over_ns, time.end_ns);
    struct frs_interval rest = {FRS_MAX(over_ns, time.start_ns), time.end_ns};
    int err = set_cost(coster, call->last_node, time.end_ns - over_ns);
    return err ? err : frs_times_set(&coster->store->recorded, call->last_node, rest);
}

static int cost_entry(struct coster *coster, uint32_t index, const struct frs_scheduled_call *call)
{
    struct frs_interval time = recorded(coster, call->node);
    int waited =
        call->op_count && call->stream != FRS_NONE ? met_full_queue(coster, call, time) : 0;
    if (waited < 0)
        return waited;
    coster->store->calls[index].met_full_queue = waited;
    coster->store->summary.full_queue_launches += waited;
    return set_cost(coster, call->node, time.end_ns - time.start_ns);
}

static void count_call(struct coster *coster, uint32_t index, const struct frs_scheduled_call *call)
{
    struct frs_schedule_summary *summary = &coster->store->summary;
    enum frs_call_kind kind = frs_action_kind(call->shape->action);
    bool is_inferred = call->certainty == FRS_INFERRED;
    summary->inferred_waits += kind == FRS_CALL_WAIT && is_inferred;
    summary->unresolved_waits += kind == FRS_CALL_WAIT && coster->store->calls[index].is_unresolved;
    summary->inferred_syncs += call->blocks && is_inferred;
    summary->handovers += call->handover != FRS_NONE &&
                          frs_call_shape(coster->store, index)->caller == FRS_NONE &&
                          frs_call_shape(coster->store, call->handover)->caller != call->thread;
    summary->unreturned_calls += call->is_unreturned;
    summary->defective_calls += call->defect != NULL;
}

static int cost_call(struct coster *coster, uint32_t index)
{
    struct frs_scheduled_call call = frs_schedule_call(coster->schedule, index);
    count_call(coster, index, &call);
    if (coster->store->calls[index].is_idle_poll)
        return 0;
    int err = cost_gap(coster, index, &call);
    for (uint32_t i = 0; !err && i < call.op_count; i++)
        err = cost_op(coster, call.first_op + i);
    if (!err && !call.is_unreturned)
        err = cost_entry(coster, index, &call);
    if (!err && !call.is_unreturned &&
        frs_nodes_kind(&coster->store->nodes, call.last_node) == FRS_NODE_RETURN)
        err = cost_return(coster, index, &call);
    coster->last_calls[call.thread] = index;
    return err;
}

static void find_origin_and_typical_launch(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    struct frs_sample launches = {0};
    store->origin_ns = FRS_MAX_TIME_NS;
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        struct frs_interval time = frs_times_unpack(&store->recorded, node);
        if (time.start_ns != FRS_NULL)
            store->origin_ns = FRS_MIN(store->origin_ns, time.start_ns);
        if (frs_nodes_kind(&store->nodes, node) == FRS_NODE_CALL && time.end_ns > time.start_ns &&
            store->calls[frs_nodes_item(&store->nodes, node)].has_op)
            frs_sample_add(&launches, time.end_ns - time.start_ns);
    }
    /* Not the median: when the queue stays full, most launches wait. */
    store->typical_launch_ns = FRS_MIN(frs_sample_quantile(&launches, 0.25, 0), INT32_MAX);
}

static int cost_nodes(struct coster *coster)
{
    struct frs_schedule *schedule = coster->schedule;
    struct frs_schedule_store *store = coster->store;
    int err = 0;
    find_origin_and_typical_launch(schedule);
    for (uint32_t i = 0; i < schedule->stream_count; i++)
        coster->streams[i].true_end_ns = FRS_NULL;
    for (uint32_t node = 0; !err && node < schedule->node_count; node++) {
        enum frs_node_kind kind = frs_nodes_kind(&store->nodes, node);
        uint32_t item = frs_nodes_item(&store->nodes, node);
        if (kind == FRS_NODE_CALL)
            err = cost_call(coster, item);
        else if (kind == FRS_NODE_OP && store->ops[item].call == FRS_NONE)
            err = cost_op(coster, item);
    }
    for (uint32_t i = 0; i <= schedule->device_count; i++) {
        struct device_state *device = &coster->devices[i];
        store->queue_depths[i] = device->was_full
                                     ? device->most_pending
                                     : FRS_MAX(DEFAULT_QUEUE_DEPTH, device->most_pending);
    }
    store->summary.inferred_waits += store->op_sources.count;
    return err;
}

int frs_schedule_find_costs(struct frs_schedule *schedule)
{
    struct coster coster = {.schedule = schedule,
                            .store = schedule->store,
                            .streams = calloc(schedule->stream_count + 1, sizeof *coster.streams),
                            .devices = calloc(schedule->device_count + 1, sizeof *coster.devices),
                            .last_calls = frs_nones(schedule->thread_count)};
    coster.store->queue_depths = calloc(schedule->device_count + 1, sizeof(int64_t));
    int err = coster.streams && coster.devices && coster.last_calls && coster.store->queue_depths
                  ? cost_nodes(&coster)
                  : frs_fail_memory();
    for (uint32_t i = 0; coster.streams && i < schedule->stream_count; i++)
        frs_vec_free(&coster.streams[i].ends);
    free(coster.streams);
    free(coster.devices);
    free(coster.last_calls);
    return err;
}

int64_t frs_recorded_queue_depth(const struct frs_schedule *schedule, uint32_t device)
{
    return schedule->store->queue_depths[frs_device_slot(schedule, device)];
}
