#include "schedule/load/launches.h"

enum {
    /* Bound the work for one op: graph nodes that left no op, and earlier ops of the launch. */
    MAX_EDGES_FOLLOWED = 1 << 16,
    MAX_OPS_SEARCHED = 64,
};

struct orderer {
    struct frs_call_list *list;
    const struct frs_topology *topology;
    /* By node of the topology. */
    uint32_t *ops;    /* its op in the latest launch that ran it */
    uint32_t *visits; /* the op that last looked at it */
    FRS_VEC(uint32_t) stack;
    /* The launch at hand. */
    const struct frs_call_row *call;
    uint32_t first_op, end_op;
};

static const struct frs_op_row *row_of(const struct orderer *orderer, uint32_t op)
{
    return frs_op_shape(orderer->list, &orderer->list->ops.items[op])->row;
}

static uint32_t topology_node(const struct orderer *orderer, uint32_t op)
{
    const struct frs_op_row *row = row_of(orderer, op);
    return frs_topology_find(orderer->topology, frs_graph_of(orderer->call, row), row->graph_node);
}

static bool is_in_launch(const struct orderer *orderer, uint32_t op)
{
    return op != FRS_NONE && op >= orderer->first_op;
}

/* Edges between nodes do not order the ops of a loop's body, which runs its nodes many times. */
static bool edges_are_known(const struct orderer *orderer)
{
    for (uint32_t op = orderer->first_op; op < orderer->end_op; op++) {
        if (!frs_graph_has_edges(orderer->topology, orderer->call, row_of(orderer, op)))
            return false;
        uint32_t node = topology_node(orderer, op);
        if (node == FRS_NONE)
            continue;
        if (is_in_launch(orderer, orderer->ops[node]))
            return false;
        orderer->ops[node] = op;
    }
    return true;
}

/* Edges from the op's nearest predecessors that left an op in this launch. */
static int order_by_edges(struct orderer *orderer, uint32_t op)
{
    const struct frs_topology *topology = orderer->topology;
    uint32_t own = topology_node(orderer, op);
    orderer->stack.count = 0;
    int err = own == FRS_NONE ? 0 : frs_vec_push(&orderer->stack, own);
    for (size_t followed = 0; !err && orderer->stack.count && followed < MAX_EDGES_FOLLOWED;) {
        uint32_t to = orderer->stack.items[--orderer->stack.count];
        for (uint32_t e = topology->first_edge[to]; !err && e < topology->first_edge[to + 1]; e++) {
            struct frs_topology_edge edge = topology->edges[e];
            followed++;
            if (orderer->visits[edge.from] == op)
                continue;
            orderer->visits[edge.from] = op;
            uint32_t from = orderer->ops[edge.from];
            err = is_in_launch(orderer, from) && from < op
                      ? frs_vec_push(&orderer->list->graph_edges,
                                     (struct frs_op_edge){from, op, false, edge.is_programmatic})
                      : frs_vec_push(&orderer->stack, edge.from);
        }
    }
    return err;
}

/* An op follows the one that ended last before it started. An untimed op follows its neighbour. */
static int order_by_time(struct orderer *orderer, uint32_t op)
{
    const struct frs_listed_op *ops = orderer->list->ops.items;
    int64_t start_ns = ops[op].recorded.start_ns;
    uint32_t best = FRS_NONE;
    for (uint32_t other = op; other-- > orderer->first_op && op - other <= MAX_OPS_SEARCHED;) {
        int64_t end_ns = ops[other].recorded.end_ns;
        if (best == FRS_NONE ? start_ns == FRS_NULL || end_ns <= start_ns
                             : end_ns > ops[best].recorded.end_ns && end_ns <= start_ns)
            best = other;
    }
    return best == FRS_NONE ? 0
                            : frs_vec_push(&orderer->list->graph_edges,
                                           (struct frs_op_edge){best, op, true, false});
}

int frs_order_graph_launches(struct frs_call_list *list, const struct frs_topology *topology)
{
    size_t nodes = topology->nodes.words.count;
    struct orderer orderer = {list, topology, frs_index_array(nodes),
                              .visits = frs_index_array(nodes)};
    int err = orderer.ops && orderer.visits ? 0 : -ENOMEM;
    bool is_known = false;
    for (uint32_t i = 0; !err && i < list->ops.count; i++) {
        const struct frs_listed_op *op = &list->ops.items[i];
        if (!op->has_call || !list->calls.items[op->call].is_graph)
            continue;
        if (i >= orderer.end_op) {
            orderer.call = frs_call_shape(list, &list->calls.items[op->call])->row;
            orderer.first_op = i;
            orderer.end_op = i + list->calls.items[op->call].op_count;
            is_known = edges_are_known(&orderer);
        }
        err = is_known ? order_by_edges(&orderer, i) : order_by_time(&orderer, i);
    }
    free(orderer.ops);
    free(orderer.visits);
    frs_vec_free(&orderer.stack);
    return err;
}
