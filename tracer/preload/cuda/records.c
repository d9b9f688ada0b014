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

static void report_op(struct frs_gpu_run run, struct frs_observed_op *op)
{
    if (run.graph)
        frs_graphs_report(&run, op);
    else
        frs_emit_gpu_op(&run, op);
}

static void report_kernel(const CUpti_ActivityKernel9 *record)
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
    report_op(run, &op);
}

/* A peer copy's record begins as a plain one does, and differs after the stream. */
static void report_copy(const CUpti_ActivityMemcpy5 *record, struct frs_gpu_run run)
{
    struct frs_observed_op op = {
        .kind = FRS_OP_MEMCPY,
        .bytes = record->bytes,
        .direction = direction(record->copyKind),
        .src_kind = memory_kind(record->srcKind),
        .dst_kind = memory_kind(record->dstKind),
    };
    report_op(run, &op);
}

static void report_memset(const CUpti_ActivityMemset4 *record)
{
    struct frs_observed_op op = frs_op_of_kind(FRS_OP_MEMSET);
    op.bytes = record->bytes;
    op.dst_kind = memory_kind(record->memoryKind);
    report_op(RUN_OF(record), &op);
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
    struct frs_device_facts facts = {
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
        frs_emit_device((int32_t)record->id, record->name, &facts);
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

/* Whether it was an op. */
static bool report(CUpti_ActivityKind kind, const void *record)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        report_kernel(record);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        report_copy(record, RUN_OF((const CUpti_ActivityMemcpy5 *)record));
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        report_copy(record, RUN_OF((const CUpti_ActivityMemcpyPtoP4 *)record));
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        report_memset(record);
        return true;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        report_device(record);
        return false;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        if (frs_cupti.version >= FRS_CUPTI_12_4)
            report_overhead(record);
        return false;
    default:
        return false;
    }
}

size_t frs_records_report(uint8_t *buffer, size_t size)
{
    CUpti_Activity *record = NULL;
    size_t ops = 0;
    while (size > 0 && frs_cupti.cuptiActivityGetNextRecord(buffer, size, &record) == CUPTI_SUCCESS)
        ops += report(record->kind, record);
    return ops;
}
