/* The order inside a graph launch: from the graph's edges where the trace has them, else by time.
 */
#include "replay/graph/store.h"

enum {
    /* Bound the work for one op: graph nodes that left no op, and earlier ops of the launch. */
    MAX_EDGES_FOLLOWED = 1 << 16,
    MAX_OPS_SEARCHED = 64,
};

struct topology_loader {
    struct frs_topology *topology;
    FRS_VEC(struct frs_topology_edge) edges;
};

static int visit_edge(const void *visited, void *context)
{
    const struct frs_graph_edge_row *row = visited;
    struct topology_loader *loader = context;
    if (row->graph_id == FRS_NULL || row->from_node == FRS_NULL || row->to_node == FRS_NULL)
        return 0;
    int64_t keys[2][2] = {{row->graph_id, row->from_node}, {row->graph_id, row->to_node}};
    int64_t from = frs_dictionary_add(&loader->topology->nodes, keys[0], sizeof keys[0]);
    int64_t to = frs_dictionary_add(&loader->topology->nodes, keys[1], sizeof keys[1]);
    if (from < 0 || to < 0 || frs_map_put(&loader->topology->graphs, row->graph_id, 1))
        return -ENOMEM;
    return frs_vec_push(&loader->edges,
                        (struct frs_topology_edge){from, to, row->programmatic == 1});
}

static int compare_targets(const void *left, const void *right)
{
    const struct frs_topology_edge *a = left;
    const struct frs_topology_edge *b = right;
    return a->to != b->to ? FRS_COMPARE(a->to, b->to) : FRS_COMPARE(a->from, b->from);
}

/* Peels nodes off from the sinks back. What is left has a cycle, and loses its graph its edges. */
static int rank_nodes(struct frs_topology *topology, size_t count, size_t edge_count)
{
    uint32_t *successors = calloc(count + 1, sizeof *successors);
    uint32_t *peeled = frs_nones(count);
    int err = successors && peeled ? 0 : frs_fail_memory();
    size_t found = 0;
    for (size_t i = 0; !err && i < edge_count; i++)
        successors[topology->edges[i].from]++;
    for (size_t i = 0; !err && i < count; i++)
        if (!successors[i])
            peeled[found++] = i;
    for (size_t i = 0; i < found; i++) {
        uint32_t node = peeled[i];
        topology->rank[node] = count - i;
        for (uint32_t e = topology->first_edge[node]; e < topology->first_edge[node + 1]; e++)
            if (--successors[topology->edges[e].from] == 0)
                peeled[found++] = topology->edges[e].from;
    }
    for (size_t i = 0; !err && i < count; i++)
        if (successors[i])
            frs_map_remove(&topology->graphs, *(int64_t *)topology->nodes.words.items[i].bytes);
    free(successors);
    free(peeled);
    return err;
}

int frs_topology_load(struct frs_topology *topology, struct frs_trace *trace)
{
    struct topology_loader loader = {.topology = topology};
    int err = frs_trace_scan(trace, FRS_TABLE_GRAPH_EDGES, visit_edge, &loader);
    frs_vec_sort(&loader.edges, compare_targets);
    topology->edges = loader.edges.items;
    size_t count = topology->nodes.words.count;
    if (err || !loader.edges.count)
        return err;
    if (!(topology->rank = frs_nones(count)) || !(topology->first_edge = frs_nones(count + 1)))
        return -ENOMEM;
    for (size_t node = 0, edge = 0; node <= count; node++) {
        while (edge < loader.edges.count && topology->edges[edge].to < node)
            edge++;
        topology->first_edge[node] = edge;
    }
    return rank_nodes(topology, count, loader.edges.count);
}

void frs_topology_free(struct frs_topology *topology)
{
    frs_dictionary_free(&topology->nodes);
    frs_map_free(&topology->graphs);
    free(topology->rank);
    free(topology->first_edge);
    free(topology->edges);
}

uint32_t frs_topology_find(const struct frs_topology *topology, int64_t graph_id, int64_t node)
{
    int64_t key[2] = {graph_id, node};
    if (!frs_map_find(&topology->graphs, graph_id))
        return FRS_NONE;
    return (uint32_t)frs_dictionary_find(&topology->nodes, key, sizeof key);
}

struct launch {
    struct frs_schedule *schedule;
    struct frs_schedule_store *store;
    struct frs_launch_scratch *scratch;
    const struct frs_scheduled_call *call;
    uint32_t first; /* the node of its first op, which follows the opening marker */
};

static uint32_t topology_node(const struct launch *launch, uint32_t node)
{
    const struct frs_op_row *op =
        frs_schedule_op(launch->schedule, launch->store->nodes.items[node].item).shape;
    return frs_topology_find(&launch->store->topology, frs_graph_of(launch->call->shape, op),
                             op->graph_node);
}

/* Edges between nodes do not order the ops of a loop's body, which runs its nodes many times. */
static bool edges_are_known(const struct launch *launch)
{
    for (uint32_t i = 0; i < launch->call->op_count; i++) {
        const struct frs_op_row *op =
            frs_schedule_op(launch->schedule, launch->call->first_op + i).shape;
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
    struct frs_schedule_store *store = launch->store;
    int err = frs_add_edge(store, from, FRS_REASON_GRAPH, FRS_CERTAIN);
    if (!err) {
        store->edges.items[store->edges.count - 1].may_overlap = may_overlap;
        launch->scratch->is_followed.items[from - launch->first] |= !may_overlap;
    }
    return err;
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
    return frs_add_edge(launch->store, best, FRS_REASON_GRAPH, FRS_INFERRED);
}

int frs_connect_graph_launch(struct frs_schedule *schedule, struct frs_launch_scratch *scratch,
                             const struct frs_scheduled_call *call)
{
    struct frs_schedule_store *store = schedule->store;
    struct launch launch = {schedule, store, scratch, call, call->node + 2};
    bool is_known = edges_are_known(&launch);
    int err = frs_vec_reserve(&scratch->is_followed, call->op_count);
    for (uint32_t i = 0; !err && i < call->op_count; i++) {
        uint32_t node = launch.first + i;
        size_t first_edge = store->edges.count;
        store->nodes.items[node].first_edge = first_edge;
        scratch->is_followed.items[i] = false;
        if (store->is_one_stream)
            err = i ? follow(&launch, node - 1, false) : 0;
        else
            err = is_known ? connect_by_edges(&launch, node) : connect_by_time(&launch, node);
        /* Whatever was inferred, it is certain that the op is inside its launch. */
        if (!err && (store->edges.count == first_edge ||
                     store->edges.items[first_edge].certainty != FRS_CERTAIN))
            err = frs_add_edge(store, launch.first - 1, FRS_REASON_STREAM, FRS_CERTAIN);
    }
    store->nodes.items[launch.first + call->op_count].first_edge = store->edges.count;
    for (uint32_t i = 0; !err && i < call->op_count; i++)
        if (!scratch->is_followed.items[i])
            err = frs_add_edge(store, launch.first + i, FRS_REASON_STREAM, FRS_CERTAIN);
    return err;
}
