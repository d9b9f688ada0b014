#include "tracer/preload/cuda/describe.h"

#include <cupti.h>

#include "common/map.h"

#define ARGUMENT(role) frs_argument_read(function->role, params)

_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth) &&
                   offsetof(CUDA_MEMCPY3D, dstHost) == offsetof(CUDA_MEMCPY3D_PEER, dstHost),
               "a peer copy is read as a plain one");
_Static_assert(offsetof(cuLaunchKernel_params, sharedMemBytes) ==
                   offsetof(cuLaunchCooperativeKernel_params, sharedMemBytes),
               "a cooperative launch is read as a plain one");

/* Whether a plain address is device or managed memory, or pinned, only the record tells. */
static void describe_sides(enum frs_copy_side from, enum frs_copy_side to,
                           struct frs_observed_op *op)
{
    op->src_kind = from == FRS_SIDE_ARRAY ? FRS_MEMORY_KIND_ARRAY : -1;
    op->dst_kind = to == FRS_SIDE_ARRAY ? FRS_MEMORY_KIND_ARRAY : -1;
    if (to == FRS_SIDE_PEER)
        op->direction = FRS_DIRECTION_PTOP;
    else if (from == FRS_SIDE_ANY || to == FRS_SIDE_ANY)
        op->direction = -1;
    else if (from == FRS_SIDE_HOST)
        op->direction = to == FRS_SIDE_HOST ? FRS_DIRECTION_HTOH : FRS_DIRECTION_HTOD;
    else
        op->direction = to == FRS_SIDE_HOST ? FRS_DIRECTION_DTOH : FRS_DIRECTION_DTOD;
}

static enum frs_copy_side side_of(CUmemorytype type)
{
    switch (type) {
    case CU_MEMORYTYPE_HOST:
        return FRS_SIDE_HOST;
    case CU_MEMORYTYPE_DEVICE:
        return FRS_SIDE_DEVICE;
    case CU_MEMORYTYPE_ARRAY:
        return FRS_SIDE_ARRAY;
    default:
        return FRS_SIDE_ANY;
    }
}

static uint64_t first_byte(CUmemorytype type, const void *host, CUdeviceptr device, uint64_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return 0;
    return (type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + offset;
}

#define FIRST_BYTE(copy, side)                                                                    \
    first_byte((copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device,                \
               ((copy)->side##Z * (copy)->side##Height + (copy)->side##Y) * (copy)->side##Pitch + \
                   (copy)->side##XInBytes)

void frs_describe_copy_3d(const CUDA_MEMCPY3D *copy, struct frs_observed_op *op)
{
    describe_sides(side_of(copy->srcMemoryType), side_of(copy->dstMemoryType), op);
    op->src_address = FIRST_BYTE(copy, src);
    op->dst_address = FIRST_BYTE(copy, dst);
    op->bytes = copy->WidthInBytes * copy->Height * copy->Depth;
    op->flags |= copy->Height > 1 || copy->Depth > 1 ? FRS_OP_FLAG_STRIDED : 0;
}

static void describe_copy_2d(const CUDA_MEMCPY2D *copy, struct frs_observed_op *op)
{
#define SAME(field) .field = copy->field
    CUDA_MEMCPY3D flat = {
        SAME(srcMemoryType), SAME(srcHost),     SAME(srcDevice),     SAME(srcXInBytes),
        SAME(srcY),          SAME(srcPitch),    SAME(dstMemoryType), SAME(dstHost),
        SAME(dstDevice),     SAME(dstXInBytes), SAME(dstY),          SAME(dstPitch),
        SAME(WidthInBytes),  SAME(Height),      .Depth = 1,
    };
    frs_describe_copy_3d(&flat, op);
}

static void describe_copy_batch(const struct frs_driver_function *function, const void *params,
                                struct frs_observed_op *op)
{
    const CUdeviceptr *sources = (const CUdeviceptr *)ARGUMENT(source);
    const CUdeviceptr *targets = (const CUdeviceptr *)ARGUMENT(address);
    const size_t *sizes = (const size_t *)ARGUMENT(detail);
    uint64_t count = ARGUMENT(count);
    if (!sources || !targets || count == 0)
        return;
    op->src_address = sources[0];
    op->dst_address = targets[0];
    op->flags |= count > 1 ? FRS_OP_FLAG_STRIDED : 0;
    for (uint64_t i = 0; i < count; i++)
        op->bytes += sizes[i];
}

static void describe_span(const struct frs_driver_function *function, const void *params,
                          struct frs_observed_op *op)
{
    uint64_t rows = function->count.size ? ARGUMENT(count) : 1;
    describe_sides(function->from, function->to, op);
    op->src_address = ARGUMENT(source);
    op->dst_address = ARGUMENT(address);
    op->bytes = ARGUMENT(bytes) * FRS_MAX(function->element_bytes, 1) * rows;
    op->flags |= rows > 1 ? FRS_OP_FLAG_STRIDED : 0;
}

static uint32_t value_test(uint32_t options)
{
    static const uint32_t tests[] = {
        [CU_STREAM_WAIT_VALUE_EQ] = FRS_CALL_FLAG_VALUE_EQUAL,
        [CU_STREAM_WAIT_VALUE_AND] = FRS_CALL_FLAG_VALUE_AND,
        [CU_STREAM_WAIT_VALUE_NOR] = FRS_CALL_FLAG_VALUE_NOR,
    };
    return tests[options % FRS_COUNT(tests)];
}

static void describe_value_part(const CUstreamBatchMemOpParams *part,
                                struct frs_observed_call *call)
{
    CUstreamBatchMemOpType type = part->operation;
    bool waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    bool is_wide =
        type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    if (!waits && !is_wide && type != CU_STREAM_MEM_OP_WRITE_VALUE_32)
        return;

    /* A write is laid out as a wait is. */
    call->action = waits ? FRS_ACTION_WAIT_VALUE : FRS_ACTION_WRITE_VALUE;
    call->address = part->waitValue.address;
    call->value = is_wide ? part->waitValue.value64 : part->waitValue.value;
    call->flags |= is_wide ? FRS_CALL_FLAG_VALUE_64 : 0;
    call->flags |= waits ? value_test(part->waitValue.flags) : 0;
}

static void set_launch_event(struct frs_driver_call *out, CUevent event)
{
    out->has_second_event = out->call.event && event;
    if (event) {
        out->call.event = (uintptr_t)event;
        out->call.flags |= FRS_CALL_FLAG_EARLY_EVENT;
    }
}

static void describe_attribute(const CUlaunchAttribute *attribute, struct frs_driver_call *out)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    struct frs_observed_op *op = &out->op;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        op->flags |= value->cooperative ? FRS_OP_FLAG_COOPERATIVE : 0;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        if (value->programmaticStreamSerializationAllowed)
            op->flags |= FRS_OP_FLAG_DEPENDENT_LAUNCH;
        break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        op->cluster[0] = value->clusterDim.x;
        op->cluster[1] = value->clusterDim.y;
        op->cluster[2] = value->clusterDim.z;
        break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        op->has_priority = true;
        op->priority = value->priority;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        set_launch_event(out, value->programmaticEvent.event);
        break;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        set_launch_event(out, value->launchCompletionEvent.event);
        break;
    default:
        break;
    }
}

static void describe_config(const CUlaunchConfig *config, struct frs_driver_call *out)
{
    FRS_DESCRIBE_SHAPE(&out->op, config);
    out->call.ref.stream = (uintptr_t)config->hStream;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        describe_attribute(&config->attrs[i], out);
}

static void describe_launch(const struct frs_driver_function *function, const void *params,
                            struct frs_driver_call *out)
{
    struct frs_observed_op *op = &out->op;
    frs_observed_op_begin(op, FRS_OP_KERNEL);
    out->call.op = op;
    if (function->layout == FRS_LAYOUT_LAUNCH || function->layout == FRS_LAYOUT_COOPERATIVE) {
        op->flags = function->layout == FRS_LAYOUT_COOPERATIVE ? FRS_OP_FLAG_COOPERATIVE : 0;
        if (params)
            FRS_DESCRIBE_SHAPE(op, (const cuLaunchKernel_params *)params);
        return;
    }
    const void *detail = (const void *)ARGUMENT(detail);
    if (detail && function->layout == FRS_LAYOUT_LAUNCH_CONFIG) {
        describe_config(detail, out);
    } else if (detail && function->layout == FRS_LAYOUT_LAUNCH_LIST && ARGUMENT(count) > 0) {
        /* The other devices' kernels come as further records of the same call. */
        const CUDA_LAUNCH_PARAMS *first = detail;
        FRS_DESCRIBE_SHAPE(op, first);
        op->flags |= FRS_OP_FLAG_COOPERATIVE;
        out->call.ref.stream = (uintptr_t)first->hStream;
    }
}

/* The other layouts that are reached through `detail`, which is not NULL. */
static void describe_detail(const struct frs_driver_function *function, const void *params,
                            const void *detail, uint32_t part, struct frs_driver_call *out)
{
    switch (function->layout) {
    case FRS_LAYOUT_COPY_2D:
        describe_copy_2d(detail, &out->op);
        break;
    case FRS_LAYOUT_COPY_3D:
        frs_describe_copy_3d(detail, &out->op);
        if (function->to == FRS_SIDE_PEER)
            out->op.direction = FRS_DIRECTION_PTOP;
        break;
    case FRS_LAYOUT_COPY_BATCH:
        describe_copy_batch(function, params, &out->op);
        break;
    case FRS_LAYOUT_VALUE_BATCH:
        out->part_count = ARGUMENT(count);
        if (part < out->part_count)
            describe_value_part((const CUstreamBatchMemOpParams *)detail + part, &out->call);
        break;
    default:
        break;
    }
}

static void describe_by_action(const struct frs_driver_function *function, const void *params,
                               struct frs_driver_call *out)
{
    struct frs_observed_call *call = &out->call;
    switch (function->action) {
    case FRS_ACTION_HOST_FN:
        frs_observed_op_begin(&out->op, FRS_OP_HOST_FN);
        call->op = &out->op;
        break;
    case FRS_ACTION_MEMCPY:
    case FRS_ACTION_MEMSET:
        frs_observed_op_begin(&out->op, function->element_bytes ? FRS_OP_MEMSET : FRS_OP_MEMCPY);
        if (function->layout == FRS_LAYOUT_PLAIN)
            describe_span(function, params, &out->op);
        call->op = &out->op;
        break;
    case FRS_ACTION_STREAM_CREATE:
        call->stream_kind = ARGUMENT(options) & CU_STREAM_NON_BLOCKING ? FRS_STREAM_KIND_NONBLOCKING
                                                                       : FRS_STREAM_KIND_BLOCKING;
        call->priority = (int32_t)ARGUMENT(priority);
        out->is_green = function->layout == FRS_LAYOUT_GREEN_STREAM;
        break;
    case FRS_ACTION_EVENT_CREATE:
        call->event_flags = ARGUMENT(options);
        break;
    case FRS_ACTION_EVENT_IMPORT:
        call->event_flags = CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING;
        break;
    case FRS_ACTION_EVENT_RECORD:
        out->is_external = ARGUMENT(options) & CU_EVENT_RECORD_EXTERNAL;
        break;
    case FRS_ACTION_STREAM_WAIT:
        out->is_external = ARGUMENT(options) & CU_EVENT_WAIT_EXTERNAL;
        break;
    default:
        call->flags |=
            function->action == FRS_ACTION_WAIT_VALUE ? value_test(ARGUMENT(options)) : 0;
        call->address = ARGUMENT(address);
        call->bytes = ARGUMENT(bytes);
        call->value = ARGUMENT(value);
        call->memory_kind = function->memory_kind;
        break;
    }
}

/* CU_STREAM_LEGACY and CU_STREAM_PER_THREAD have the observer's numbers already. */
static uint64_t stream_meant(uint64_t stream, const struct frs_driver_entry *entry)
{
    if (stream)
        return stream;
    return entry->is_per_thread ? FRS_OBSERVED_PER_THREAD_STREAM : FRS_OBSERVED_LEGACY_STREAM;
}

FRS_NOINLINE static void describe_other(const struct frs_driver_function *function,
                                        const void *params, uint32_t part,
                                        struct frs_driver_call *out)
{
    struct frs_observed_call *call = &out->call;
    call->event = ARGUMENT(event);
    call->graph = ARGUMENT(graph);
    uint64_t context = ARGUMENT(context);
    if (context && context != call->ref.context) {
        call->ref.context = context;
        call->ref.ordinal = -1;
    }
    describe_by_action(function, params, out);
    const void *detail = (const void *)ARGUMENT(detail);
    if (detail)
        describe_detail(function, params, detail, part, out);
}

void frs_describe_call(const struct frs_driver_entry *entry, const void *params,
                       const struct frs_stream_ref *current, uint32_t part,
                       struct frs_driver_call *out)
{
    const struct frs_driver_function *function = entry->function;
    struct frs_observed_call *call = &out->call;
    memset(call, 0, sizeof *call);
    call->api = entry->name;
    call->action = function->action;
    call->flags = function->flags;
    call->ref = *current;
    call->ref.stream = ARGUMENT(stream);
    out->is_external = out->has_second_event = false;
    out->part_count = 1;

    if (function->action == FRS_ACTION_LAUNCH)
        describe_launch(function, params, out);
    else
        describe_other(function, params, part, out);
    if (function->stream.size || call->op)
        call->ref.stream = stream_meant(call->ref.stream, entry);

    /* The driver does nothing for an empty copy or memset. */
    if (function->action == FRS_ACTION_MEMCPY || function->action == FRS_ACTION_MEMSET) {
        if (function->layout == FRS_LAYOUT_COPY_OPAQUE)
            out->op.flags |= FRS_OP_FLAG_STRIDED;
        else if (out->op.bytes == 0)
            call->op = NULL;
    }
}

void frs_describe_result(const struct frs_driver_function *function, const void *params,
                         struct frs_observed_call *call)
{
    const uint64_t *created = (const uint64_t *)ARGUMENT(created);
    const void *detail = (const void *)ARGUMENT(detail);
    uint64_t handle = created ? *created : 0;
    switch (call->action) {
    case FRS_ACTION_STREAM_CREATE:
        call->ref.stream = handle;
        break;
    case FRS_ACTION_CONTEXT_CREATE:
        call->ref.context = handle;
        break;
    case FRS_ACTION_GRAPH_INSTANTIATE:
        call->graph = handle;
        break;
    case FRS_ACTION_EVENT_CREATE:
    case FRS_ACTION_EVENT_IMPORT:
    case FRS_ACTION_EVENT_EXPORT:
        call->event = created ? handle : call->event;
        /* The same on both sides, so that a shared event can be matched across processes. */
        if (detail)
            call->value = frs_hash_bytes(detail, sizeof(CUipcEventHandle)) >> 1;
        break;
    case FRS_ACTION_ALLOC:
    case FRS_ACTION_ALLOC_HOST:
    case FRS_ACTION_ALLOC_ASYNC:
        call->address = created ? handle : call->address;
        if (detail)
            call->bytes = *(const size_t *)detail * ARGUMENT(count);
        break;
    default:
        break;
    }
}
