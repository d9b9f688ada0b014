/* Memory, copies and value operations on the CPU, which block the host where CUDA's do. */
#include <string.h>

#include "runtime/allocations.h"
#include "runtime/cpu/backend.h"
#include "runtime/objects.h"

/* An asynchronous copy from pageable memory is staged up to this size. A larger one waits. */
enum {
    MAX_STAGED_BYTES = 64 * 1024
};

/* Sets the kind of `bytes` bytes at `memory`, or fails if the CPU may not touch them. */
static int classify(const void *memory, size_t bytes, int32_t *kind)
{
    struct frs_allocation found;
    *kind = FRS_MEMORY_KIND_PAGEABLE;
    if (!frs_allocation_find(memory, &found))
        return 0;
    if (found.type == FRS_MEMORY_DEVICE && found.device->id.type != FRS_DEVICE_CPU) {
        *kind = -1;
        return frs_fail(FRS_STATUS_INVALID_VALUE, "%p is a GPU's memory", memory);
    }
    *kind = frs_memory_kind_of(found.type);
    if (bytes > found.bytes - ((uintptr_t)memory - found.start))
        return frs_fail(FRS_STATUS_INVALID_VALUE, "%zu bytes at %p overrun their allocation", bytes,
                        memory);
    return 0;
}

int32_t frs_cpu_memory_kind(const void *memory, int32_t *device_index)
{
    int32_t kind;
    *device_index = 0;
    classify(memory, 0, &kind);
    return kind;
}

int frs_cpu_alloc(enum frs_memory_type type, size_t bytes, void **memory)
{
    (void)type;
    int status = FRS_LOCKED(frs_capture_check_unsafe_call());
    if (status)
        return status;
    *memory = frs_block_new(bytes);
    return *memory ? 0 : -ENOMEM;
}

int frs_cpu_free(void *memory, enum frs_memory_type type, bool is_stream_ordered)
{
    (void)type;
    frs_cpu_lock();
    int status = frs_capture_check_unsafe_call();
    if (!status && !is_stream_ordered)
        status = frs_queue_await_all();
    if (!status)
        frs_block_release(memory);
    return frs_cpu_unlock_with(status);
}

/* Keeps the memory until the stream gets here, or for as long as a graph has this node. */
static int hold_in_stream(void *stream, void *memory)
{
    struct frs_cpu_op *work = frs_work_new(FRS_WORK_HOLD_MEMORY, 0);
    if (work) {
        frs_block_hold(memory);
        work->memory = memory;
    }
    return frs_cpu_submit(&(struct frs_request){.stream = stream}, work, false);
}

int frs_cpu_alloc_async(void *stream, void *pool, size_t bytes, void **memory)
{
    (void)pool;
    *memory = frs_block_new(bytes);
    if (!*memory)
        return -ENOMEM;
    int status = hold_in_stream(stream, *memory);
    if (status)
        frs_block_release(*memory);
    return status;
}

int frs_cpu_free_async(void *stream, void *memory)
{
    int status = hold_in_stream(stream, memory);
    if (!status)
        frs_block_release(memory);
    return status;
}

int frs_cpu_attach(void *stream, void *memory, enum frs_attachment attachment)
{
    (void)memory;
    (void)attachment;
    return frs_cpu_mark(stream);
}

static bool copy_waits(const struct frs_request *request, int32_t to, int32_t from, size_t bytes)
{
    if (request->flags & FRS_CALL_FLAG_SYNCHRONOUS)
        return to != FRS_MEMORY_KIND_DEVICE || from != FRS_MEMORY_KIND_DEVICE;
    return to == FRS_MEMORY_KIND_PAGEABLE || (frs_is_host_memory(to) && frs_is_host_memory(from)) ||
           (from == FRS_MEMORY_KIND_PAGEABLE && bytes > MAX_STAGED_BYTES);
}

/* A graph reads the source at each launch. */
static bool is_captured(void *stream)
{
    enum frs_capture_state state;
    return frs_backend_cpu.capture_state(stream, &state) == 0 && state != FRS_CAPTURE_NONE;
}

int frs_cpu_copy(const struct frs_request *request, void *to, const void *from, size_t bytes)
{
    int32_t to_kind;
    int32_t from_kind;
    int status;
    if ((status = classify(to, bytes, &to_kind)) || (status = classify(from, bytes, &from_kind)))
        return status;
    bool waits = copy_waits(request, to_kind, from_kind, bytes);
    bool is_staged =
        !waits && from_kind == FRS_MEMORY_KIND_PAGEABLE && !is_captured(request->stream);
    struct frs_cpu_op *work = frs_work_new(FRS_WORK_COPY, is_staged ? bytes : 0);
    if (work) {
        work->transfer.to = to;
        work->transfer.from = is_staged ? memcpy(work->payload, from, bytes) : from;
        work->transfer.bytes = bytes;
    }
    return frs_cpu_submit(request, work, waits);
}

int frs_cpu_set(const struct frs_request *request, void *memory, uint8_t value, size_t bytes)
{
    int32_t kind;
    int status = classify(memory, bytes, &kind);
    if (status)
        return status;
    if (kind == FRS_MEMORY_KIND_PAGEABLE)
        return frs_fail(FRS_STATUS_INVALID_VALUE, "%p is pageable memory", memory);
    struct frs_cpu_op *work = frs_work_new(FRS_WORK_SET, 0);
    if (work) {
        work->transfer.to = memory;
        work->transfer.value = value;
        work->transfer.bytes = bytes;
    }
    bool waits = request->flags & FRS_CALL_FLAG_SYNCHRONOUS && kind != FRS_MEMORY_KIND_DEVICE;
    return frs_cpu_submit(request, work, waits);
}

static int value_op(void *stream, const struct frs_value_op *op)
{
    /* Every step of a stream already sees all that came before it. */
    if (op->action == FRS_VALUE_BARRIER || op->action == FRS_VALUE_FLUSH_REMOTE_WRITES)
        return frs_cpu_mark(stream);
    bool is_write = op->action == FRS_VALUE_WRITE32 || op->action == FRS_VALUE_WRITE64;
    struct frs_cpu_op *work = frs_work_new(is_write ? FRS_WORK_WRITE : FRS_WORK_WAIT, 0);
    if (work)
        work->value = *op;
    return frs_cpu_submit(&(struct frs_request){.stream = stream}, work, false);
}

int frs_cpu_value_ops(void *stream, const struct frs_value_op *ops, size_t count)
{
    int status = 0;
    for (size_t i = 0; i < count && !status; i++)
        status = value_op(stream, &ops[i]);
    return status;
}
