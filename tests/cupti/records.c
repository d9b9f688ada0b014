/* The activity parser, on buffers that NVIDIA's own libcupti steps through. It needs no driver. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"
#include "tracer/preload/cuda/find.h"
#include "tracer/preload/cuda/graphs.h"
#include "tracer/preload/cuda/records.h"
#include "tracer/preload/emit.h"

struct frs_cupti frs_cupti;

static char *reported = "";
static _Alignas(8) uint8_t buffer[8192];
static size_t used;

#define REPORT(format, ...) (reported = frs_test_format("%s" format "\n", reported, __VA_ARGS__))

void frs_emit_gpu_op(const struct frs_gpu_run *run, const struct frs_observed_op *op)
{
    const char *direction = frs_word(&frs_directions, op->direction);
    REPORT("%s #%u on %d/%u/%u %lu-%lu", frs_word(&frs_op_kinds, op->kind), run->correlation,
           run->ordinal, run->context, run->stream, run->start, run->end);
    if (op->kind == FRS_OP_KERNEL)
        REPORT("%s <<<%u,%u,%u;%u,%u,%u;%u>>> cluster %u, %u registers", op->name, op->grid[0],
               op->grid[1], op->grid[2], op->block[0], op->block[1], op->block[2], op->shared_bytes,
               op->cluster[0], run->registers);
    else
        REPORT("%lu bytes %s to %s", op->bytes, direction ? direction : "set",
               frs_word(&frs_memory_kinds, op->dst_kind));
}

/* Every id is taken for the number of a known node, of the record's kind. */
enum frs_op_kind frs_graphs_identify(struct frs_gpu_run *run, struct frs_observed_op *op)
{
    REPORT("node %lx of graph %u", run->graph_node, run->graph);
    return op->kind;
}

void frs_emit_stall(enum frs_stall_kind kind, uint32_t correlation, uint64_t start, uint64_t end)
{
    REPORT("%s #%u %lu-%lu", frs_word(&frs_stall_kinds, kind), correlation, start, end);
}

void frs_emit_device(int32_t ordinal, const char *name, const struct frs_device_metadata *metadata)
{
    REPORT("device %d %s: %ld SMs of %ld threads", ordinal, name, metadata->sm_count,
           metadata->threads_per_sm);
}

static void use_real_cupti(void)
{
    char path[PATH_MAX];
    void *library = frs_open_cupti(path);
    if (!library || !dlsym(library, "cuptiNvtxInitialize2"))
        frs_test_skip("NVIDIA's libcupti is not installed");
    frs_cupti.cuptiActivityGetNextRecord = dlsym(library, "cuptiActivityGetNextRecord");
    frs_cupti.version = FRS_CUPTI_12_4;
    CUpti_Activity *record = NULL;
    if (frs_cupti.cuptiActivityGetNextRecord(buffer, sizeof buffer, &record) == CUPTI_ERROR_UNKNOWN)
        frs_test_skip("this libcupti reads no records without a driver");
}

/* How far this library steps over a record of a kind, which differs among releases. */
static size_t stride_of(CUpti_ActivityKind kind)
{
    static CUpti_ActivityKind kinds[512] __attribute__((aligned(8)));
    for (size_t i = 0; i < FRS_COUNT(kinds); i++)
        kinds[i] = kind;
    CUpti_Activity *record = NULL;
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(
            frs_cupti.cuptiActivityGetNextRecord((uint8_t *)kinds, sizeof kinds, &record), 0);
    return (uint8_t *)record - (uint8_t *)kinds;
}

#define APPEND(type, record_kind, ...)                                          \
    do {                                                                        \
        type record = {.kind = CUPTI_ACTIVITY_KIND_##record_kind, __VA_ARGS__}; \
        ck_assert_uint_ge(stride_of(record.kind), sizeof record);               \
        memcpy(buffer + used, &record, sizeof record);                          \
        used += stride_of(record.kind);                                         \
    } while (0)

#define RAN(id)                                                                               \
    .correlationId = (id), .deviceId = 1, .contextId = 2, .streamId = 7, .start = 100 * (id), \
    .end = 100 * (id) + 50

FRS_TEST(each_kind_of_op_is_read)
{
    use_real_cupti();
    APPEND(CUpti_ActivityKernel9, CONCURRENT_KERNEL, RAN(1), .name = "_Z1kv", .gridX = 2,
           .gridY = 3, .gridZ = 4, .blockX = 5, .blockY = 6, .blockZ = 7, .clusterX = 2,
           .staticSharedMemory = 16, .dynamicSharedMemory = 1024, .registersPerThread = 40);
    APPEND(CUpti_ActivityMemcpy5, MEMCPY, RAN(2), .bytes = 1ULL << 33, .runtimeCorrelationId = 99,
           .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
           .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
    APPEND(CUpti_ActivityStream, STREAM, .streamId = 7);
    APPEND(CUpti_ActivityMemcpyPtoP4, MEMCPY2, RAN(3), .bytes = 64, .srcDeviceId = 98,
           .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
           .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    APPEND(CUpti_ActivityMemset4, MEMSET, RAN(4), .bytes = 8, .graphId = 5,
           .graphNodeId = 5ULL << 32 | 3, .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);

    ck_assert_uint_eq(frs_records_report(buffer, used, false), 4);
    ck_assert_str_eq(reported, "kernel #1 on 1/2/7 100-150\n"
                               "_Z1kv <<<2,3,4;5,6,7;1040>>> cluster 2, 40 registers\n"
                               "memcpy #2 on 1/2/7 200-250\n8589934592 bytes DtoH to pinned\n"
                               "memcpy #3 on 1/2/7 300-350\n64 bytes PtoP to device\n"
                               "node 500000003 of graph 5\n"
                               "memset #4 on 1/2/7 400-450\n8 bytes set to managed\n");
}

FRS_TEST(two_pieces_of_a_copy_node_are_one_op_and_a_last_copy_is_not_held_back)
{
    use_real_cupti();
#define APPEND_PIECE(node, from, to)                                                               \
    APPEND(CUpti_ActivityMemcpy5, MEMCPY, .correlationId = 1, .graphId = 5, .graphNodeId = (node), \
           .start = (from), .end = (to), .bytes = 64, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, \
           .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE)
    APPEND_PIECE(1, 20, 40);
    APPEND_PIECE(1, 10, 30);
    APPEND_PIECE(2, 50, 60);

    frs_records_report(buffer, used, false);
    ck_assert_str_eq(reported, "node 1 of graph 5\nnode 1 of graph 5\n"
                               "memcpy #1 on 0/0/0 10-40\n64 bytes DtoD to device\n"
                               "node 2 of graph 5\n"
                               "memcpy #1 on 0/0/0 50-60\n64 bytes DtoD to device\n");
}

FRS_TEST(devices_and_stalls_are_read)
{
    use_real_cupti();
    APPEND(CUpti_ActivityDevice5, DEVICE, .id = 0, .name = "hidden");
    APPEND(CUpti_ActivityDevice5, DEVICE, .id = 1, .name = "H100", .isCudaVisible = 1,
           .numMultiprocessors = 132, .maxWarpsPerMultiprocessor = 64, .numThreadsPerWarp = 32);
    APPEND(CUpti_ActivityOverhead3, OVERHEAD, .correlationId = 8, .start = 1, .end = 2,
           .overheadKind = CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, .overheadData = malloc(12));
    APPEND(CUpti_ActivityOverhead3, OVERHEAD, .correlationId = 9, .start = 3, .end = 4,
           .overheadKind = CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING);
    APPEND(CUpti_ActivityOverhead3, OVERHEAD, .start = 5, .end = 6,
           .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH);

    ck_assert_uint_eq(frs_records_report(buffer, used, false), 0);
    ck_assert_str_eq(reported, "device 1 H100: 132 SMs of 2048 threads\n"
                               "launch_queue #8 1-2\nlazy_loading #9 3-4\n");
}

FRS_TEST(reading_stops_at_a_record_that_is_cut_off_or_blank)
{
    use_real_cupti();
    APPEND(CUpti_ActivityKernel9, CONCURRENT_KERNEL, RAN(1), .name = "whole");
    APPEND(CUpti_ActivityKernel9, CONCURRENT_KERNEL, RAN(2), .name = "cut");
    ck_assert_uint_eq(frs_records_report(buffer, used - 8, false), 1);
    ck_assert_uint_eq(frs_records_report(buffer, sizeof buffer, false), 2);
    ck_assert_uint_eq(frs_records_report(buffer, 0, false), 0);
}
