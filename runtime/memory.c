/* Allocating and freeing, at once or in stream order. */
#include "runtime/allocations.h"
#include "runtime/call.h"

static int destroy_pool(struct frs_object *object)
{
    FRS_NAMED_CALL(call, "frs_memory_pool_destroy", FRS_ACTION_OTHER);
    if (frs_call_enter_to_destroy(&call, object))
        call.status = call.backend->pool_destroy(object->native);
    return frs_call_end(&call);
}

static const struct frs_object_class pool_class = {"memory pool", destroy_pool};

int frs_memory_pool_create(struct frs_device device, const struct frs_memory_pool_opts *opts,
                           struct frs_memory_pool *pool)
{
    FRS_UNSEEN_CALL(call);
    struct frs_memory_pool_opts ours;
    struct frs_object *made;
    if (frs_call_on_device(&call, device) && frs_call_needs(&call, pool) &&
        frs_call_try(&call, frs_options_read(&ours, sizeof ours, opts)) &&
        (made = frs_call_make(&call, &pool_class, sizeof *made)) && frs_call_enter(&call) &&
        frs_call_try(&call, call.backend->pool_create(call.device->id.index, ours.keep_bytes,
                                                      &made->native)))
        pool->id = made->id;
    return frs_call_end(&call);
}

int frs_memory_pool_destroy(struct frs_memory_pool pool)
{
    return frs_object_close(__func__, &pool_class, pool.id);
}

static void describe(struct frs_call *call, const struct frs_allocation *allocation)
{
    call->seen.address = allocation->start;
    call->seen.bytes = allocation->bytes;
    call->seen.memory_kind = frs_memory_kind_of(allocation->type);
}

/* In stream order if the call has a stream. */
static void allocate(struct frs_call *call, enum frs_memory_type type, void *pool, size_t bytes,
                     void **memory)
{
    void *stream = call->request.stream;
    struct frs_allocation allocation = {0, bytes, type, stream != NULL, call->device};
    describe(call, &allocation);
    frs_call_enter(call);
    void *start = NULL;
    if (bytes)
        call->status = stream ? call->backend->alloc_async(stream, pool, bytes, &start)
                              : call->backend->alloc(type, bytes, &start);
    allocation.start = (uintptr_t)start;
    if (bytes && !call->status && !frs_call_try(call, frs_allocation_add(&allocation))) {
        if (stream)
            call->backend->free_async(stream, start);
        else
            call->backend->free(start, type, false);
    }
    *memory = call->status ? NULL : start;
    call->seen.address = (uintptr_t)*memory;
}

int frs_memory_alloc(struct frs_device device, enum frs_memory_type type, size_t bytes,
                     void **memory)
{
    FRS_CALL(call, type == FRS_MEMORY_PINNED ? FRS_ACTION_ALLOC_HOST : FRS_ACTION_ALLOC);
    if (frs_call_on_device(&call, device) && frs_call_needs(&call, memory) &&
        frs_call_check(&call, (unsigned)type <= FRS_MEMORY_MANAGED, "unknown type of memory"))
        allocate(&call, type, NULL, bytes, memory);
    return frs_call_end(&call);
}

int frs_memory_alloc_async(struct frs_stream stream, struct frs_memory_pool pool, size_t bytes,
                           void **memory)
{
    FRS_CALL(call, FRS_ACTION_ALLOC_ASYNC);
    struct frs_object *found = NULL;
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, memory) &&
        (!pool.id ||
         ((found = frs_call_hold(&call, &pool_class, pool.id)) && frs_call_owns(&call, found))))
        allocate(&call, FRS_MEMORY_DEVICE, found ? found->native : NULL, bytes, memory);
    return frs_call_end(&call);
}

/* It is forgotten first: once freed, its address may be another thread's new allocation. */
static bool take(struct frs_call *call, void *memory, struct frs_allocation *allocation)
{
    if (!frs_allocation_take(memory, allocation))
        return frs_call_refuse(call, -EBADF, "%p was freed, or never allocated", memory);
    describe(call, allocation);
    return true;
}

int frs_memory_free(void *memory)
{
    FRS_CALL(call, FRS_ACTION_FREE);
    struct frs_allocation taken;
    if (!memory || !take(&call, memory, &taken))
        return frs_call_end(&call);
    if (taken.type == FRS_MEMORY_PINNED)
        call.seen.action = FRS_ACTION_FREE_HOST;
    if (frs_call_in(&call, taken.device, taken.device->context) && frs_call_enter(&call))
        call.status = call.backend->free(memory, taken.type, taken.is_stream_ordered);
    if (call.status)
        frs_allocation_add(&taken);
    return frs_call_end(&call);
}

int frs_memory_free_async(struct frs_stream stream, void *memory)
{
    FRS_CALL(call, FRS_ACTION_FREE_ASYNC);
    struct frs_allocation taken;
    if (!frs_call_on_stream(&call, stream) || !memory || !take(&call, memory, &taken))
        return frs_call_end(&call);
    bool is_ours = taken.type == FRS_MEMORY_DEVICE && taken.device->backend == call.backend;
    if (frs_call_check(&call, is_ours, "%p is not memory of such a device", memory) &&
        frs_call_enter(&call))
        call.status = call.backend->free_async(call.request.stream, memory);
    if (call.status)
        frs_allocation_add(&taken);
    return frs_call_end(&call);
}

int frs_memory_attach(struct frs_stream stream, void *memory, enum frs_attachment attachment)
{
    FRS_CALL(call, FRS_ACTION_STREAM_MARKER);
    int32_t device_index;
    call.seen.address = (uintptr_t)memory;
    if (frs_call_on_stream(&call, stream) &&
        frs_call_check(&call, (unsigned)attachment <= FRS_ATTACH_GLOBAL, "unknown attachment") &&
        frs_call_check(&call,
                       call.backend->memory_kind(memory, &device_index) == FRS_MEMORY_KIND_MANAGED,
                       "%p is not managed memory", memory) &&
        frs_call_check(&call,
                       attachment != FRS_ATTACH_STREAM || call.request.stream != FRS_NATIVE_LEGACY,
                       "memory cannot be attached to the default stream") &&
        frs_call_enter(&call))
        call.status = call.backend->attach(call.request.stream, memory, attachment);
    return frs_call_end(&call);
}
