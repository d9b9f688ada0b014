/* Gives the ops their order: that of their calls, and for those with no call, the likeliest one. */
#include "common/search.h"
#include "schedule/graph/build.h"

/* An op that starts this soon after the one before it on its stream was already queued. */
#define QUEUED_NS 20000

struct placer {
    const struct frs_schedule_store *store;
    const struct frs_load *load;
};

static uint32_t stream_of(const struct placer *placer, const struct frs_loaded *op)
{
    return placer->store->op_shapes.items[op->shape].stream;
}

/* Untimed ops come last: their work had not finished. */
static int compare_times(const void *left, const void *right)
{
    const struct frs_loaded *a = left;
    const struct frs_loaded *b = right;
    int order = FRS_COMPARE(a->start_ns == FRS_NULL ? INT64_MAX : a->start_ns,
                            b->start_ns == FRS_NULL ? INT64_MAX : b->start_ns);
    return order ? order : FRS_COMPARE(a->id_offset, b->id_offset);
}

static int compare_on_streams(const void *a, const void *b, void *context)
{
    int order = FRS_COMPARE(stream_of(context, a), stream_of(context, b));
    return order ? order : compare_times(a, b);
}

static uint32_t graph_rank(const struct placer *placer, const struct frs_loaded *op)
{
    const struct frs_schedule_store *store = placer->store;
    const struct frs_op_row *row = store->op_shapes.items[op->shape].row;
    uint32_t call_shape = placer->load->calls.items[op->place / 2].shape;
    int64_t graph = frs_graph_of(store->call_shapes.items[call_shape].row, row);
    uint32_t node = frs_topology_find(&store->topology, graph, row->graph_node);
    return node == FRS_NONE ? 0 : store->topology.rank[node];
}

static int compare_places(const void *left, const void *right, void *context)
{
    const struct frs_loaded *a = left;
    const struct frs_loaded *b = right;
    int order = FRS_COMPARE(a->place, b->place);
    if (!order && a->place % 2) {
        uint32_t rank_a = graph_rank(context, a);
        uint32_t rank_b = graph_rank(context, b);
        order = FRS_COMPARE(rank_a, rank_b);
    }
    return order ? order : compare_times(a, b);
}

static uint32_t calls_before(const struct frs_load *load, int64_t ns)
{
    return FRS_COUNT_LEADING(i, load->calls.count,
                             ns == FRS_NULL || load->calls.items[i].start_ns < ns);
}

/*
 * On one stream, in order of time. An op with no call was launched before it started, and between
 * its neighbours. Those that were still pending at the stream's first call are the initial state.
 */
static void place_on_stream(const struct placer *placer, struct frs_loaded *ops, size_t count)
{
    size_t first_called = 0;
    while (first_called < count && ops[first_called].place % 2 == 0)
        first_called++;
    uint32_t limit = FRS_NONE;
    bool is_initial = false;
    for (size_t i = count; i-- > 0;) {
        if (ops[i].place % 2) {
            limit = ops[i].place - 1;
            continue;
        }
        uint32_t by_time = 2 * calls_before(placer->load, ops[i].start_ns);
        is_initial |= i < first_called && by_time > limit;
        ops[i].place = is_initial ? 0 : FRS_MIN(by_time, limit);
    }
    for (size_t i = 1; i < count; i++) {
        if (ops[i].place % 2)
            continue;
        uint32_t after_previous = ops[i - 1].place + ops[i - 1].place % 2;
        int64_t previous_end = frs_loaded_end(placer->store, &ops[i - 1]);
        bool was_queued = previous_end != FRS_NULL && ops[i].start_ns != FRS_NULL &&
                          ops[i].start_ns - previous_end < QUEUED_NS;
        if (was_queued || ops[i].place < after_previous)
            ops[i].place = after_previous;
    }
}

static void place_ops_without_calls(struct placer *placer, struct frs_loaded *ops, size_t count)
{
    qsort_r(ops, count, sizeof *ops, compare_on_streams, placer);
    for (size_t first = 0, end; first < count; first = end) {
        uint32_t stream = stream_of(placer, &ops[first]);
        end = first + 1;
        while (stream != FRS_NONE && end < count && stream_of(placer, &ops[end]) == stream)
            end++;
        place_on_stream(placer, ops + first, end - first);
    }
}

/* A launch that ran a node twice has a loop, and its ops go by time instead. */
static void unrank_loops(const struct placer *placer, struct frs_loaded *ops, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        bool has_loop = false;
        for (end = first + 1; end < count && ops[end].place == ops[first].place; end++) {
            uint32_t rank = ops[end].place % 2 ? graph_rank(placer, &ops[end]) : 0;
            has_loop |= rank && rank == graph_rank(placer, &ops[end - 1]);
        }
        if (has_loop)
            qsort(ops + first, end - first, sizeof *ops, compare_times);
    }
}

int frs_schedule_place_ops(struct frs_schedule *schedule, struct frs_load *load)
{
    struct frs_schedule_store *store = schedule->store;
    struct placer placer = {store, load};
    struct frs_loaded *ops = load->ops.items;
    size_t count = load->ops.count;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        store->summary.ops_without_call += ops[i].place % 2 == 0;
        is_sorted = is_sorted && (i == 0 || compare_places(&ops[i - 1], &ops[i], &placer) <= 0);
    }
    if (store->summary.ops_without_call)
        place_ops_without_calls(&placer, ops, count);
    if (store->summary.ops_without_call || !is_sorted)
        qsort_r(ops, count, sizeof *ops, compare_places, &placer);
    if (store->topology.graphs.count)
        unrank_loops(&placer, ops, count);
    return frs_index_ids(&store->op_ids, ops, count);
}
