/* The contract, probes 9 to 11 and 16: graphs. */
#include <sys/resource.h>

#include "common/map.h"
#include "tests/gpu/probe.h"

static uint64_t node_id(CUgraphNode node)
{
    uint64_t id;
    CALL(cuptiGetGraphNodeId, node, &id);
    return id;
}

/* What a graph's resource callback is about, if it is this callback. */
static const CUpti_GraphData *graph_data(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                         const void *data, CUpti_CallbackId wanted)
{
    bool matches = domain == CUPTI_CB_DOMAIN_RESOURCE && id == wanted;
    return matches ? ((const CUpti_ResourceData *)data)->resourceDescriptor : NULL;
}

static struct frs_map originals; /* of clones, by node id */

static void note_clone(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_GraphData *clone =
        graph_data(domain, id, data, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    if (clone)
        frs_assert_ok(frs_map_put(&originals, node_id(clone->node), node_id(clone->originalNode)));
}

static void list_nodes(struct frs_map *runs, CUgraph diamond, CUgraphNode nodes[4])
{
    size_t count = 4;
    CALL(cuGraphGetNodes, diamond, nodes, &count);
    for (size_t i = 0; i < count; i++)
        frs_assert_ok(frs_map_put(runs, node_id(nodes[i]), 0));
}

FRS_TEST(probe_09_clone_callbacks_lead_from_records_to_nodes)
{
    watch.on_callback = note_clone;
    begin_watched();
    CUgraph graph = capture_diamond();
    CUgraph child = capture_diamond();
    struct frs_map runs = {0}; /* by the id of a node that the program made */
    CUgraphNode nodes[4];
    list_nodes(&runs, child, nodes);
    list_nodes(&runs, graph, nodes);
    CUgraphNode node;
    CALL(cuGraphAddChildGraphNode, &node, graph, nodes, FRS_COUNT(nodes), child);
    CUgraphExec exec;
    CALL(cuGraphInstantiate, &exec, graph, 0);
    CALL(cuGraphDestroy, graph);
    uint32_t exec_id;
    CALL(cuptiGetGraphExecId, exec, &exec_id);
    uint32_t launches[2];
    for (int i = 0; i < 2; i++) {
        CALL(cuGraphLaunch, exec, NULL);
        launches[i] = watch_last_id();
    }
    CALL(cuCtxSynchronize);
    watch_flush();
    frs_vec_each(op, &watch.ops) {
        uint64_t id = op->node_id;
        for (size_t hops = 0; hops < originals.count && !frs_map_find(&runs, id); hops++)
            id = frs_map_get(&originals, id, id);
        measured("kind %2d, id %u, graph %u, stream %u, node %#" PRIx64 " from %#" PRIx64, op->kind,
                 op->correlation, op->graph_id, op->stream_id, op->node_id, id);
        if (frs_map_find(&runs, id) && op->graph_id == exec_id &&
            (op->correlation == launches[0] || op->correlation == launches[1]))
            ++*frs_map_find(&runs, id);
    }
    ck_assert_int_eq(watch.op_count, 16);
    frs_map_each(entry, &runs)
        ck_assert_msg(entry->value == 2, "node %#" PRIx64 " has %" PRId64 " records", entry->key,
                      entry->value);
    frs_map_free(&runs);
}

enum {
    MOST_EDGES = 64
};

struct edges {
    CUgraphNode from[MOST_EDGES];
    CUgraphNode to[MOST_EDGES];
    CUgraphEdgeData data[MOST_EDGES];
    size_t count;
};

static struct edges from_resource_callbacks;
static struct edges asked_in_callback;

static void read_edges(CUgraph graph, struct edges *edges)
{
    /* As the tracer does, it first asks for the number alone. */
    ck_assert_int_eq(get_edges(graph, NULL, NULL, NULL, &edges->count), 0);
    ck_assert_int_le(edges->count, MOST_EDGES);
    ck_assert_int_eq(get_edges(graph, edges->from, edges->to, edges->data, &edges->count), 0);
}

static void note_edges(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_GraphData *edge =
        graph_data(domain, id, data, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
    struct edges *edges = &from_resource_callbacks;
    if (edge && edges->count < MOST_EDGES) {
        edges->from[edges->count] = edge->dependency;
        edges->to[edges->count++] = edge->node;
    }
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        id == CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags &&
        call->callbackSite == CUPTI_API_EXIT)
        read_edges(((const cuGraphInstantiateWithFlags_params *)call->functionParams)->hGraph,
                   &asked_in_callback);
}

static size_t count_common(const struct edges *wanted, const struct edges *found)
{
    size_t common = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        bool is_found = false;
        for (size_t k = 0; k < found->count; k++)
            is_found |= wanted->from[i] == found->from[k] && wanted->to[i] == found->to[k];
        common += is_found;
    }
    return common;
}

static CUgraph capture_dependent_pair(void)
{
    load_dependent_pair();
    CUstream stream = rig_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch_dependent_pair(stream, 0);
    CALL(cuStreamEndCapture, stream, &graph);
    return graph;
}

/* First a diamond, then a programmatic edge. The tracer asks, so callbacks are only counted. */
FRS_TEST_LOOP(probe_10_edges_can_be_asked_for_inside_a_callback, 2)
{
    watch.on_callback = note_edges;
    begin_watched();
    CUgraph graph = _i ? capture_dependent_pair() : capture_diamond();
    CUgraphExec exec;
    CALL(cuGraphInstantiate, &exec, graph, 0);
    struct edges own;
    read_edges(graph, &own);
    size_t by_callback = count_common(&own, &from_resource_callbacks);
    size_t by_asking = count_common(&own, &asked_in_callback);
    measured("%zu edges: %zu among %zu dependency callbacks, %zu by asking", own.count, by_callback,
             from_resource_callbacks.count, by_asking);
    ck_assert_int_eq(own.count, _i ? 1 : 4);
    ck_assert_int_eq(by_asking, own.count);
    ck_assert_int_eq(asked_in_callback.data[0].type,
                     _i ? CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC : CU_GRAPH_DEPENDENCY_TYPE_DEFAULT);
    if (_i)
        ck_assert_int_eq(get_edges(graph, own.from, own.to, NULL, &own.count),
                         CUDA_ERROR_LOSSY_QUERY);
}

/* With copy and memset records on, then off. Only the first has to keep its times. */
FRS_TEST_LOOP(probe_11_long_graph_runs_keep_their_times, 2)
{
    watch.counts_only = true;
    watch.kernels_only = _i;
    frs_use_driver();
    size_t limit = 8;
    CALL(cuptiActivitySetAttribute, CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT,
         &(size_t){sizeof limit}, &limit);
    begin_watched();
    CUgraph graph = capture_diamond();
    const int64_t kernels = 50;
    CUgraphNode last = NULL;
    for (int i = 2; i < kernels; i++) {
        CUgraphNode before = last;
        CALL(cuGraphAddKernelNode, &last, graph, &before, before != NULL,
             &(CUDA_KERNEL_NODE_PARAMS){rig.empty, 1, 1, 1, 1, 1, .blockDimZ = 1});
    }
    CUgraphExec exec;
    CALL(cuGraphInstantiate, &exec, graph, 0);
    int64_t launches = sized(40000, 400);
    for (int64_t i = 1; i <= launches; i++) {
        CALL(cuGraphLaunch, exec, NULL);
        if (i % 200 == 0) {
            CALL(cuStreamSynchronize, NULL);
            CALL(cuptiActivityFlushAll, 0);
        }
    }
    size_t dropped = watch_flush();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    measured("%s: %" PRId64 " kernels, %" PRId64 " untimed, %zu dropped, peak %ld MiB",
             _i ? "kernels only" : "all kinds", watch.kernel_count, watch.untimed_count, dropped,
             usage.ru_maxrss >> 10);
    ck_assert_int_gt(watch.kernel_count, 0);
    ck_assert(watch.kernels_only ||
              (watch.kernel_count == kernels * launches && !watch.untimed_count));
}

static void *flush_and_switch_timing(void *unused)
{
    CALL(cuptiActivityFlushAll, 0);
    CALL(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return unused;
}

/* The tracer's thread does these at any time, and a global capture binds every thread. */
FRS_TEST(probe_16_another_threads_flush_spares_a_capture)
{
    begin_watched();
    CUstream stream = rig_stream(CU_STREAM_DEFAULT);
    rig_spin(stream, 20 * FRS_NS_PER_MS);
    CALL(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    rig_empty(stream);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, flush_and_switch_timing, NULL), 0);
    pthread_join(thread, NULL);
    rig_empty(stream);
    CUgraph graph;
    CUgraphExec exec;
    assert_result(CUDA_SUCCESS, cuStreamEndCapture, stream, &graph);
    CALL(cuGraphInstantiate, &exec, graph, 0);
    CALL(cuGraphLaunch, exec, stream);
    CALL(cuCtxSynchronize);
    watch_flush();
    ck_assert_int_eq(watch.kernel_count, 3);
    ck_assert_int_eq(watch.untimed_count, 0);
}
