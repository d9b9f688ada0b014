/*
 * CUPTI fills the newest struct of the library that is loaded, and each release only adds fields at
 * the end. So records are read as CUDA 12.4 declares them, and CUPTI itself steps from one to the
 * next.
 */
#include "tracer/preload/cuda/records.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "tracer/preload/cuda/describe.h"
#include "tracer/preload/cuda/graphs.h"
#include "tracer/preload/cuda/library.h"
#include "tracer/preload/emit.h"

#define RUN_OF(record)                                            \
    ((struct frs_gpu_run){.start = (record)->start,               \
                          .end = (record)->end,                   \
                          .graph_node = (record)->graphNodeId,    \
                          .graph = (record)->graphId,             \
                          .correlation = (record)->correlationId, \
                          .ordinal = (int32_t)(record)->deviceId, \
                          .context = (record)->contextId,         \
                          .stream = (record)->streamId})

struct timed_op {
    struct frs_gpu_run run;
    struct frs_observed_op op;
};

static int32_t memory_kind(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return FRS_MEMORY_KIND_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return FRS_MEMORY_KIND_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
        return FRS_MEMORY_KIND_DEVICE;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return FRS_MEMORY_KIND_MANAGED;
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return FRS_MEMORY_KIND_ARRAY;
    default:
        return -1;
    }
}

static int32_t direction(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return FRS_DIRECTION_HTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return FRS_DIRECTION_DTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return FRS_DIRECTION_DTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return FRS_DIRECTION_HTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return FRS_DIRECTION_PTOP;
    default:
        return -1;
    }
}

static struct timed_op read_kernel(const CUpti_ActivityKernel9 *record)
{
    struct frs_gpu_run run = RUN_OF(record);
    struct frs_observed_op op = {
        .kind = FRS_OP_KERNEL,
        .name = record->name,
        .grid = {record->gridX, record->gridY, record->gridZ},
        .block = {record->blockX, record->blockY, record->blockZ},
        .cluster = {record->clusterX, record->clusterY, record->clusterZ},
        .shared_bytes = (uint32_t)record->staticSharedMemory + record->dynamicSharedMemory,
        .direction = -1,
        .src_kind = -1,
        .dst_kind = -1,
    };
    if (record->launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE ||
        record->launchType == CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_MULTI_DEVICE)
        op.flags = FRS_OP_FLAG_COOPERATIVE;
    run.registers = record->registersPerThread;
    return (struct timed_op){run, op};
}

/* A peer copy's record begins as a plain one does, and differs after the stream. */
static struct timed_op read_copy(const CUpti_ActivityMemcpy5 *record, struct frs_gpu_run run)
{
    struct frs_observed_op op = {
        .kind = FRS_OP_MEMCPY,
        .bytes = record->bytes,
        .direction = direction(record->copyKind),
        .src_kind = memory_kind(record->srcKind),
        .dst_kind = memory_kind(record->dstKind),
    };
    return (struct timed_op){run, op};
}

static struct timed_op read_memset(const CUpti_ActivityMemset4 *record)
{
    struct frs_observed_op op;
    frs_observed_op_begin(&op, FRS_OP_MEMSET);
    op.bytes = record->bytes;
    op.dst_kind = memory_kind(record->memoryKind);
    return (struct timed_op){RUN_OF(record), op};
}

/* False if the record is not of an op. */
static bool read_op(CUpti_ActivityKind kind, const void *record, struct timed_op *out)
{
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        *out = read_kernel(record);
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        *out = read_copy(record, RUN_OF((const CUpti_ActivityMemcpy5 *)record));
    else if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        *out = read_copy(record, RUN_OF((const CUpti_ActivityMemcpyPtoP4 *)record));
    else if (kind == CUPTI_ACTIVITY_KIND_MEMSET)
        *out = read_memset(record);
    else
        return false;
    return true;
}

/*
 * The driver may run a copy node in two pieces, and each piece's record claims all of its bytes. So
 * a copy is held until the next node's record in its buffer. `held->run.graph` is 0 if none is.
 */
static void release(struct timed_op *held)
{
    if (held->run.graph)
        frs_emit_gpu_op(&held->run, &held->op);
    held->run.graph = 0;
}

/* The second piece either names the same node, or one that the program never made. */
static bool is_second_piece(const struct timed_op *copy, const struct timed_op *held)
{
    if (!held->run.graph || held->run.correlation != copy->run.correlation)
        return false;
    return copy->run.graph_node ? copy->run.graph_node == held->run.graph_node
                                : copy->op.bytes == held->op.bytes;
}

static void report_node(struct timed_op *node, struct timed_op *held)
{
    bool is_copy = frs_graphs_identify(&node->run, &node->op) == FRS_OP_MEMCPY;
    if (is_copy && is_second_piece(node, held)) {
        held->run.start = FRS_MIN(held->run.start, node->run.start);
        held->run.end = node->run.end && held->run.end ? FRS_MAX(held->run.end, node->run.end) : 0;
        held->op.flags |= node->op.flags;
        release(held);
        return;
    }
    release(held);
    if (is_copy && node->run.graph_node)
        *held = *node;
    else
        frs_emit_gpu_op(&node->run, &node->op);
}

/*
 * Whether a device's name is ours to free depends on the release. So it is held for good, where a
 * leak checker in the traced program can see it.
 */
static void hold_name(const char *name)
{
    static const char *volatile names[256];
    static atomic_uint count;
    names[count++ % FRS_COUNT(names)] = name;
}

static void report_device(const CUpti_ActivityDevice5 *record)
{
    struct frs_device_metadata metadata = {
        .sm_count = record->numMultiprocessors,
        .compute_major = record->computeCapabilityMajor,
        .compute_minor = record->computeCapabilityMinor,
        .threads_per_sm = record->maxWarpsPerMultiprocessor * record->numThreadsPerWarp,
        .blocks_per_sm = record->maxBlocksPerMultiprocessor,
        .registers_per_sm = record->maxRegistersPerMultiprocessor,
        .shared_bytes_per_sm = record->maxSharedMemoryPerMultiprocessor,
        .copy_engines = record->numMemcpyEngines,
        .memory_bytes = (int64_t)record->globalMemorySize,
    };
    hold_name(record->name);
    if (record->isCudaVisible)
        frs_emit_device((int32_t)record->id, record->name, &metadata);
}

static void report_overhead(const CUpti_ActivityOverhead3 *record)
{
    uint32_t correlation = record->correlationId;
    switch (record->overheadKind) {
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
        frs_emit_stall(FRS_STALL_LAUNCH_QUEUE, correlation, record->start, record->end);
        free(record->overheadData);
        break;
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
        frs_emit_stall(FRS_STALL_LAZY_LOADING, correlation, record->start, record->end);
        break;
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
        /* Outside a call it held up none of the program's threads. */
        if (correlation)
            frs_emit_stall(FRS_STALL_TRACER, correlation, record->start, record->end);
        break;
    default:
        break;
    }
}

static void report_other(CUpti_ActivityKind kind, const void *record)
{
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE)
        report_device(record);
    else if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD && frs_cupti.version >= FRS_CUPTI_12_4)
        report_overhead(record);
}

size_t frs_records_report(uint8_t *buffer, size_t size, bool is_forced)
{
    CUpti_Activity *record = NULL;
    struct timed_op next, held = {0};
    size_t ops = 0;
    while (size > 0 &&
           frs_cupti.cuptiActivityGetNextRecord(buffer, size, &record) == CUPTI_SUCCESS) {
        bool is_op = read_op(record->kind, record, &next);
        ops += is_op;
        if (is_op && is_forced && !next.run.end)
            next.op.flags |= FRS_OP_FLAG_UNFINISHED;
        if (!is_op)
            report_other(record->kind, record);
        else if (next.run.graph)
            report_node(&next, &held);
        else
            frs_emit_gpu_op(&next.run, &next.op);
    }
    release(&held);
    return ops;
}
