#include "schedule/graph/launches.h"

enum {
    /* Bound the work for one op: graph nodes that left no op, and earlier ops of the launch. */
    MAX_EDGES_FOLLOWED = 1 << 16,
    MAX_OPS_SEARCHED = 64,
};

int frs_launch_scratch_init(struct frs_launch_scratch *scratch, const struct frs_topology *topology)
{
    size_t count = topology->nodes.words.count;
    *scratch =
        (struct frs_launch_scratch){.op_nodes = frs_nones(count), .visits = frs_nones(count)};
    return scratch->op_nodes && scratch->visits ? 0 : -ENOMEM;
}

void frs_launch_scratch_free(struct frs_launch_scratch *scratch)
{
    free(scratch->op_nodes);
    free(scratch->visits);
    frs_vec_free(&scratch->stack);
    frs_vec_free(&scratch->is_followed);
}

struct launch {
    struct frs_schedule *schedule;
    struct frs_schedule_store *store;
    struct frs_launch_scratch *scratch;
    const struct frs_scheduled_call *call;
    uint32_t first; /* the node of its first op, which follows the opening marker */
    bool is_held;   /* the op at hand has a certain edge from another */
};

static uint32_t topology_node(const struct launch *launch, uint32_t node)
{
    const struct frs_op_row *op =
        frs_shape_of_op(launch->schedule, frs_nodes_item(&launch->store->nodes, node));
    return frs_topology_find(&launch->store->topology, frs_graph_of(launch->call->shape, op),
                             op->graph_node);
}

/* Edges between nodes do not order the ops of a loop's body, which runs its nodes many times. */
static bool edges_are_known(const struct launch *launch)
{
    for (uint32_t i = 0; i < launch->call->op_count; i++) {
        const struct frs_op_row *op = frs_shape_of_op(launch->schedule, launch->call->first_op + i);
        if (!frs_graph_has_edges(&launch->store->topology, launch->call->shape, op))
            return false;
        uint32_t own = topology_node(launch, launch->first + i);
        if (own == FRS_NONE)
            continue;
        if (launch->scratch->visits[own] == launch->call->node)
            return false;
        launch->scratch->visits[own] = launch->call->node;
    }
    return true;
}

static bool is_in_launch(const struct launch *launch, uint32_t node)
{
    return node != FRS_NONE && node >= launch->first;
}

static int follow(struct launch *launch, uint32_t from, bool may_overlap)
{
    struct frs_edge edge = frs_new_edge(from, FRS_REASON_GRAPH, FRS_CERTAIN);
    edge.may_overlap = may_overlap;
    launch->is_held = true;
    launch->scratch->is_followed.items[from - launch->first] |= !may_overlap;
    return frs_nodes_add_edge(&launch->store->nodes, edge);
}

/* Edges from the op's nearest predecessors that left an op in this launch. */
static int connect_by_edges(struct launch *launch, uint32_t node)
{
    const struct frs_topology *topology = &launch->store->topology;
    struct frs_launch_scratch *scratch = launch->scratch;
    uint32_t own = topology_node(launch, node);
    if (own == FRS_NONE)
        return 0;
    scratch->op_nodes[own] = node;
    scratch->stack.count = 0;
    int err = frs_vec_push(&scratch->stack, own);
    for (size_t followed = 0; !err && scratch->stack.count && followed < MAX_EDGES_FOLLOWED;) {
        uint32_t to = scratch->stack.items[--scratch->stack.count];
        for (uint32_t e = topology->first_edge[to]; !err && e < topology->first_edge[to + 1]; e++) {
            struct frs_topology_edge edge = topology->edges[e];
            followed++;
            if (scratch->visits[edge.from] == node)
                continue;
            scratch->visits[edge.from] = node;
            err = is_in_launch(launch, scratch->op_nodes[edge.from])
                      ? follow(launch, scratch->op_nodes[edge.from], edge.is_programmatic)
                      : frs_vec_push(&scratch->stack, edge.from);
        }
    }
    return err;
}

/* An op follows the one that ended last before it started. An untimed op follows its neighbour. */
static int connect_by_time(struct launch *launch, uint32_t node)
{
    const struct frs_times *recorded = &launch->store->recorded;
    int64_t start_ns = frs_times_start(recorded, node);
    uint32_t best = FRS_NONE;
    int64_t best_ns = FRS_NULL;
    for (uint32_t other = node - 1; other >= launch->first && node - other <= MAX_OPS_SEARCHED;
         other--) {
        int64_t end_ns = frs_times_get(recorded, other).end_ns;
        if (best == FRS_NONE ? start_ns == FRS_NULL || end_ns <= start_ns
                             : end_ns > best_ns && end_ns <= start_ns) {
            best = other;
            best_ns = end_ns;
        }
    }
    return frs_nodes_add_edge(&launch->store->nodes,
                              frs_new_edge(best, FRS_REASON_GRAPH, FRS_INFERRED));
}

int frs_connect_graph_launch(struct frs_schedule *schedule, struct frs_launch_scratch *scratch,
                             const struct frs_scheduled_call *call)
{
    struct frs_schedule_store *store = schedule->store;
    struct launch launch = {schedule, store, scratch, call, .first = call->node + 2};
    bool is_known = edges_are_known(&launch);
    int err = frs_vec_reserve(&scratch->is_followed, call->op_count);
    for (uint32_t i = 0; !err && i < call->op_count; i++) {
        uint32_t node = launch.first + i;
        frs_nodes_open(&store->nodes, node);
        launch.is_held = scratch->is_followed.items[i] = false;
        if (store->is_one_stream)
            err = i ? follow(&launch, node - 1, false) : 0;
        else
            err = is_known ? connect_by_edges(&launch, node) : connect_by_time(&launch, node);
        /* Whatever was inferred, it is certain that the op is inside its launch. */
        if (!err && !launch.is_held)
            err = frs_nodes_add_edge(
                &store->nodes, frs_new_edge(launch.first - 1, FRS_REASON_STREAM, FRS_CERTAIN));
    }
    frs_nodes_open(&store->nodes, launch.first + call->op_count);
    for (uint32_t i = 0; !err && i < call->op_count; i++)
        if (!scratch->is_followed.items[i])
            err = frs_nodes_add_edge(
                &store->nodes, frs_new_edge(launch.first + i, FRS_REASON_STREAM, FRS_CERTAIN));
    return err;
}
