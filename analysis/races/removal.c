#include "analysis/races/removal.h"

#include "analysis/races/races.h"
#include "common/bits.h"
#include "common/search.h"
#include "schedule/graph/order.h"

static int compare_suspects(const void *left, const void *right)
{
    const struct frs_suspect_op *a = left, *b = right;
    return a->stream != b->stream ? FRS_COMPARE(a->stream, b->stream)
                                  : FRS_COMPARE(a->node, b->node);
}

struct removal {
    struct frs_analysis *analysis;
    const uint32_t *calls;
    size_t count;
    uint64_t *removed;
    uint32_t *before, *after;
    uint8_t *is_on_host; /* by op */
    /* By node, for the stream at hand: 1 + the node of its latest such op so far, or 0. */
    uint32_t *last_inexact, *last_on_host;
    enum frs_safety safety;
    bool orders_ops;
};

static void mark_ops_on_host(const struct frs_accesses *accesses, uint8_t *is_on_host)
{
    frs_vec_each(accessor, &accesses->accessors) {
        for (uint32_t i = 0; accessor->kind == FRS_ACCESSOR_OP && i < accessor->access_count; i++)
            is_on_host[accessor->index] |=
                accesses->all.items[accessor->first_access + i].is_on_host;
    }
}

static void raise_to(struct removal *removal, enum frs_safety safety)
{
    removal->safety = FRS_MAX(removal->safety, safety);
}

/* The stream's ops that have ended by a node with the calls, and not without them. */
static void weigh_lost_ops(struct removal *removal, const struct frs_sweep *sweep)
{
    const struct frs_schedule *schedule = removal->analysis->schedule;
    const uint8_t *knowledge = removal->analysis->races->accesses.knowledge;
    uint32_t last_inexact = 0, last_on_host = 0;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t node = schedule->op_nodes[op];
        if (node < sweep->first_node)
            continue;
        if (schedule->list.ops.items[op].stream == sweep->stream) {
            last_inexact = knowledge[op] != FRS_ACCESSES_EXACT ? node + 1 : last_inexact;
            last_on_host = removal->is_on_host[op] ? node + 1 : last_on_host;
            removal->last_inexact[node] = last_inexact;
            removal->last_on_host[node] = last_on_host;
        } else if (removal->after[node] < removal->before[node]) {
            removal->orders_ops = true;
            if (knowledge[op] != FRS_ACCESSES_EXACT ||
                removal->last_inexact[removal->before[node] - 1] > removal->after[node])
                raise_to(removal, FRS_UNCHECKED);
        }
    }
    for (size_t i = 0; i < removal->count; i++) {
        uint32_t node = frs_return_node(schedule, removal->calls[i]);
        if (node < sweep->first_node || removal->after[node] >= removal->before[node])
            continue;
        uint32_t last = removal->before[node] - 1;
        if (FRS_MAX(removal->last_inexact[last], removal->last_on_host[last]) >
            removal->after[node])
            raise_to(removal, FRS_UNCHECKED);
    }
}

static void weigh_stream(struct removal *removal, uint32_t stream, uint32_t first_node)
{
    const struct frs_analysis *analysis = removal->analysis;
    const struct frs_races *races = analysis->races;
    struct frs_sweep sweep = {stream, first_node, analysis->schedule->node_count, FRS_TRUST_SURE,
                              NULL};
    frs_sweep_stream(&races->completion, &sweep, removal->before);
    sweep.removed = removal->removed;
    frs_sweep_stream(&races->completion, &sweep, removal->after);
    weigh_lost_ops(removal, &sweep);

    const struct frs_conflict *conflicts = races->conflicts.items;
    size_t first = FRS_COUNT_LEADING(i, races->conflicts.count, conflicts[i].stream < stream);
    size_t end = FRS_COUNT_LEADING(i, races->conflicts.count, conflicts[i].stream <= stream);
    for (int trusts = 0; trusts <= 1; trusts++) {
        for (const struct frs_conflict *conflict = conflicts + first;
             first < end && conflict < conflicts + end; conflict++) {
            if (conflict->state != FRS_ORDERED ||
                frs_conflict_trusts_pytorch(analysis, conflict) != trusts)
                continue;
            if (trusts && sweep.trust == FRS_TRUST_SURE) {
                sweep.trust |= FRS_TRUST_INTERNAL;
                frs_sweep_stream(&races->completion, &sweep, removal->after);
            }
            if (!frs_sweep_orders(analysis, removal->after, conflict))
                raise_to(removal, conflict->is_certain ? FRS_UNSAFE : FRS_UNCHECKED);
        }
    }
}

/* `first_nodes` is by stream. Only the streams of the calls' processes can be concerned. */
static int weigh_streams(struct removal *removal, uint32_t *first_nodes)
{
    const struct frs_schedule *schedule = removal->analysis->schedule;
    struct frs_map processes = {0};
    int err = 0;
    for (size_t i = 0; !err && i < removal->count; i++) {
        frs_bit_set(removal->removed, removal->calls[i]);
        err = frs_map_put(&processes,
                          frs_schedule_call(schedule, removal->calls[i]).shape->process_id, true);
    }
    for (uint32_t op = schedule->op_count; op-- > 0;) {
        uint32_t stream = schedule->list.ops.items[op].stream;
        if (stream != FRS_NONE)
            first_nodes[stream] = schedule->op_nodes[op];
    }
    mark_ops_on_host(&removal->analysis->races->accesses, removal->is_on_host);
    for (uint32_t stream = 0;
         !err && stream < schedule->stream_count && removal->safety != FRS_UNSAFE; stream++) {
        if (first_nodes[stream] != FRS_NONE &&
            frs_map_find(&processes, schedule->streams[stream].process_id))
            weigh_stream(removal, stream, first_nodes[stream]);
    }
    frs_map_free(&processes);
    return err;
}

int frs_removal_safety(struct frs_analysis *analysis, const uint32_t *calls, size_t count,
                       enum frs_safety *safety, bool *orders_ops)
{
    *safety = FRS_UNCHECKED;
    *orders_ops = false;
    int err = frs_analysis_open_races(analysis);
    if (err || !analysis->races->accesses.accessors.count)
        return err;
    const struct frs_schedule *schedule = analysis->schedule;
    size_t places = schedule->node_count + analysis->races->accesses.host_rows.count;
    uint32_t *numbers = calloc(places, 4 * sizeof *numbers);
    uint32_t *first_nodes = frs_index_array(schedule->stream_count);
    struct removal removal = {analysis, calls, count, frs_bits_new(schedule->call_count + 1),
                              .is_on_host = calloc(schedule->op_count, 1)};
    err = numbers && first_nodes && removal.removed && removal.is_on_host ? 0 : frs_fail_memory();
    if (!err) {
        removal.before = numbers;
        removal.after = numbers + places;
        removal.last_inexact = numbers + 2 * places;
        removal.last_on_host = numbers + 3 * places;
        err = weigh_streams(&removal, first_nodes);
    }
    *safety = err ? FRS_UNCHECKED : removal.safety;
    *orders_ops = removal.orders_ops;
    free(numbers);
    free(first_nodes);
    free(removal.removed);
    free(removal.is_on_host);
    return err;
}

/* A graph's nodes may lie side by side, so one suspect makes all of its launch so. */
static int list_suspects(struct frs_analysis *analysis)
{
    struct frs_races *races = analysis->races;
    const struct frs_schedule *schedule = analysis->schedule;
    uint64_t *is_suspect = frs_bits_new(schedule->call_count + 1); /* by call */
    if (!is_suspect)
        return frs_fail_memory();
    frs_vec_each(conflict, &races->conflicts) {
        const uint32_t both[] = {conflict->earlier, conflict->later};
        for (size_t i = 0; i < FRS_COUNT(both) && frs_conflict_is_race(conflict); i++) {
            const struct frs_accessor *accessor = &races->accesses.accessors.items[both[i]];
            if (accessor->kind == FRS_ACCESSOR_OP)
                frs_bit_set(is_suspect, frs_schedule_op(schedule, accessor->index).call);
        }
    }
    for (uint32_t i = 0; i < schedule->op_count; i++) {
        uint32_t call = frs_schedule_op(schedule, i).call;
        if (call != FRS_NONE && races->accesses.knowledge[i] != FRS_ACCESSES_EXACT)
            frs_bit_set(is_suspect, call);
    }
    int err = frs_vec_reserve(&races->suspects, 1);
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        if (op.stream != FRS_NONE && (op.call == FRS_NONE || frs_bit(is_suspect, op.call)))
            err = frs_vec_push(&races->suspects, (struct frs_suspect_op){op.stream, op.node});
    }
    frs_vec_sort(&races->suspects, compare_suspects);
    free(is_suspect);
    return err;
}

static bool is_at_or_before(const struct frs_analysis *analysis, uint32_t from, uint32_t to)
{
    return from == to || frs_order_precedes(analysis->any_order, from, to);
}

/*
 * What lost its order came before the first op and no longer comes before the second, or comes
 * after the second and no longer after the first. On each stream, the nearest suspects tell.
 */
int frs_lost_order_is_harmless(struct frs_analysis *analysis, uint32_t from_op, uint32_t to_op,
                               bool *is_harmless)
{
    *is_harmless = false;
    int err = frs_analysis_open_races(analysis);
    if (err || analysis->races->accesses.knowledge[from_op] != FRS_ACCESSES_EXACT ||
        analysis->races->accesses.knowledge[to_op] != FRS_ACCESSES_EXACT ||
        (!analysis->races->suspects.items && (err = list_suspects(analysis))))
        return err;
    const struct frs_races *races = analysis->races;
    uint32_t from = analysis->schedule->op_nodes[from_op], to = analysis->schedule->op_nodes[to_op];
    for (size_t first = 0, count; first < races->suspects.count; first += count) {
        const struct frs_suspect_op *ops = races->suspects.items + first;
        count = FRS_COUNT_LEADING(i, races->suspects.count - first, ops[i].stream == ops->stream);
        size_t before = FRS_COUNT_LEADING(i, count, is_at_or_before(analysis, ops[i].node, from));
        size_t after = FRS_COUNT_LEADING(i, count, !is_at_or_before(analysis, to, ops[i].node));
        if ((before > 0 && !frs_order_precedes(analysis->any_order, ops[before - 1].node, to)) ||
            (after < count && !frs_order_precedes(analysis->any_order, from, ops[after].node)))
            return 0;
    }
    *is_harmless = true;
    return 0;
}
