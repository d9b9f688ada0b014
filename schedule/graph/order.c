/*
 * A question is first answered by a search backwards from the later node. A chain is a stream or a
 * thread: its nodes are in one line, so reaching any later node of the first node's chain will do.
 * Once the searches for one chain have cost as much as a pass over the graph, such a pass is made
 * and kept, and answers all further questions about that chain at once.
 */
#include "schedule/graph/order.h"

#include "common/bits.h"

enum {
    SHORT_SEARCH = 512, /* nodes visited */
    MAX_SWEEPS = 256,
    SWEEP_BYTES = 256 << 20, /* for all of them */
};

/* One pass over the graph, which answers every question about a chain. */
struct sweep {
    uint32_t chain;
    uint32_t *latest; /* by node: 1 + the chain's latest node with a path to it, or 0 */
};

struct frs_order {
    const struct frs_schedule *schedule;
    enum frs_edge_set set;
    uint64_t *is_seen; /* by node, clear between searches */
    uint32_t *queue;
    struct sweep sweeps[MAX_SWEEPS];
    size_t sweep_limit, next_sweep;
    /* Nodes visited by long searches since the last sweep, by chain. A sweep must earn its cost. */
    size_t *efforts;
};

int frs_order_create(const struct frs_schedule *schedule, enum frs_edge_set set,
                     struct frs_order **out)
{
    size_t nodes = (size_t)schedule->node_count + 1;
    struct frs_order *order = calloc(1, sizeof *order);
    if (!order || !(order->is_seen = frs_bits_new(nodes)) ||
        !(order->queue = calloc(nodes, sizeof *order->queue)) ||
        !(order->efforts = calloc((size_t)schedule->stream_count + schedule->thread_count + 1,
                                  sizeof *order->efforts))) {
        frs_order_free(order);
        return frs_fail_memory();
    }
    order->schedule = schedule;
    order->set = set;
    order->sweep_limit = FRS_MAX(FRS_MIN(SWEEP_BYTES / (nodes * sizeof(uint32_t)), MAX_SWEEPS), 1);
    *out = order;
    return 0;
}

void frs_order_free(struct frs_order *order)
{
    if (!order)
        return;
    for (size_t i = 0; i < MAX_SWEEPS; i++)
        free(order->sweeps[i].latest);
    free(order->is_seen);
    free(order->queue);
    free(order->efforts);
    free(order);
}

static uint32_t chain_of(const struct frs_schedule *schedule, const struct frs_node *node)
{
    if (node->kind == FRS_NODE_OP || node->kind == FRS_NODE_MARKER)
        return node->stream;
    return schedule->stream_count + frs_schedule_call(schedule, node->call).thread;
}

struct question {
    uint32_t from, to;
    uint32_t chain;
    uint32_t in_line; /* nodes of the chain from here on follow `from` */
};

/* Backwards from `to`, and never past `from`. */
static bool search(struct frs_order *order, const struct question *q, size_t *visited)
{
    size_t count = 0;
    bool found = false;
    order->queue[count++] = q->to;
    for (size_t next = 0; !found && next < count; next++) {
        uint32_t node = order->queue[next];
        struct frs_node info = frs_schedule_node(order->schedule, node);
        found = node == q->from || (q->chain != FRS_NONE && node >= q->in_line &&
                                    chain_of(order->schedule, &info) == q->chain);
        for (uint32_t i = 0; !found && i < info.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(order->schedule, node, i);
            if (edge.from >= q->from && frs_edge_is_in(edge, order->set) &&
                !frs_bit(order->is_seen, edge.from)) {
                frs_bit_set(order->is_seen, edge.from);
                order->queue[count++] = edge.from;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        frs_bit_clear(order->is_seen, order->queue[i]);
    *visited = count;
    return found;
}

/* Without the memory for it, searches go on serving. */
static void add_sweep(struct frs_order *order, uint32_t chain)
{
    const struct frs_schedule *schedule = order->schedule;
    struct sweep *sweep = &order->sweeps[order->next_sweep++ % order->sweep_limit];
    if (!sweep->latest && !(sweep->latest = frs_index_array(schedule->node_count)))
        return;
    sweep->chain = chain;
    for (uint32_t node = 0; node < schedule->node_count; node++) {
        struct frs_node info = frs_schedule_node(schedule, node);
        uint32_t latest = chain_of(schedule, &info) == chain ? node + 1 : 0;
        for (uint32_t i = 0; i < info.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, node, i);
            if (frs_edge_is_in(edge, order->set))
                latest = FRS_MAX(latest, sweep->latest[edge.from]);
        }
        sweep->latest[node] = latest;
    }
}

bool frs_order_precedes(struct frs_order *order, uint32_t from_node, uint32_t to_node)
{
    if (from_node >= to_node)
        return false;
    const struct frs_schedule *schedule = order->schedule;
    struct frs_node from = frs_schedule_node(schedule, from_node);
    struct question q = {from_node, to_node, chain_of(schedule, &from), from_node};
    /* The ops of a graph launch may lie side by side, up to its closing marker. */
    if (from.kind == FRS_NODE_OP && from.call != FRS_NONE &&
        frs_schedule_call(schedule, from.call).is_graph) {
        struct frs_scheduled_call launch = frs_schedule_call(schedule, from.call);
        q.in_line = launch.node + launch.op_count + 2;
    }
    for (size_t i = 0; to_node >= q.in_line && i < order->sweep_limit; i++)
        if (order->sweeps[i].latest && order->sweeps[i].chain == q.chain)
            return order->sweeps[i].latest[to_node] > q.in_line;
    size_t visited;
    bool found = search(order, &q, &visited);
    if (q.chain != FRS_NONE && to_node >= q.in_line && visited > SHORT_SEARCH &&
        (order->efforts[q.chain] += visited) > schedule->node_count) {
        order->efforts[q.chain] = 0;
        add_sweep(order, q.chain);
    }
    return found;
}
