/*
 * Leads from a record of a graph's op to its node. Instantiation gives each node a new id, which
 * CUPTI's clone callbacks announce. But the driver also lays child graphs flat, each in the place
 * of its node, and numbers the result; nothing promises that the callbacks come after that. So a
 * graph with children is indexed both ways, and a record must look like the kernel that it is taken
 * for.
 */
#include "tracer/preload/cuda/graphs.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/map.h"
#include "tracer/preload/cuda/describe.h"
#include "tracer/preload/cuda/tags.h"
#include "tracer/preload/cuda/topology.h"
#include "tracer/preload/emit.h"

/*
 * Records come after their graph has gone. So a destroyed graph is forgotten only once it is this
 * old, and the destroyed ones have this many nodes.
 */
#define KEPT_FOR_NS (10 * FRS_NS_PER_S)
#define KEPT_NODES 65536

struct node {
    uint64_t origin_id; /* CUPTI's id of it in the graph that was instantiated */
    uint64_t likeness;  /* of a kernel in a graph with children; 0 lets any record match */
    struct executable *graph;
    uint32_t number;
    enum frs_op_kind kind;
    bool has_op, is_disabled, was_cloned;
    struct frs_node_tag tag;
};

struct executable {
    struct executable *next_destroyed;
    int64_t destroyed_ns;
    bool was_updated;
    bool is_flat;                 /* its records are thought to name nodes by their flat numbers */
    FRS_VEC(uint64_t) record_ids; /* the ids that its nodes may have in records */
    size_t count;
    struct node nodes[];
};

/* Guards what follows. Buffer callbacks take it, so it is never held across a call to CUDA. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frs_map executables;     /* by handle */
static struct frs_map nodes_by_record; /* by each of record_ids */
static struct frs_map nodes_by_origin; /* by handle and origin_id, mixed */
static struct executable *oldest_destroyed, *newest_destroyed;
static size_t destroyed_nodes;

/* While this thread instantiates: each clone's id leads to that of the node it was made from. */
static _Thread_local struct frs_map originals;
static _Thread_local bool is_instantiating;

static void *pointer_in(const struct frs_map *map, uint64_t key)
{
    return (void *)frs_map_get(map, key, 0);
}

void frs_graphs_node_cloned(CUgraphNode original, CUgraphNode clone)
{
    if (!is_instantiating)
        return;
    uint64_t original_id = frs_node_id(original), clone_id = frs_node_id(clone);
    if (clone_id && clone_id != original_id)
        frs_map_put(&originals, clone_id, (int64_t)original_id);
}

void frs_graphs_instantiating(void)
{
    is_instantiating = true;
}

/* An id is its graph's id and then the node's place there. */
static uint64_t id_in(uint32_t graph_id, uint64_t node_id)
{
    return (uint64_t)graph_id << 32 | (uint32_t)node_id;
}

static uint64_t flat_key(uint32_t graph_id, uint32_t flat_number)
{
    return frs_hash_mix(frs_hash_mix(0, graph_id), flat_number);
}

static uint64_t likeness_of(const struct frs_observed_op *op)
{
    if (op->kind != FRS_OP_KERNEL || !op->name)
        return 0;
    return frs_hash_mix(frs_hash_bytes(op->name, strlen(op->name)),
                        frs_hash_bytes(op->grid, sizeof op->grid));
}

static uint64_t origin_key(CUgraphExec handle, uint64_t origin_id)
{
    return frs_hash_mix(frs_hash_mix(0, (uintptr_t)handle), origin_id);
}

static void apply_tag(const struct node *node, struct frs_observed_op *op)
{
    op->name = node->tag.name ? node->tag.name : op->name;
    op->source_id = node->tag.source_id;
}

/* A node may be cloned more than once on its way in, and into more than one piece. */
static struct node *origin_of(CUgraphExec handle, uint64_t id)
{
    struct node *node = NULL;
    for (size_t hops = 0; !node && hops < originals.count; hops++) {
        const int64_t *original = frs_map_find(&originals, id);
        if (!original)
            break;
        id = (uint64_t)*original;
        node = pointer_in(&nodes_by_origin, origin_key(handle, id));
    }
    return node;
}

static bool owns(const struct executable *graph, uint64_t record_id)
{
    uintptr_t node = (uintptr_t)pointer_in(&nodes_by_record, record_id);
    return node - (uintptr_t)graph->nodes < graph->count * sizeof *graph->nodes;
}

static int index_record(struct executable *graph, const struct node *node, uint64_t record_id)
{
    if (owns(graph, record_id))
        return frs_fail(-EEXIST, "CUPTI did not say which node each record will name");
    int err = frs_vec_push(&graph->record_ids, record_id);
    return err ? err : frs_map_put(&nodes_by_record, record_id, (intptr_t)node);
}

static int index_clones(CUgraphExec handle, struct executable *graph)
{
    int err = 0;
    frs_map_each(clone, &originals) {
        struct node *node = origin_of(handle, clone->key);
        if (node && !err) {
            node->was_cloned = true;
            err = index_record(graph, node, clone->key);
        }
    }
    return err;
}

/* With no children, a node for which no clone was announced is taken to keep its place. */
static int index_places(uint32_t id, struct executable *graph)
{
    int err = 0;
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count && !err; node++) {
        if (node->has_op && !node->was_cloned)
            err = index_record(graph, node, id_in(id, node->origin_id));
    }
    return err;
}

static int index_flat_numbers(uint32_t id, struct executable *graph,
                              const struct frs_graph_topology *topology)
{
    /* Clones that are not all in the executable graph were announced too early. */
    frs_vec_each(record_id, &graph->record_ids)
        graph->is_flat |= *record_id >> 32 != id;
    int err = 0;
    uint32_t flat_number = 0;
    for (struct node *node = graph->nodes; node < graph->nodes + graph->count && !err; node++) {
        const struct frs_graph_topology_node *read = &topology->nodes.items[node->number];
        if (node->has_op) {
            graph->is_flat |= !node->was_cloned;
            err = index_record(graph, node, flat_key(id, flat_number));
        }
        flat_number += read->id && read->type != CU_GRAPH_NODE_TYPE_GRAPH;
    }
    return err;
}

static int keep(CUgraphExec handle, uint32_t id, struct frs_graph_topology *topology)
{
    size_t count = topology->nodes.count;
    struct executable *graph = calloc(1, sizeof *graph + count * sizeof *graph->nodes);
    if (!graph || frs_map_put(&executables, (uintptr_t)handle, (intptr_t)graph) != 0) {
        free(graph);
        return frs_fail_memory();
    }
    bool has_children = false;
    frs_vec_each(read, &topology->nodes)
        has_children |= read->type == CU_GRAPH_NODE_TYPE_GRAPH;
    int err = 0;
    for (graph->count = 0; graph->count < count && !err; graph->count++) {
        struct frs_graph_topology_node *read = &topology->nodes.items[graph->count];
        struct node *node = &graph->nodes[graph->count];

        *node = (struct node){
            .origin_id = read->id,
            .likeness = has_children && read->has_op ? likeness_of(&read->op) : 0,
            .graph = graph,
            .number = graph->count,
            .kind = read->op.kind,
            .has_op = read->has_op,
            .tag = frs_tag_of_node(read->id),
        };
        apply_tag(node, &read->op);
        if (node->has_op)
            err = frs_map_put(&nodes_by_origin, origin_key(handle, read->id), (intptr_t)node);
    }
    if (err || (err = index_clones(handle, graph)))
        return err;
    return has_children ? index_flat_numbers(id, graph, topology) : index_places(id, graph);
}

static void note_unseen_order(CUgraphNodeType type)
{
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, "conditional graph nodes, whose bodies have no edges");
    else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
             type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP || type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT ||
             type == CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL)
        frs_emit_note(FRS_NOTE_UNKNOWN, 1,
                      "graph nodes that wait for or signal work outside their graph");
}

static void report_topology(CUgraphExec handle, struct frs_graph_topology *topology)
{
    frs_vec_each(node, &topology->nodes) {
        frs_emit_graph_node((uintptr_t)handle, node - topology->nodes.items, node->id,
                            node->has_op ? &node->op : NULL);
        note_unseen_order(node->type);
    }
    frs_vec_each(edge, &topology->edges)
        frs_emit_graph_edge((uintptr_t)handle, edge->from, edge->to, edge->is_programmatic);
}

static int follow_instantiation(CUgraphExec handle, CUgraph source)
{
    struct frs_graph_topology topology = {0};
    uint32_t id = 0;
    if (secure_getenv("FRESHET_NO_GRAPH_QUERIES"))
        return frs_fail(-EPERM, "FRESHET_NO_GRAPH_QUERIES is set");
    if (frs_cupti.cuptiGetGraphExecId)
        frs_cupti.cuptiGetGraphExecId(handle, &id);

    int err = frs_graph_topology_read(source, &topology);
    if (!err) {
        pthread_mutex_lock(&lock);
        err = keep(handle, id, &topology);
        pthread_mutex_unlock(&lock);
    }
    if (!err)
        report_topology(handle, &topology);
    frs_graph_topology_free(&topology);
    return err;
}

void frs_graphs_instantiated(CUgraphExec executable, CUgraph source)
{
    is_instantiating = false;
    /* A graph that went with its context leaves its handle free for another. */
    frs_graphs_destroyed(executable);
    if (executable && follow_instantiation(executable, source) != 0) {
        char message[256];
        snprintf(message, sizeof message, "graphs whose edges could not be read: %s",
                 frs_error_message());
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, message);
        frs_graphs_destroyed(executable);
    }
    frs_map_free(&originals);
}

static void report_bare_node(CUgraphExec handle, const struct node *node)
{
    struct frs_observed_op op;
    frs_observed_op_begin(&op, node->kind);
    apply_tag(node, &op);
    frs_emit_graph_node((uintptr_t)handle, node->number, 0, node->is_disabled ? NULL : &op);
}

/*
 * An update changes parameters, never nodes or edges. Some programs update before every launch, so
 * rather than read the graph each time we forget the parameters once, and leave them to the
 * records.
 */
void frs_graphs_updated(CUgraphExec executable)
{
    pthread_mutex_lock(&lock);
    struct executable *graph = pointer_in(&executables, (uintptr_t)executable);
    for (size_t i = 0; graph && !graph->was_updated && i < graph->count; i++) {
        graph->nodes[i].tag = (struct frs_node_tag){0};
        graph->nodes[i].likeness = 0;
        if (graph->nodes[i].has_op)
            report_bare_node(executable, &graph->nodes[i]);
    }
    if (graph)
        graph->was_updated = true;
    pthread_mutex_unlock(&lock);
}

void frs_graphs_switched(CUgraphExec executable, CUgraphNode node, bool is_enabled)
{
    uint64_t key = origin_key(executable, frs_node_id(node));
    pthread_mutex_lock(&lock);
    struct node *known = pointer_in(&nodes_by_origin, key);
    if (known && known->is_disabled == is_enabled) {
        known->is_disabled = !is_enabled;
        report_bare_node(executable, known);
    }
    pthread_mutex_unlock(&lock);
}

static void forget_oldest(void)
{
    struct executable *graph = oldest_destroyed;
    frs_vec_each(record_id, &graph->record_ids) {
        if (owns(graph, *record_id))
            frs_map_remove(&nodes_by_record, *record_id);
    }
    frs_vec_free(&graph->record_ids);
    oldest_destroyed = graph->next_destroyed;
    destroyed_nodes -= graph->count + 1;
    free(graph);
}

void frs_graphs_destroyed(CUgraphExec executable)
{
    pthread_mutex_lock(&lock);
    struct executable *graph = pointer_in(&executables, (uintptr_t)executable);
    if (graph) {
        frs_map_remove(&executables, (uintptr_t)executable);
        for (size_t i = 0; i < graph->count; i++)
            frs_map_remove(&nodes_by_origin, origin_key(executable, graph->nodes[i].origin_id));

        graph->destroyed_ns = frs_now_ns();
        while (oldest_destroyed && destroyed_nodes > KEPT_NODES &&
               graph->destroyed_ns - oldest_destroyed->destroyed_ns > KEPT_FOR_NS)
            forget_oldest();
        *(oldest_destroyed ? &newest_destroyed->next_destroyed : &oldest_destroyed) = graph;
        newest_destroyed = graph;
        destroyed_nodes += graph->count + 1;
    }
    pthread_mutex_unlock(&lock);
}

/* The driver may carry out a copy or a memset with a kernel. */
static bool may_be(const struct node *node, const struct frs_observed_op *op)
{
    return node && node->kind != FRS_OP_HOST_FN &&
           (!node->likeness || node->likeness == likeness_of(op));
}

static const struct node *find_node(const struct frs_gpu_run *run, const struct frs_observed_op *op)
{
    const struct node *cloned = pointer_in(&nodes_by_record, run->graph_node);
    /* A node that an update has replaced may bear the other graph's id, in the same place. */
    if (!cloned)
        cloned = pointer_in(&nodes_by_record, id_in(run->graph, run->graph_node));
    const struct node *flat =
        pointer_in(&nodes_by_record, flat_key(run->graph, (uint32_t)run->graph_node));
    bool may_be_cloned = may_be(cloned, op);
    if (!may_be(flat, op)) {
        if (may_be_cloned)
            cloned->graph->is_flat = false;
        return may_be_cloned ? cloned : NULL;
    }
    flat->graph->is_flat |= !may_be_cloned;
    return flat->graph->is_flat ? flat : cloned;
}

enum frs_op_kind frs_graphs_identify(struct frs_gpu_run *run, struct frs_observed_op *op)
{
    pthread_mutex_lock(&lock);
    const struct node *node = find_node(run, op);
    run->graph_node = node ? node->number + 1 : 0;
    if (node)
        apply_tag(node, op);
    enum frs_op_kind kind = node ? node->kind : op->kind;
    pthread_mutex_unlock(&lock);
    return kind;
}
