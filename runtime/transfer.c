/* Copies and memsets. One of 0 bytes is a call with no op. */
#include "runtime/allocations.h"
#include "runtime/call.h"

static bool begin(struct frs_call *call, struct frs_stream stream, bool is_synchronous)
{
    call->request.flags = is_synchronous ? FRS_CALL_FLAG_SYNCHRONOUS : 0;
    return frs_call_on_stream(call, stream) &&
           frs_call_check(call, !is_synchronous || frs_is_special_stream(call->request.stream),
                          "only a default or per-thread stream takes the synchronous form");
}

static struct frs_observed_op copy_op(const struct frs_backend *backend, void *to, const void *from,
                                      size_t bytes)
{
    struct frs_observed_op op;
    frs_call_op(&op, FRS_OP_MEMCPY, NULL);
    int32_t from_device;
    int32_t to_device;
    op.src_kind = backend->memory_kind(from, &from_device);
    op.dst_kind = backend->memory_kind(to, &to_device);
    op.src_address = (uintptr_t)from;
    op.dst_address = (uintptr_t)to;
    op.bytes = bytes;
    if (op.src_kind < 0 || op.dst_kind < 0)
        return op;

    if (frs_is_host_memory(op.src_kind))
        op.direction = frs_is_host_memory(op.dst_kind) ? FRS_DIRECTION_HTOH : FRS_DIRECTION_HTOD;
    else if (frs_is_host_memory(op.dst_kind))
        op.direction = FRS_DIRECTION_DTOH;
    else
        op.direction = from_device == to_device ? FRS_DIRECTION_DTOD : FRS_DIRECTION_PTOP;
    return op;
}

static int copy(const char *api, bool is_synchronous, struct frs_stream stream, void *to,
                const void *from, size_t bytes)
{
    FRS_NAMED_CALL(call, api, FRS_ACTION_MEMCPY);
    struct frs_observed_op op;
    if (!begin(&call, stream, is_synchronous) ||
        !frs_call_check(&call, !bytes || (to && from), "a pointer is NULL"))
        return frs_call_end(&call);
    if (bytes && frs_observer) {
        op = copy_op(call.backend, to, from, bytes);
        call.request.op = &op;
    }
    if (frs_call_enter(&call) && bytes)
        call.status = call.backend->copy(&call.request, to, from, bytes);
    return frs_call_end(&call);
}

static int set(const char *api, bool is_synchronous, struct frs_stream stream, void *memory,
               uint8_t value, size_t bytes)
{
    FRS_NAMED_CALL(call, api, FRS_ACTION_MEMSET);
    struct frs_observed_op op;
    if (!begin(&call, stream, is_synchronous) || (bytes && !frs_call_needs(&call, memory)))
        return frs_call_end(&call);
    if (bytes && frs_observer) {
        int32_t device_index;
        frs_call_op(&op, FRS_OP_MEMSET, NULL);
        op.dst_kind = call.backend->memory_kind(memory, &device_index);
        op.dst_address = (uintptr_t)memory;
        op.bytes = bytes;
        call.request.op = &op;
    }
    if (frs_call_enter(&call) && bytes)
        call.status = call.backend->set(&call.request, memory, value, bytes);
    return frs_call_end(&call);
}

int frs_memory_copy_async(struct frs_stream stream, void *to, const void *from, size_t bytes)
{
    return copy(__func__, false, stream, to, from, bytes);
}

int frs_memory_copy(struct frs_stream stream, void *to, const void *from, size_t bytes)
{
    return copy(__func__, true, stream, to, from, bytes);
}

int frs_memory_set_async(struct frs_stream stream, void *memory, uint8_t value, size_t bytes)
{
    return set(__func__, false, stream, memory, value, bytes);
}

int frs_memory_zero_async(struct frs_stream stream, void *memory, size_t bytes)
{
    return set(__func__, false, stream, memory, 0, bytes);
}

int frs_memory_set(struct frs_stream stream, void *memory, uint8_t value, size_t bytes)
{
    return set(__func__, true, stream, memory, value, bytes);
}
