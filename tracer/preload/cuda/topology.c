#include "tracer/preload/cuda/topology.h"

#include "common/map.h"
#include "tracer/preload/cuda/describe.h"
#include "tracer/preload/cuda/library.h"

enum {
    DEEPEST_CHILD = 64
};

#define NO_NODE UINT32_MAX

/* One graph's nodes. A child graph has two places in the flat list, and any other node one. */
struct level {
    CUgraphNode *handles;
    size_t count;
    struct frs_map first, last; /* by handle */
};

static int check(CUresult result)
{
    return result == CUDA_SUCCESS ? 0 : frs_fail(-EIO, "the driver returned %d", result);
}

static void describe_kernel(CUgraphNode node, struct frs_observed_op *op)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
    if (!frs_driver.kernel_node || frs_driver.kernel_node(node, &kernel) != CUDA_SUCCESS)
        return;
    FRS_DESCRIBE_SHAPE(op, &kernel);
    if (kernel.kern && frs_driver.kernel_name)
        frs_driver.kernel_name(&op->name, kernel.kern);
    else if (kernel.func && frs_driver.function_name)
        frs_driver.function_name(&op->name, kernel.func);
}

static void describe_copy(CUgraphNode node, struct frs_observed_op *op)
{
    CUDA_MEMCPY3D copy = {0};
    if (frs_driver.copy_node && frs_driver.copy_node(node, &copy) == CUDA_SUCCESS)
        frs_describe_copy_3d(&copy, op);
}

static void describe_memset(CUgraphNode node, struct frs_observed_op *op)
{
    CUDA_MEMSET_NODE_PARAMS set = {0};
    if (!frs_driver.memset_node || frs_driver.memset_node(node, &set) != CUDA_SUCCESS)
        return;
    op->dst_address = set.dst;
    op->bytes = set.width * set.elementSize * set.height;
    op->flags = set.height > 1 ? FRS_OP_FLAG_STRIDED : 0;
}

static void describe_node(CUgraphNode handle, struct frs_graph_topology_node *node)
{
    node->has_op = true;
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        frs_observed_op_begin(&node->op, FRS_OP_KERNEL);
        describe_kernel(handle, &node->op);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        frs_observed_op_begin(&node->op, FRS_OP_MEMCPY);
        describe_copy(handle, &node->op);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        frs_observed_op_begin(&node->op, FRS_OP_MEMSET);
        describe_memset(handle, &node->op);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
        frs_observed_op_begin(&node->op, FRS_OP_HOST_FN);
        break;
    default:
        node->has_op = false;
        break;
    }
}

static int add_edge(struct frs_graph_topology *topology, uint32_t from, uint32_t to,
                    bool is_programmatic)
{
    return frs_vec_push(&topology->edges,
                        (struct frs_graph_topology_edge){from, to, is_programmatic});
}

/* Ties the nodes that begin or end a child graph to the two around it. */
static int tie_child(struct frs_graph_topology *topology, uint32_t before, uint32_t after,
                     size_t first_edge)
{
    struct {
        bool follows, is_followed;
    } *inner = calloc(after - before, sizeof *inner);
    if (!inner)
        return frs_fail_memory();
    for (size_t i = first_edge; i < topology->edges.count; i++) {
        const struct frs_graph_topology_edge *edge = &topology->edges.items[i];
        inner[edge->from - before].is_followed |= !edge->is_programmatic;
        inner[edge->to - before].follows = true;
    }
    int err = after == before + 1 ? add_edge(topology, before, after, false) : 0;
    for (uint32_t node = before + 1; node < after && !err; node++) {
        if (!inner[node - before].follows)
            err = add_edge(topology, before, node, false);
        if (!inner[node - before].is_followed && !err)
            err = add_edge(topology, node, after, false);
    }
    free(inner);
    return err;
}

static int read_graph(CUgraph graph, int depth, struct frs_graph_topology *topology);

/* The child's own node comes before all of its nodes, and one that we add comes after them. */
static int read_child(CUgraphNode handle, int depth, struct frs_graph_topology *topology)
{
    uint32_t before = topology->nodes.count - 1;
    size_t first_edge = topology->edges.count;
    CUgraph child = NULL;
    int err = check(frs_driver.child_graph(handle, &child));
    if (!err)
        err = read_graph(child, depth + 1, topology);
    uint32_t after = topology->nodes.count;
    if (!err)
        err = frs_vec_push(&topology->nodes,
                           (struct frs_graph_topology_node){.type = CU_GRAPH_NODE_TYPE_EMPTY});
    return err ? err : tie_child(topology, before, after, first_edge);
}

static int read_node(CUgraphNode handle, int depth, struct level *level,
                     struct frs_graph_topology *topology)
{
    struct frs_graph_topology_node node = {0};
    int err = check(frs_driver.node_type(handle, &node.type));
    if (!err)
        err = frs_cupti_check(frs_cupti.cuptiGetGraphNodeId(handle, &node.id), "a node's id");
    if (err)
        return err;
    describe_node(handle, &node);
    err = frs_map_put(&level->first, (uintptr_t)handle, topology->nodes.count);
    if (!err)
        err = frs_vec_push(&topology->nodes, node);
    if (!err && node.type == CU_GRAPH_NODE_TYPE_GRAPH)
        err = read_child(handle, depth, topology);
    return err ? err : frs_map_put(&level->last, (uintptr_t)handle, topology->nodes.count - 1);
}

static int read_edges(CUgraph graph, const struct level *level, struct frs_graph_topology *topology)
{
    size_t count = 0;
    int err = check(frs_driver.graph_edges(graph, NULL, NULL, NULL, &count));
    if (err || count == 0)
        return err;

    CUgraphNode *from = calloc(count, sizeof *from);
    CUgraphNode *to = calloc(count, sizeof *to);
    /* Without this, a graph that has a programmatic edge refuses the query. */
    CUgraphEdgeData *data = calloc(count, sizeof *data);
    err = from && to && data ? check(frs_driver.graph_edges(graph, from, to, data, &count))
                             : frs_fail_memory();
    for (size_t i = 0; i < count && !err; i++) {
        uint32_t source = frs_map_get(&level->last, (uintptr_t)from[i], NO_NODE);
        uint32_t target = frs_map_get(&level->first, (uintptr_t)to[i], NO_NODE);
        /* Any other port than the default fires before the kernel has ended. */
        bool is_early = data[i].type != CU_GRAPH_DEPENDENCY_TYPE_DEFAULT || data[i].from_port != 0;
        if (source != NO_NODE && target != NO_NODE)
            err = add_edge(topology, source, target, is_early);
    }
    free(from);
    free(to);
    free(data);
    return err;
}

static int read_graph(CUgraph graph, int depth, struct frs_graph_topology *topology)
{
    struct level level = {0};
    if (depth > DEEPEST_CHILD)
        return frs_fail(-E2BIG, "child graphs nest more than %d deep", DEEPEST_CHILD);
    int err = check(frs_driver.graph_nodes(graph, NULL, &level.count));
    if (err || level.count == 0)
        return err;

    level.handles = calloc(level.count, sizeof *level.handles);
    err = level.handles ? check(frs_driver.graph_nodes(graph, level.handles, &level.count))
                        : frs_fail_memory();
    for (size_t i = 0; i < level.count && !err; i++)
        err = read_node(level.handles[i], depth, &level, topology);
    if (!err)
        err = read_edges(graph, &level, topology);
    free(level.handles);
    frs_map_free(&level.first);
    frs_map_free(&level.last);
    return err;
}

int frs_graph_topology_read(CUgraph graph, struct frs_graph_topology *topology)
{
    if (!frs_driver.graph_nodes || !frs_driver.graph_edges || !frs_driver.node_type ||
        !frs_driver.child_graph)
        return frs_fail(-ENOSYS, "the driver is older than CUDA 12.3");
    return read_graph(graph, 0, topology);
}

void frs_graph_topology_free(struct frs_graph_topology *topology)
{
    frs_vec_free(&topology->nodes);
    frs_vec_free(&topology->edges);
}
