/* The arguments of the rarer driver functions, in the structs that CUPTI would pass. */
#include <cupti.h>

#include "tests/support/test.h"
#include "tracer/preload/cuda/describe.h"

#define STREAM ((CUstream)0x5000)
#define EVENT ((CUevent)0x6000)
#define CURRENT 0x7000

static struct frs_driver_call described;

static const struct frs_observed_call *describe(const char *name, const void *params)
{
    struct frs_driver_entry entry = {frs_driver_function_named(name), name,
                                     .is_per_thread = frs_driver_name_is_per_thread(name)};
    struct frs_stream_ref current = {.is_cuda = true, .context = CURRENT};
    ck_assert_ptr_nonnull(entry.function);
    frs_describe_call(&entry, params, &current, 0, &described);
    frs_describe_result(entry.function, params, &described.call);
    return &described.call;
}

#define DESCRIBE(function, ...) describe(#function, &(function##_params){__VA_ARGS__})

static void assert_copy(const struct frs_observed_call *call, const char *wanted)
{
    const struct frs_observed_op *op = call->op;
    const char *direction = frs_word(&frs_directions, op->direction);
    ck_assert_str_eq(frs_test_format("%lu bytes %s from %lu to %lu on %#lx%s", op->bytes,
                                     direction ? direction : "?", op->src_address, op->dst_address,
                                     call->ref.stream,
                                     op->flags & FRS_OP_FLAG_STRIDED ? ", strided" : ""),
                     wanted);
}

FRS_TEST(copies_with_arrays_and_peers)
{
    assert_copy(DESCRIBE(cuMemcpyHtoA_v2_ptds, .srcHost = (void *)100, .ByteCount = 8),
                "8 bytes HtoD from 100 to 0 on 0x2");
    ck_assert_int_eq(described.op.dst_kind, FRS_MEMORY_KIND_ARRAY);
    assert_copy(DESCRIBE(cuMemcpyAtoD_v2, .dstDevice = 200, .ByteCount = 8),
                "8 bytes DtoD from 0 to 200 on 0x1");
    assert_copy(DESCRIBE(cuMemcpyPeerAsync, .dstDevice = 200, .srcDevice = 100,
                         .ByteCount = 1ULL << 32, .hStream = STREAM),
                "4294967296 bytes PtoP from 100 to 200 on 0x5000");

    CUDA_MEMCPY3D_PEER box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = 1000,
                              .srcZ = 2,
                              .srcY = 1,
                              .srcXInBytes = 3,
                              .srcPitch = 10,
                              .srcHeight = 5,
                              .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                              .WidthInBytes = 4,
                              .Height = 3,
                              .Depth = 2};
    assert_copy(DESCRIBE(cuMemcpy3DPeerAsync_ptsz, &box, NULL),
                "24 bytes PtoP from 1113 to 0 on 0x2, strided");
}

FRS_TEST(a_pitched_allocation_covers_its_padding)
{
    CUdeviceptr address = 4096;
    size_t pitch = 512;
    const struct frs_observed_call *call =
        DESCRIBE(cuMemAllocPitch_v2, &address, &pitch, 100, 3, 4);
    ck_assert_uint_eq(call->address, 4096);
    ck_assert_uint_eq(call->bytes, 1536);
}

FRS_TEST(both_sides_of_a_shared_event_have_one_value)
{
    CUipcEventHandle handle = {"one"}, other = {"two"};
    CUevent opened = EVENT;
    uint64_t value = DESCRIBE(cuIpcGetEventHandle, &handle, EVENT)->value;
    ck_assert_uint_eq(DESCRIBE(cuIpcOpenEventHandle, &opened, handle)->value, value);
    ck_assert_uint_ne(DESCRIBE(cuIpcOpenEventHandle, &opened, other)->value, value);
    ck_assert_uint_eq(described.call.event, (uintptr_t)EVENT);
}

FRS_TEST(null_pointers_that_the_driver_will_refuse_are_not_followed)
{
    ck_assert_uint_eq(DESCRIBE(cuLaunchKernelEx, .config = NULL)->op->grid[0], 0);
    ck_assert_ptr_null(DESCRIBE(cuMemcpy2DAsync_v2, .pCopy = NULL)->op);
    ck_assert_int_eq(DESCRIBE(cuStreamBatchMemOp_v2, STREAM, 3, NULL, 0)->action,
                     FRS_ACTION_STREAM_MARKER);
    ck_assert_int_eq(describe("cuCtxSynchronize", NULL)->action, FRS_ACTION_DEVICE_SYNC);
}

#if CUDA_VERSION >= 13000
/* The table gives these by position, because CUDA 12.4's headers lack them. */
FRS_TEST(functions_newer_than_the_oldest_headers)
{
    CUdeviceptr targets[] = {200, 300}, sources[] = {100, 400};
    size_t sizes[] = {8, 16};
    assert_copy(DESCRIBE(cuMemcpyBatchAsync_v2, targets, sources, sizes, 2, .hStream = STREAM),
                "24 bytes ? from 100 to 200 on 0x5000, strided");

    CUstream stream = STREAM;
    DESCRIBE(cuGreenCtxStreamCreate, &stream, NULL, CU_STREAM_NON_BLOCKING, -3);
    ck_assert_uint_eq(described.call.ref.stream, (uintptr_t)STREAM);
    ck_assert_int_eq(described.call.stream_kind, FRS_STREAM_KIND_NONBLOCKING);
    ck_assert_int_eq(described.call.priority, -3);

    ck_assert_uint_eq(DESCRIBE(cuCtxSynchronize_v2, NULL)->ref.context, CURRENT);
    ck_assert_uint_eq(DESCRIBE(cuCtxSynchronize_v2, (CUcontext)8)->ref.context, 8);
    ck_assert_uint_eq(DESCRIBE(cuCtxWaitEvent, .hEvent = EVENT)->event, (uintptr_t)EVENT);
    ck_assert_uint_eq(DESCRIBE(cuEventElapsedTime_v2, .hEnd = EVENT)->event, (uintptr_t)EVENT);
}
#endif
