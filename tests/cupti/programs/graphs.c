/* Kernel nodes are told apart by the size of their grid. */
#include <stddef.h>

#include "client.h"

static CUgraph new_graph(void)
{
    CUgraph graph;
    CU(cuGraphCreate, &graph, 0);
    return graph;
}

static CUDA_KERNEL_NODE_PARAMS kernel_of(unsigned grid)
{
    return (CUDA_KERNEL_NODE_PARAMS){.func = empty_kernel,
                                     .gridDimX = grid,
                                     .gridDimY = 1,
                                     .gridDimZ = 1,
                                     .blockDimX = 32,
                                     .blockDimY = 1,
                                     .blockDimZ = 1};
}

/* `after` may be NULL. */
static CUgraphNode add_kernel(CUgraph graph, unsigned grid, CUgraphNode after)
{
    CUDA_KERNEL_NODE_PARAMS kernel = kernel_of(grid);
    CUgraphNode node;
    CU(cuGraphAddKernelNode, &node, graph, &after, after ? 1 : 0, &kernel);
    return node;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    CU(cuGraphInstantiate, &executable, graph, 0);
    return executable;
}

static void run(CUgraphExec executable, CUstream stream)
{
    CU(cuGraphLaunch, executable, stream);
    CU(cuStreamSynchronize, stream);
}

static void hand_over(CUstream from, CUstream to)
{
    CUevent event = new_event();
    CU(cuEventRecord, event, from);
    CU(cuStreamWaitEvent, to, event, 0);
    CU(cuEventDestroy, event);
}

/* 1 -> (2, memset -> copy) -> 4. Kernel 8 runs beside the capture, and 9 after it. */
static void diamond(void)
{
    use_device(0);
    CUstream origin = new_stream(CU_STREAM_NON_BLOCKING), side = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream bystander = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr memory = new_memory(1024);
    CUgraph graph;
    CU(cuStreamBeginCapture, origin, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(1, origin);
    hand_over(origin, side);
    launch(2, origin);
    launch(8, bystander);
    CU(cuMemsetD8Async, memory, 1, 256, side);
    CU(cuMemcpyDtoDAsync, memory + 512, memory, 128, side);
    hand_over(side, origin);
    launch(4, origin);
    CU(cuStreamEndCapture, origin, &graph);
    launch(9, side);

    CUgraphExec executable = instantiate(graph);
    CU(cuGraphDestroy, graph);
    CU(cuProfilerStart, );
    for (int i = 0; i < repeats; i++)
        CU(cuGraphLaunch, executable, origin);
    CU(cuGraphExecDestroy, executable);
    CU(cuCtxSynchronize, );
}

/* 1 -> child (2 -> 3, 4) -> empty -> host -> 5 */
static void nested(void)
{
    use_device(0);
    CUgraph graph = new_graph(), child = new_graph();
    add_kernel(child, 3, add_kernel(child, 2, NULL));
    add_kernel(child, 4, NULL);
    CUgraphNode first = add_kernel(graph, 1, NULL), inner, empty, host;
    CUDA_HOST_NODE_PARAMS function = {.fn = do_nothing};
    CU(cuGraphAddChildGraphNode, &inner, graph, &first, 1, child);
    CU(cuGraphAddEmptyNode, &empty, graph, &inner, 1);
    CU(cuGraphAddHostNode, &host, graph, &empty, 1, &function);
    add_kernel(graph, 5, host);
    run(instantiate(graph), new_stream(CU_STREAM_NON_BLOCKING));
}

/* A chain 1 -> 2 -> 3, updated to 4 -> 5 -> 6, then replaced by a fan 7 -> (8, 9). */
static void updates(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph chains[2] = {new_graph(), new_graph()}, fan = new_graph();
    for (unsigned i = 0; i < 2; i++) {
        CUgraphNode last = NULL;
        for (unsigned grid = 3 * i + 1; grid <= 3 * i + 3; grid++)
            last = add_kernel(chains[i], grid, last);
    }
    CUgraphNode root = add_kernel(fan, 7, NULL);
    add_kernel(fan, 8, root);
    add_kernel(fan, 9, root);

    CUgraphExecUpdateResultInfo outcome;
    CUgraphExec executable = instantiate(chains[0]);
    run(executable, stream);
    CU(cuGraphExecUpdate, executable, chains[1], &outcome);
    run(executable, stream);
    CU_FAILS(cuGraphExecUpdate, executable, fan, &outcome);
    CU(cuGraphExecDestroy, executable);
    run(instantiate(fan), stream);
}

/* 1 -> 2 -> 3 runs whole, without 2, and whole again. */
static void switched(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph = new_graph();
    CUgraphNode middle = add_kernel(graph, 2, add_kernel(graph, 1, NULL));
    add_kernel(graph, 3, middle);
    CUgraphExec executable = instantiate(graph);
    for (unsigned round = 0; round < 3; round++) {
        CU(cuGraphNodeSetEnabled, executable, middle, round != 1);
        run(executable, stream);
    }
}

/* Kernel 2 may start before kernel 1 has ended. */
static void dependent(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {2, 1, 1, 32, 1, 1, 0, stream, &early, 1};
    CUgraph graph;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(1, stream);
    CU(cuLaunchKernelEx, &config, empty_kernel, NULL, NULL);
    launch(3, stream);
    CU(cuStreamEndCapture, stream, &graph);
    run(instantiate(graph), stream);
}

/* 1 -> copy -> 2 */
static void large_copy(void)
{
    const size_t bytes = 512 << 20;
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr memory = new_memory(2 * bytes);
    CUgraph graph;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(1, stream);
    CU(cuMemcpyDtoDAsync, memory + bytes, memory, bytes, stream);
    launch(2, stream);
    CU(cuStreamEndCapture, stream, &graph);
    run(instantiate(graph), stream);
}

/* A capture that fails still ends: kernel 2 runs. */
static void spoilt(void)
{
    use_device(0);
    CUgraph graph;
    CU(cuStreamBeginCapture, CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(1, CU_STREAM_PER_THREAD);
    CU_FAILS(cuStreamSynchronize, CU_STREAM_PER_THREAD);
    CU_FAILS(cuStreamEndCapture, CU_STREAM_PER_THREAD, &graph);
    launch(2, CU_STREAM_PER_THREAD);
    CU(cuStreamSynchronize, CU_STREAM_PER_THREAD);
}

static void *begin_capture(void *stream)
{
    use_device(0);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    return NULL;
}

/* Another thread begins the capture that takes kernel 2. */
static void begun_elsewhere(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    launch(1, stream);
    on_new_thread(begin_capture, stream);
    launch(2, stream);
    CU(cuStreamEndCapture, stream, &graph);
    launch(3, stream);
    CU(cuStreamSynchronize, stream);
}

/* A capture goes with its context, whose successor has the same handle: kernel 2 runs. */
static void abandoned(void)
{
    use_device(0);
    CU(cuStreamBeginCapture, CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_RELAXED);
    launch(1, CU_STREAM_PER_THREAD);
    CU(cuDevicePrimaryCtxReset, 0);
    use_device(0);
    launch(2, CU_STREAM_PER_THREAD);
    CU(cuStreamSynchronize, CU_STREAM_PER_THREAD);
}

/* Device 0's stream begins a capture while device 1 is current. */
static CUstream begin_capture_from_other_device(void)
{
    use_device(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    use_device(1);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    return stream;
}

/* Kernel 1 is captured, and kernel 2 runs. */
static void other_context_ends(void)
{
    CUstream stream = begin_capture_from_other_device();
    CUgraph graph;
    CU(cuDevicePrimaryCtxRelease, 1);
    use_device(0);
    launch(1, stream);
    CU(cuStreamEndCapture, stream, &graph);
    launch(2, stream);
    CU(cuStreamSynchronize, stream);
}

/* Kernel 1 is captured. Kernel 2 runs on a stream that had joined, and 3 on the reused handle. */
static void own_context_ends(void)
{
    CUstream origin = begin_capture_from_other_device();
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    use_device(0);
    hand_over(origin, side);
    use_device(1);
    launch(1, side);
    CU(cuDevicePrimaryCtxReset, 0);
    launch(2, side);
    CUstream heir = new_stream(CU_STREAM_NON_BLOCKING);
    expect(heir == origin, 1, "reusing the handle");
    launch(3, heir);
    CU(cuCtxSynchronize, );
}

/* A stream that had joined goes with its context. Kernel 1 is captured; 2, on its handle, runs. */
static void side_context_ends(void)
{
    CUstream origin = begin_capture_from_other_device();
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    use_device(0);
    hand_over(origin, side);
    CU(cuDevicePrimaryCtxReset, 1);
    launch(1, origin);
    CUstream heir = new_stream(CU_STREAM_NON_BLOCKING);
    expect(heir == side, 1, "reusing the handle");
    launch(2, heir);
    CU(cuStreamSynchronize, heir);
}

const struct scenario scenarios[] = {
    {"diamond", diamond},
    {"nested", nested},
    {"updates", updates},
    {"switched", switched},
    {"dependent", dependent},
    {"large-copy", large_copy},
    {"spoilt", spoilt},
    {"begun-elsewhere", begun_elsewhere},
    {"abandoned", abandoned},
    {"other-context-ends", other_context_ends},
    {"own-context-ends", own_context_ends},
    {"side-context-ends", side_context_ends},
    {0},
};
