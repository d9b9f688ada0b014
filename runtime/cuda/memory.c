/* Memory, copies and value operations on the CUDA driver, whose addresses are unified. */
#include <string.h>

#include "runtime/cuda/backend.h"

static CUdeviceptr address(const void *memory)
{
    return (uintptr_t)memory;
}

int32_t frs_cuda_memory_kind(const void *memory, int32_t *device_index)
{
    unsigned type = 0;
    unsigned is_managed = 0;
    *device_index = -1;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&type, &is_managed, device_index};
    /* This form succeeds, with zeros, for memory that the driver does not know. */
    if (frs_cuda.cuPointerGetAttributes(FRS_COUNT(wanted), wanted, values, address(memory)))
        return -1;
    if (is_managed)
        return FRS_MEMORY_KIND_MANAGED;
    if (type == CU_MEMORYTYPE_DEVICE)
        return FRS_MEMORY_KIND_DEVICE;
    return type == CU_MEMORYTYPE_HOST ? FRS_MEMORY_KIND_PINNED : FRS_MEMORY_KIND_PAGEABLE;
}

int frs_cuda_alloc(enum frs_memory_type type, size_t bytes, void **memory)
{
    if (type == FRS_MEMORY_PINNED)
        return FRS_CU(cuMemHostAlloc, memory, bytes,
                      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    CUdeviceptr made = 0;
    int status = type == FRS_MEMORY_DEVICE
                     ? FRS_CU(cuMemAlloc, &made, bytes)
                     : FRS_CU(cuMemAllocManaged, &made, bytes, CU_MEM_ATTACH_GLOBAL);
    *memory = (void *)made;
    return status;
}

int frs_cuda_free(void *memory, enum frs_memory_type type, bool is_stream_ordered)
{
    (void)is_stream_ordered;
    return type == FRS_MEMORY_PINNED ? FRS_CU(cuMemFreeHost, memory)
                                     : FRS_CU(cuMemFree, address(memory));
}

int frs_cuda_pool_create(int32_t device_index, uint64_t keep_bytes, void **pool)
{
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device_index},
    };
    int status = FRS_CU(cuMemPoolCreate, (CUmemoryPool *)pool, &properties);
    if (status)
        return status;
    return FRS_CU(cuMemPoolSetAttribute, *pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_bytes);
}

int frs_cuda_pool_destroy(void *pool)
{
    return FRS_CU(cuMemPoolDestroy, pool);
}

int frs_cuda_alloc_async(void *stream, void *pool, size_t bytes, void **memory)
{
    CUdeviceptr made = 0;
    int status = pool ? FRS_CU(cuMemAllocFromPoolAsync, &made, bytes, pool, stream)
                      : FRS_CU(cuMemAllocAsync, &made, bytes, stream);
    *memory = (void *)made;
    return status;
}

int frs_cuda_free_async(void *stream, void *memory)
{
    return FRS_CU(cuMemFreeAsync, address(memory), stream);
}

int frs_cuda_attach(void *stream, void *memory, enum frs_attachment attachment)
{
    static const unsigned flags[] = {
        [FRS_ATTACH_STREAM] = CU_MEM_ATTACH_SINGLE,
        [FRS_ATTACH_HOST] = CU_MEM_ATTACH_HOST,
        [FRS_ATTACH_GLOBAL] = CU_MEM_ATTACH_GLOBAL,
    };
    return FRS_CU(cuStreamAttachMemAsync, stream, address(memory), 0, flags[attachment]);
}

int frs_cuda_copy(const struct frs_request *request, void *to, const void *from, size_t bytes)
{
    if (!(request->flags & FRS_CALL_FLAG_SYNCHRONOUS))
        return FRS_CU(cuMemcpyAsync, address(to), address(from), bytes, request->stream);
    if (request->stream == FRS_NATIVE_PER_THREAD)
        return FRS_CU(cuMemcpyPerThread, address(to), address(from), bytes);
    return FRS_CU(cuMemcpy, address(to), address(from), bytes);
}

int frs_cuda_set(const struct frs_request *request, void *memory, uint8_t value, size_t bytes)
{
    if (!(request->flags & FRS_CALL_FLAG_SYNCHRONOUS))
        return FRS_CU(cuMemsetD8Async, address(memory), value, bytes, request->stream);
    if (request->stream == FRS_NATIVE_PER_THREAD)
        return FRS_CU(cuMemsetD8PerThread, address(memory), value, bytes);
    return FRS_CU(cuMemsetD8, address(memory), value, bytes);
}

static void describe_write(const struct frs_value_op *op, CUstreamBatchMemOpParams *params)
{
    params->writeValue.address = address(op->word);
    params->writeValue.flags = op->flags & FRS_VALUE_NO_BARRIER
                                   ? CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER
                                   : CU_STREAM_WRITE_VALUE_DEFAULT;
    if (op->action == FRS_VALUE_WRITE32)
        params->writeValue.value = (uint32_t)op->value;
    else
        params->writeValue.value64 = op->value;
}

static void describe_wait(const struct frs_value_op *op, CUstreamBatchMemOpParams *params)
{
    static const unsigned tests[] = {
        [FRS_VALUE_AT_LEAST] = CU_STREAM_WAIT_VALUE_GEQ,
        [FRS_VALUE_EQUAL] = CU_STREAM_WAIT_VALUE_EQ,
        [FRS_VALUE_AND] = CU_STREAM_WAIT_VALUE_AND,
        [FRS_VALUE_NOR] = CU_STREAM_WAIT_VALUE_NOR,
    };
    params->waitValue.address = address(op->word);
    params->waitValue.flags = tests[op->flags & ~FRS_VALUE_FLUSH] |
                              (op->flags & FRS_VALUE_FLUSH ? CU_STREAM_WAIT_VALUE_FLUSH : 0);
    if (op->action == FRS_VALUE_WAIT32)
        params->waitValue.value = (uint32_t)op->value;
    else
        params->waitValue.value64 = op->value;
}

int frs_cuda_value_ops(void *stream, const struct frs_value_op *ops, size_t count)
{
    static const CUstreamBatchMemOpType types[] = {
        [FRS_VALUE_WRITE32] = CU_STREAM_MEM_OP_WRITE_VALUE_32,
        [FRS_VALUE_WRITE64] = CU_STREAM_MEM_OP_WRITE_VALUE_64,
        [FRS_VALUE_WAIT32] = CU_STREAM_MEM_OP_WAIT_VALUE_32,
        [FRS_VALUE_WAIT64] = CU_STREAM_MEM_OP_WAIT_VALUE_64,
        [FRS_VALUE_FLUSH_REMOTE_WRITES] = CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES,
        [FRS_VALUE_BARRIER] = CU_STREAM_MEM_OP_BARRIER,
    };
    CUstreamBatchMemOpParams batch[FRS_MAX_VALUE_OPS];
    memset(batch, 0, count * sizeof *batch);
    for (size_t i = 0; i < count; i++) {
        const struct frs_value_op *op = &ops[i];
        batch[i].operation = types[op->action];
        if (op->action == FRS_VALUE_WRITE32 || op->action == FRS_VALUE_WRITE64)
            describe_write(op, &batch[i]);
        else if (op->action == FRS_VALUE_WAIT32 || op->action == FRS_VALUE_WAIT64)
            describe_wait(op, &batch[i]);
        else if (op->flags & FRS_VALUE_DEVICE_SCOPE)
            batch[i].memoryBarrier.flags = CU_STREAM_MEMORY_BARRIER_TYPE_GPU;
    }
    return FRS_CU(cuStreamBatchMemOp, stream, count, batch, 0);
}
