#include <string.h>

#include "tracer/collector/model.h"

enum {
    MOST_NODES = 1 << 20
};

struct frs_known_graph *frs_find_graph(struct frs_process *process, uint64_t key)
{
    struct frs_known_graph *graph = frs_pointer_at(&process->graphs, key);
    if (graph || !key)
        return graph;
    graph = frs_allocate(process, sizeof *graph);
    if (!graph || !frs_put_pointer(process, &process->graphs, key, graph)) {
        free(graph);
        return NULL;
    }
    graph->id = frs_sink_new_graph_id(process->sink);
    graph->creation.time_ns = process->now_ns;
    return graph;
}

void frs_release_nodes(struct frs_graph_nodes *nodes)
{
    if (nodes && --nodes->references == 0) {
        frs_vec_free(&nodes->all);
        free(nodes);
    }
}

static void free_graph(struct frs_known_graph *graph)
{
    if (graph)
        frs_release_nodes(graph->nodes);
    free(graph);
}

void frs_forget_graph(struct frs_process *process, uint64_t key)
{
    free_graph(frs_pointer_at(&process->graphs, key));
    frs_map_remove(&process->graphs, key);
}

struct frs_known_graph *frs_announce_graph(struct frs_process *process, uint64_t key,
                                           int64_t since_ns)
{
    struct frs_known_graph *graph = frs_pointer_at(&process->graphs, key);
    if (graph && (graph->creation.is_announced || graph->creation.time_ns < since_ns))
        frs_forget_graph(process, key);
    graph = frs_find_graph(process, key);
    if (graph)
        graph->creation.is_announced = true;
    return graph;
}

/* A handle can come back without a destroy of its own, when its context was destroyed. */
static struct frs_known_graph *described_graph(struct frs_process *process,
                                               const struct frs_thread_state *thread, uint64_t key)
{
    const struct frs_known_graph *graph = frs_pointer_at(&process->graphs, key);
    if (graph && graph->creation.is_announced && thread->is_in_call &&
        thread->open.call.row.action == FRS_ACTION_GRAPH_INSTANTIATE)
        frs_forget_graph(process, key);
    return frs_find_graph(process, key);
}

/* Gives the graph nodes that no launch shares. */
static bool own_nodes(struct frs_process *process, struct frs_known_graph *graph)
{
    struct frs_graph_nodes *shared = graph->nodes;
    if (shared && shared->references == 1)
        return true;
    size_t count = shared ? shared->all.count : 0;
    struct frs_graph_nodes *own = frs_allocate(process, sizeof *own);
    if (!own || !frs_sink_check(process->sink, frs_vec_reserve(&own->all, count))) {
        free(own);
        return false;
    }
    if (count)
        memcpy(own->all.items, shared->all.items, count * sizeof *own->all.items);
    own->all.count = count;
    own->references = 1;
    graph->nodes = own;
    frs_release_nodes(shared);
    return true;
}

void frs_on_graph_node(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    const struct frs_node_record *node = record;
    uint32_t number = node->head.detail;
    struct frs_known_graph *graph =
        described_graph(process, thread, frs_handle_key(node->head.marks, node->graph));
    if (!graph || number >= MOST_NODES || !own_nodes(process, graph))
        return;
    while (graph->nodes->all.count <= number) {
        if (!frs_sink_check(process->sink,
                            frs_vec_push(&graph->nodes->all, (struct frs_graph_node){0})))
            return;
    }
    graph->nodes->all.items[number] = (struct frs_graph_node){
        .has_op = node->head.marks & FRS_MARK_OP,
        .shape = frs_shape_of_node(process, thread, node),
    };
    thread->accesses.node_set_id = 0;
}

void frs_on_graph_edge(struct frs_process *process, struct frs_thread_state *thread,
                       const void *record)
{
    const struct frs_pair_record *edge = record;
    const struct frs_known_graph *graph =
        described_graph(process, thread, frs_handle_key(edge->head.marks, edge->first));
    if (!graph)
        return;
    struct frs_graph_edge_row row = {
        .id = frs_sink_new_id(process->sink, FRS_TABLE_GRAPH_EDGES),
        .graph_id = graph->id,
        .from_node = edge->head.detail,
        .to_node = edge->second,
        .programmatic = (edge->head.marks & FRS_MARK_PROGRAMMATIC) != 0,
    };
    frs_sink_add(process->sink, FRS_TABLE_GRAPH_EDGES, &row);
}

void frs_free_graphs(struct frs_process *process)
{
    frs_map_each(entry, &process->graphs)
        free_graph((struct frs_known_graph *)entry->value);
    frs_map_free(&process->graphs);
}
