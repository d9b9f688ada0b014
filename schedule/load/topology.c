#include "schedule/load/topology.h"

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
    uint32_t *peeled = frs_index_array(count);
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
    if (!(topology->rank = frs_index_array(count)) ||
        !(topology->first_edge = frs_index_array(count + 1)))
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
