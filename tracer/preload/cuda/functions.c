/*
 * The one table of traced driver functions. It is keyed by name, not by callback id, so a build
 * against old headers also traces what a newer CUPTI reports.
 */
#include "tracer/preload/cuda/functions.h"

#include <cupti.h>
#include <string.h>

/* clang-format off */

/*
 * cuda.h renames functions by macro, so a name is only ever quoted or pasted where it first
 * arrives, and never handed on as it is.
 */
#define FIELD(params, field) {offsetof(params, field), sizeof(((params *)0)->field)}
#define ARG(function, field) FIELD(function##_params, field)
/* For functions newer than the oldest headers that we build with: a word of the struct. */
#define WORD(index) {(index) * 8, 8}
#define HALF(index) {(index) * 4, 4}

#define CALL(function, verb, ...) {#function, FRS_ACTION_##verb, __VA_ARGS__}
#define TIMED(function, verb) {.name = #function, .action = FRS_ACTION_##verb}
#define WITH(function, verb, role, field, ...) \
    {#function, FRS_ACTION_##verb, .role = FIELD(function##_params, field), __VA_ARGS__}
#define QUEUED(function, verb, ...) \
    {#function, FRS_ACTION_##verb, .stream = FIELD(function##_params, hStream), __VA_ARGS__}

#define SYNCHRONOUS(params) .flags = FRS_CALL_FLAG_SYNCHRONOUS
#define ASYNC(params) .stream = FIELD(params, hStream)
#define TO(params, field) .address = FIELD(params, field)
#define FROM(params, field) .source = FIELD(params, field)
#define TO_ANY(params) TO(params, dst)
#define TO_HOST(params) .to = FRS_SIDE_HOST, TO(params, dstHost)
#define TO_DEVICE(params) .to = FRS_SIDE_DEVICE, TO(params, dstDevice)
#define TO_PEER(params) .to = FRS_SIDE_PEER, TO(params, dstDevice)
#define TO_ARRAY(params) .to = FRS_SIDE_ARRAY
#define FROM_ANY(params) FROM(params, src)
#define FROM_HOST(params) .from = FRS_SIDE_HOST, FROM(params, srcHost)
#define FROM_DEVICE(params) .from = FRS_SIDE_DEVICE, FROM(params, srcDevice)
#define FROM_PEER(params) .from = FRS_SIDE_PEER, FROM(params, srcDevice)
#define FROM_ARRAY(params) .from = FRS_SIDE_ARRAY

#define COPY(function, mode, src, dst)                                         \
    {#function, FRS_ACTION_MEMCPY, mode(function##_params), FROM_##src(function##_params), \
     TO_##dst(function##_params), .bytes = FIELD(function##_params, ByteCount)}
#define SHAPED_COPY(function, mode, shape, ...)                                \
    {#function, FRS_ACTION_MEMCPY, FRS_LAYOUT_COPY_##shape, mode(function##_params), \
     .detail = FIELD(function##_params, pCopy), __VA_ARGS__}
#define BATCH_COPY(function, stream_word)                                      \
    {#function, FRS_ACTION_MEMCPY, FRS_LAYOUT_COPY_BATCH, .address = WORD(0), .source = WORD(1), \
     .detail = WORD(2), .count = WORD(3), .stream = WORD(stream_word)}
#define SET(function, mode, size)                                              \
    {#function, FRS_ACTION_MEMSET, mode(function##_params), TO(function##_params, dstDevice), \
     .element_bytes = (size), .bytes = FIELD(function##_params, N)}
#define SET_2D(function, mode, size)                                           \
    {#function, FRS_ACTION_MEMSET, mode(function##_params), TO(function##_params, dstDevice), \
     .element_bytes = (size), .bytes = FIELD(function##_params, Width),       \
     .count = FIELD(function##_params, Height)}
#define VALUE(function, verb, width)                                           \
    {#function, FRS_ACTION_##verb, .flags = (width) == 64 ? FRS_CALL_FLAG_VALUE_64 : 0, \
     .stream = FIELD(function##_params, stream), TO(function##_params, addr), \
     .value = FIELD(function##_params, value), .options = FIELD(function##_params, flags)}
#define VALUE_BATCH(function)                                                  \
    {#function, FRS_ACTION_STREAM_MARKER, FRS_LAYOUT_VALUE_BATCH,             \
     .stream = FIELD(function##_params, stream), .count = FIELD(function##_params, count), \
     .detail = FIELD(function##_params, paramArray)}
#define ALLOC(function, verb, kind, pointer, ...)                              \
    {#function, FRS_ACTION_##verb, .memory_kind = FRS_MEMORY_KIND_##kind,     \
     .created = FIELD(function##_params, pointer), .bytes = FIELD(function##_params, bytesize), \
     __VA_ARGS__}
#define INSTANTIATE(function)                                                  \
    {#function, FRS_ACTION_GRAPH_INSTANTIATE, .created = FIELD(function##_params, phGraphExec), \
     .source = FIELD(function##_params, hGraph)}
#define UPDATE(function) \
    {#function, FRS_ACTION_GRAPH_UPDATE, .graph = FIELD(function##_params, hGraphExec)}
#define PRIMARY(function, change, ...)                                         \
    {#function, FRS_ACTION_OTHER, FRS_LAYOUT_PRIMARY_##change,                \
     .detail = FIELD(function##_params, dev), __VA_ARGS__}

static const struct frs_driver_function functions[] = {
    /* Launches */
    QUEUED(cuLaunchKernel, LAUNCH, .layout = FRS_LAYOUT_LAUNCH, .kernel = ARG(cuLaunchKernel, f)),
    QUEUED(cuLaunchCooperativeKernel, LAUNCH, .layout = FRS_LAYOUT_COOPERATIVE,
           .kernel = ARG(cuLaunchCooperativeKernel, f)),
    WITH(cuLaunchKernelEx, LAUNCH, detail, config, .layout = FRS_LAYOUT_LAUNCH_CONFIG,
         .kernel = ARG(cuLaunchKernelEx, f)),
    WITH(cuLaunchCooperativeKernelMultiDevice, LAUNCH, detail, launchParamsList,
         .count = ARG(cuLaunchCooperativeKernelMultiDevice, numDevices),
         .layout = FRS_LAYOUT_LAUNCH_LIST),
    TIMED(cuLaunch, LAUNCH),
    TIMED(cuLaunchGrid, LAUNCH),
    QUEUED(cuLaunchGridAsync, LAUNCH),
    QUEUED(cuLaunchHostFunc, HOST_FN),
    CALL(cuLaunchHostFunc_v2, HOST_FN, .stream = WORD(0)),
    QUEUED(cuStreamAddCallback, HOST_FN),

    /* Copies */
    COPY(cuMemcpy, SYNCHRONOUS, ANY, ANY),
    COPY(cuMemcpyPeer, SYNCHRONOUS, PEER, PEER),
    COPY(cuMemcpyHtoD_v2, SYNCHRONOUS, HOST, DEVICE),
    COPY(cuMemcpyDtoH_v2, SYNCHRONOUS, DEVICE, HOST),
    COPY(cuMemcpyDtoD_v2, SYNCHRONOUS, DEVICE, DEVICE),
    COPY(cuMemcpyDtoA_v2, SYNCHRONOUS, DEVICE, ARRAY),
    COPY(cuMemcpyAtoD_v2, SYNCHRONOUS, ARRAY, DEVICE),
    COPY(cuMemcpyHtoA_v2, SYNCHRONOUS, HOST, ARRAY),
    COPY(cuMemcpyAtoH_v2, SYNCHRONOUS, ARRAY, HOST),
    COPY(cuMemcpyAtoA_v2, SYNCHRONOUS, ARRAY, ARRAY),
    COPY(cuMemcpyAsync, ASYNC, ANY, ANY),
    COPY(cuMemcpyPeerAsync, ASYNC, PEER, PEER),
    COPY(cuMemcpyHtoDAsync_v2, ASYNC, HOST, DEVICE),
    COPY(cuMemcpyDtoHAsync_v2, ASYNC, DEVICE, HOST),
    COPY(cuMemcpyDtoDAsync_v2, ASYNC, DEVICE, DEVICE),
    COPY(cuMemcpyHtoAAsync_v2, ASYNC, HOST, ARRAY),
    COPY(cuMemcpyAtoHAsync_v2, ASYNC, ARRAY, HOST),
    SHAPED_COPY(cuMemcpy2D_v2, SYNCHRONOUS, 2D),
    SHAPED_COPY(cuMemcpy2DUnaligned_v2, SYNCHRONOUS, 2D),
    SHAPED_COPY(cuMemcpy3D_v2, SYNCHRONOUS, 3D),
    SHAPED_COPY(cuMemcpy3DPeer, SYNCHRONOUS, 3D, .to = FRS_SIDE_PEER),
    SHAPED_COPY(cuMemcpy2DAsync_v2, ASYNC, 2D),
    SHAPED_COPY(cuMemcpy3DAsync_v2, ASYNC, 3D),
    SHAPED_COPY(cuMemcpy3DPeerAsync, ASYNC, 3D, .to = FRS_SIDE_PEER),
    BATCH_COPY(cuMemcpyBatchAsync, 8),
    BATCH_COPY(cuMemcpyBatchAsync_v2, 7),
    CALL(cuMemcpy3DBatchAsync, MEMCPY, FRS_LAYOUT_COPY_OPAQUE, .stream = WORD(4)),
    CALL(cuMemcpy3DBatchAsync_v2, MEMCPY, FRS_LAYOUT_COPY_OPAQUE, .stream = WORD(3)),
    CALL(cuMemcpy3DWithAttributesAsync, MEMCPY, FRS_LAYOUT_COPY_OPAQUE, .stream = WORD(2)),
    CALL(cuMemcpyWithAttributesAsync, MEMCPY, .address = WORD(0), .source = WORD(1),
         .bytes = WORD(2), .stream = WORD(4)),

    /* Memsets */
    SET(cuMemsetD8_v2, SYNCHRONOUS, 1),
    SET(cuMemsetD16_v2, SYNCHRONOUS, 2),
    SET(cuMemsetD32_v2, SYNCHRONOUS, 4),
    SET(cuMemsetD8Async, ASYNC, 1),
    SET(cuMemsetD16Async, ASYNC, 2),
    SET(cuMemsetD32Async, ASYNC, 4),
    SET_2D(cuMemsetD2D8_v2, SYNCHRONOUS, 1),
    SET_2D(cuMemsetD2D16_v2, SYNCHRONOUS, 2),
    SET_2D(cuMemsetD2D32_v2, SYNCHRONOUS, 4),
    SET_2D(cuMemsetD2D8Async, ASYNC, 1),
    SET_2D(cuMemsetD2D16Async, ASYNC, 2),
    SET_2D(cuMemsetD2D32Async, ASYNC, 4),

    /* Value operations and semaphores */
    VALUE(cuStreamWaitValue32, WAIT_VALUE, 32),
    VALUE(cuStreamWaitValue32_v2, WAIT_VALUE, 32),
    VALUE(cuStreamWaitValue64, WAIT_VALUE, 64),
    VALUE(cuStreamWaitValue64_v2, WAIT_VALUE, 64),
    VALUE(cuStreamWriteValue32, WRITE_VALUE, 32),
    VALUE(cuStreamWriteValue32_v2, WRITE_VALUE, 32),
    VALUE(cuStreamWriteValue64, WRITE_VALUE, 64),
    VALUE(cuStreamWriteValue64_v2, WRITE_VALUE, 64),
    VALUE_BATCH(cuStreamBatchMemOp),
    VALUE_BATCH(cuStreamBatchMemOp_v2),
    WITH(cuSignalExternalSemaphoresAsync, SEMAPHORE_SIGNAL, stream, stream),
    WITH(cuWaitExternalSemaphoresAsync, SEMAPHORE_WAIT, stream, stream),

    /* Other work that takes a place in a stream */
    QUEUED(cuMemPrefetchAsync, PREFETCH, .address = ARG(cuMemPrefetchAsync, devPtr),
           .bytes = ARG(cuMemPrefetchAsync, count)),
    QUEUED(cuMemPrefetchAsync_v2, PREFETCH, .address = ARG(cuMemPrefetchAsync_v2, devPtr),
           .bytes = ARG(cuMemPrefetchAsync_v2, count)),
    CALL(cuMemPrefetchBatchAsync, PREFETCH, .stream = WORD(7)),
    CALL(cuMemDiscardAndPrefetchBatchAsync, PREFETCH, .stream = WORD(7)),
    CALL(cuMemDiscardBatchAsync, STREAM_MARKER, .stream = WORD(4)),
    CALL(cuMemBatchDecompressAsync, STREAM_MARKER, .stream = WORD(4)),
    QUEUED(cuStreamAttachMemAsync, STREAM_MARKER),
    QUEUED(cuMemMapArrayAsync, STREAM_MARKER),
    QUEUED(cuGraphicsMapResources, STREAM_MARKER),
    QUEUED(cuGraphicsUnmapResources, STREAM_MARKER),

    /* Streams */
    WITH(cuStreamCreate, STREAM_CREATE, created, phStream, .options = ARG(cuStreamCreate, Flags)),
    WITH(cuStreamCreateWithPriority, STREAM_CREATE, created, phStream,
         .options = ARG(cuStreamCreateWithPriority, flags),
         .priority = ARG(cuStreamCreateWithPriority, priority)),
    CALL(cuGreenCtxStreamCreate, STREAM_CREATE, FRS_LAYOUT_GREEN_STREAM, .created = WORD(0),
         .options = HALF(4), .priority = HALF(5)),
    QUEUED(cuStreamDestroy, STREAM_DESTROY),
    QUEUED(cuStreamDestroy_v2, STREAM_DESTROY),
    QUEUED(cuStreamSynchronize, STREAM_SYNC),
    QUEUED(cuStreamQuery, STREAM_QUERY),
    QUEUED(cuStreamWaitEvent, STREAM_WAIT, .event = ARG(cuStreamWaitEvent, hEvent),
           .options = ARG(cuStreamWaitEvent, Flags)),

    /* Events */
    WITH(cuEventCreate, EVENT_CREATE, created, phEvent, .options = ARG(cuEventCreate, Flags)),
    WITH(cuEventDestroy, EVENT_DESTROY, event, hEvent),
    WITH(cuEventDestroy_v2, EVENT_DESTROY, event, hEvent),
    QUEUED(cuEventRecord, EVENT_RECORD, .event = ARG(cuEventRecord, hEvent)),
    QUEUED(cuEventRecordWithFlags, EVENT_RECORD, .event = ARG(cuEventRecordWithFlags, hEvent),
           .options = ARG(cuEventRecordWithFlags, flags)),
    WITH(cuEventSynchronize, EVENT_SYNC, event, hEvent),
    WITH(cuEventQuery, EVENT_QUERY, event, hEvent),
    WITH(cuEventElapsedTime, EVENT_ELAPSED, event, hEnd),
    CALL(cuEventElapsedTime_v2, EVENT_ELAPSED, .event = WORD(2)),
    WITH(cuIpcGetEventHandle, EVENT_EXPORT, event, event,
         .detail = ARG(cuIpcGetEventHandle, pHandle)),
    WITH(cuIpcOpenEventHandle, EVENT_IMPORT, created, phEvent,
         .detail = ARG(cuIpcOpenEventHandle, handle)),

    /* Contexts */
    WITH(cuCtxCreate, CONTEXT_CREATE, created, pctx),
    WITH(cuCtxCreate_v2, CONTEXT_CREATE, created, pctx),
    WITH(cuCtxCreate_v3, CONTEXT_CREATE, created, pctx),
    CALL(cuCtxCreate_v4, CONTEXT_CREATE, .created = WORD(0)),
    PRIMARY(cuDevicePrimaryCtxRetain, RETAIN, .created = ARG(cuDevicePrimaryCtxRetain, pctx)),
    WITH(cuCtxDestroy, CONTEXT_DESTROY, context, ctx),
    WITH(cuCtxDestroy_v2, CONTEXT_DESTROY, context, ctx),
    PRIMARY(cuDevicePrimaryCtxRelease, RELEASE),
    PRIMARY(cuDevicePrimaryCtxRelease_v2, RELEASE),
    PRIMARY(cuDevicePrimaryCtxReset, RESET),
    PRIMARY(cuDevicePrimaryCtxReset_v2, RESET),
    WITH(cuGreenCtxCreate, OTHER, detail, dev, .layout = FRS_LAYOUT_GREEN_CREATE,
         .created = ARG(cuGreenCtxCreate, phCtx)),
    WITH(cuGreenCtxDestroy, OTHER, detail, hCtx, .layout = FRS_LAYOUT_GREEN_DESTROY),
    TIMED(cuCtxSetLimit, OTHER),
    TIMED(cuCtxSynchronize, DEVICE_SYNC),
    CALL(cuCtxSynchronize_v2, DEVICE_SYNC, .context = WORD(0)),
    CALL(cuCtxRecordEvent, CONTEXT_RECORD, .context = WORD(0), .event = WORD(1)),
    CALL(cuCtxWaitEvent, CONTEXT_WAIT, .context = WORD(0), .event = WORD(1)),
    WITH(cuGreenCtxRecordEvent, CONTEXT_RECORD, event, hEvent),
    WITH(cuGreenCtxWaitEvent, CONTEXT_WAIT, event, hEvent),

    /* Memory */
    ALLOC(cuMemAlloc_v2, ALLOC, DEVICE, dptr),
    ALLOC(cuMemAllocManaged, ALLOC, MANAGED, dptr),
    ALLOC(cuMemAllocHost_v2, ALLOC_HOST, PINNED, pp),
    ALLOC(cuMemHostAlloc, ALLOC_HOST, PINNED, pp),
    ALLOC(cuMemAllocAsync, ALLOC_ASYNC, DEVICE, dptr, ASYNC(cuMemAllocAsync_params)),
    ALLOC(cuMemAllocFromPoolAsync, ALLOC_ASYNC, DEVICE, dptr,
          ASYNC(cuMemAllocFromPoolAsync_params)),
    WITH(cuMemAllocPitch_v2, ALLOC, created, dptr, .memory_kind = FRS_MEMORY_KIND_DEVICE,
         .detail = ARG(cuMemAllocPitch_v2, pPitch), .count = ARG(cuMemAllocPitch_v2, Height)),
    WITH(cuMemHostRegister, ALLOC_HOST, address, p, .memory_kind = FRS_MEMORY_KIND_PINNED,
         .bytes = ARG(cuMemHostRegister, bytesize)),
    WITH(cuMemHostRegister_v2, ALLOC_HOST, address, p, .memory_kind = FRS_MEMORY_KIND_PINNED,
         .bytes = ARG(cuMemHostRegister_v2, bytesize)),
    WITH(cuMemFree_v2, FREE, address, dptr),
    WITH(cuMemFreeHost, FREE_HOST, address, p),
    WITH(cuMemHostUnregister, FREE_HOST, address, p),
    QUEUED(cuMemFreeAsync, FREE_ASYNC, .address = ARG(cuMemFreeAsync, dptr)),
    WITH(cuMemCreate, OTHER, bytes, size),
    WITH(cuMemMap, OTHER, address, ptr, .bytes = ARG(cuMemMap, size)),
    WITH(cuMemUnmap, OTHER, address, ptr, .bytes = ARG(cuMemUnmap, size)),
    WITH(cuMemSetAccess, OTHER, address, ptr, .bytes = ARG(cuMemSetAccess, size)),
    TIMED(cuMemRelease, OTHER),
    TIMED(cuMemPoolTrimTo, OTHER),
    TIMED(cuDeviceGraphMemTrim, OTHER),
    TIMED(cuIpcOpenMemHandle, OTHER),
    TIMED(cuIpcOpenMemHandle_v2, OTHER),
    TIMED(cuIpcCloseMemHandle, OTHER),
    TIMED(cuArrayCreate_v2, OTHER),
    TIMED(cuArray3DCreate_v2, OTHER),
    TIMED(cuArrayDestroy, OTHER),
    TIMED(cuMipmappedArrayCreate, OTHER),
    TIMED(cuMipmappedArrayDestroy, OTHER),

    /* Capture and graphs */
    QUEUED(cuStreamBeginCapture, CAPTURE_BEGIN),
    QUEUED(cuStreamBeginCapture_v2, CAPTURE_BEGIN),
    QUEUED(cuStreamBeginCaptureToGraph, CAPTURE_BEGIN),
    CALL(cuStreamBeginRecaptureToGraph, CAPTURE_BEGIN, .stream = WORD(0)),
    CALL(cuStreamBeginCaptureToCig, CAPTURE_BEGIN, .stream = WORD(0)),
    QUEUED(cuStreamEndCapture, CAPTURE_END),
    CALL(cuStreamEndCaptureToCig, CAPTURE_END, .stream = WORD(0)),
    INSTANTIATE(cuGraphInstantiate),
    INSTANTIATE(cuGraphInstantiate_v2),
    INSTANTIATE(cuGraphInstantiateWithFlags),
    INSTANTIATE(cuGraphInstantiateWithParams),
    QUEUED(cuGraphLaunch, GRAPH_LAUNCH, .graph = ARG(cuGraphLaunch, hGraph)),
    QUEUED(cuGraphUpload, STREAM_MARKER, .graph = ARG(cuGraphUpload, hGraph)),
    WITH(cuGraphExecDestroy, GRAPH_DESTROY, graph, hGraphExec),
    UPDATE(cuGraphExecUpdate),
    UPDATE(cuGraphExecUpdate_v2),
    UPDATE(cuGraphExecNodeSetParams),
    UPDATE(cuGraphExecKernelNodeSetParams),
    UPDATE(cuGraphExecKernelNodeSetParams_v2),
    UPDATE(cuGraphExecMemcpyNodeSetParams),
    UPDATE(cuGraphExecMemsetNodeSetParams),
    UPDATE(cuGraphExecHostNodeSetParams),
    UPDATE(cuGraphExecChildGraphNodeSetParams),
    UPDATE(cuGraphExecBatchMemOpNodeSetParams),
    UPDATE(cuGraphExecEventRecordNodeSetEvent),
    UPDATE(cuGraphExecEventWaitNodeSetEvent),
    UPDATE(cuGraphExecExternalSemaphoresSignalNodeSetParams),
    UPDATE(cuGraphExecExternalSemaphoresWaitNodeSetParams),
    WITH(cuGraphNodeSetEnabled, GRAPH_UPDATE, graph, hGraphExec, .layout = FRS_LAYOUT_NODE_SWITCH,
         .detail = ARG(cuGraphNodeSetEnabled, hNode),
         .value = ARG(cuGraphNodeSetEnabled, isEnabled)),

    /* Loading code may wait for the device. */
    TIMED(cuModuleLoad, MODULE_LOAD),
    TIMED(cuModuleLoadData, MODULE_LOAD),
    TIMED(cuModuleLoadDataEx, MODULE_LOAD),
    TIMED(cuModuleLoadFatBinary, MODULE_LOAD),
    TIMED(cuLibraryLoadData, MODULE_LOAD),
    TIMED(cuLibraryLoadFromFile, MODULE_LOAD),
    TIMED(cuFuncLoad, MODULE_LOAD),
    TIMED(cuModuleUnload, OTHER),
    TIMED(cuLibraryUnload, OTHER),

    TIMED(cuProfilerStart, PROFILER_START),
    TIMED(cuProfilerStop, PROFILER_STOP),
};
/* clang-format on */

const struct frs_driver_function frs_unlisted_function = {.name = "", .action = FRS_ACTION_OTHER};

enum {
    SUFFIX_LENGTH = sizeof "_ptsz" - 1
};

bool frs_driver_name_is_per_thread(const char *name)
{
    const char *suffix = strrchr(name, '_');
    return suffix && (strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0);
}

static bool suggests_stream_work(const char *name)
{
    static const char *const words[] = {"Launch", "Memcpy", "Memset", "Synchronize", "Async"};
    if (strncmp(name, "cuGraph", 7) == 0 || strncmp(name, "cuDevice", 8) == 0)
        return false;
    for (size_t i = 0; i < FRS_COUNT(words); i++) {
        if (strstr(name, words[i]))
            return true;
    }
    return false;
}

const struct frs_driver_function *frs_driver_function_named(const char *name)
{
    size_t length = strlen(name) - (frs_driver_name_is_per_thread(name) ? SUFFIX_LENGTH : 0);
    for (size_t i = 0; i < FRS_COUNT(functions); i++) {
        if (strncmp(functions[i].name, name, length) == 0 && functions[i].name[length] == '\0')
            return &functions[i];
    }
    return suggests_stream_work(name) ? &frs_unlisted_function : NULL;
}
