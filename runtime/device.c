/* Opening devices, and what is current on each thread. */
#include "config.h"
#include "runtime/call.h"

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
/* The CPU, then each GPU. Stored once complete, and read with no lock. */
static struct frs_device_object *_Atomic devices[FRS_DEVICE_SLOTS];

static _Thread_local int32_t current_gpu;
static _Thread_local uint64_t current_streams[FRS_DEVICE_SLOTS];

int frs_backend_find(enum frs_device_type type, const struct frs_backend **backend)
{
    *backend = type == FRS_DEVICE_CPU ? &frs_backend_cpu : NULL;
#if FRS_HAVE_CUDA
    if (type == FRS_DEVICE_CUDA)
        *backend = &frs_backend_cuda;
#endif
    if (*backend)
        return 0;
    if (type == FRS_DEVICE_CUDA)
        return frs_fail(-ENODEV,
                        "cuda has no backend: libfreshet was built without CUDA's headers");
    char text[FRS_PRINT_BYTES];
    return frs_fail(-ENOTSUP, "%s has no backend",
                    frs_device_print((struct frs_device){type, FRS_CURRENT_DEVICE}, text));
}

static void init_builtin_stream(struct frs_device_object *device, uint64_t id, void *native,
                                enum frs_stream_kind kind)
{
    struct frs_stream_object *stream = &device->builtin_streams[id];
    stream->object = (struct frs_object){&frs_stream_class, device, device->context, native, id};
    frs_stream_init(stream, kind, FRS_PRIORITY_NORMAL);
    stream->is_shared = true;
}

static int make_device(struct frs_device id, int slot, const struct frs_backend *backend)
{
    struct frs_device_object *device = calloc(1, sizeof *device);
    if (!device)
        return frs_fail_memory();
    int status = backend->device_open(id.index, &device->context, &device->info);
    if (status) {
        free(device);
        return status;
    }
    device->id = id;
    device->slot = slot;
    device->backend = backend;
    pthread_mutex_init(&device->pools_lock, NULL);
    init_builtin_stream(device, FRS_STREAM_ID_DEFAULT, FRS_NATIVE_LEGACY, FRS_STREAM_KIND_LEGACY);
    init_builtin_stream(device, FRS_STREAM_ID_PER_THREAD, FRS_NATIVE_PER_THREAD,
                        FRS_STREAM_KIND_PER_THREAD);
    devices[slot] = device;
    return 0;
}

/* -1 if no such device could exist. */
static int slot_of(struct frs_device id)
{
    if (id.type == FRS_DEVICE_CUDA)
        return id.index >= 0 && id.index < FRS_MAX_GPUS ? 1 + id.index : -1;
    return id.type == FRS_DEVICE_CPU && id.index == 0 ? 0 : -1;
}

static int open_first_time(struct frs_device id, int slot, struct frs_device_object **device)
{
    const struct frs_backend *backend;
    int status = frs_backend_find(id.type, &backend);
    if (status)
        return status;
    frs_observer_attach();
    int32_t count;
    status = backend->device_count(&count);
    if (status)
        return status;
    char text[FRS_PRINT_BYTES];
    if (slot < 0 || id.index >= count)
        return frs_fail(-ENODEV, "there is no %s: %d found", frs_device_print(id, text), count);

    pthread_mutex_lock(&open_lock);
    status = devices[slot] ? 0 : make_device(id, slot, backend);
    pthread_mutex_unlock(&open_lock);
    *device = devices[slot];
    return status;
}

static int32_t current_index(enum frs_device_type type)
{
    return type == FRS_DEVICE_CUDA ? current_gpu : 0;
}

int frs_device_open(struct frs_device id, struct frs_device_object **device)
{
    if (id.index == FRS_CURRENT_DEVICE)
        id.index = current_index(id.type);
    int slot = slot_of(id);
    *device = slot < 0 ? NULL : devices[slot];
    return *device ? 0 : open_first_time(id, slot, device);
}

int frs_device_count(enum frs_device_type type, int32_t *count)
{
    FRS_UNSEEN_CALL(call);
    const struct frs_backend *backend;
    int status = frs_backend_find(type, &backend);
    if (status == -ENOTSUP)
        call.status = status;
    else if (frs_call_needs(&call, count) && (status || backend->device_count(count)))
        *count = 0;
    return frs_call_end(&call);
}

struct frs_device frs_device_preferred(void)
{
    int32_t gpus = 0;
    frs_device_count(FRS_DEVICE_CUDA, &gpus);
    return (struct frs_device){gpus > 0 ? FRS_DEVICE_CUDA : FRS_DEVICE_CPU, 0};
}

/* Does not open the device: that would make a context on a GPU that the program may never use. */
int frs_device_get_current(enum frs_device_type type, struct frs_device *device)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_try(&call, frs_backend_find(type, &call.backend)) && frs_call_needs(&call, device))
        *device = (struct frs_device){type, current_index(type)};
    return frs_call_end(&call);
}

static bool set_current(struct frs_call *call, struct frs_device id)
{
    if (!frs_call_try(call, frs_device_open(id, &call->device)))
        return false;
    if (id.type == FRS_DEVICE_CUDA)
        current_gpu = call->device->id.index;
    return true;
}

int frs_device_set_current(struct frs_device device)
{
    FRS_UNSEEN_CALL(call);
    set_current(&call, device);
    return frs_call_end(&call);
}

int frs_device_bind(struct frs_device device)
{
    FRS_UNSEEN_CALL(call);
    if (set_current(&call, device))
        call.status = call.device->backend->context_bind(call.device->context);
    return frs_call_end(&call);
}

int frs_device_get_info(struct frs_device device, struct frs_device_info *info)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_device(&call, device))
        call.status = frs_info_write(info, &call.device->info, sizeof call.device->info);
    return frs_call_end(&call);
}

int frs_device_priority_range(struct frs_device device, int32_t *least, int32_t *greatest)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_needs(&call, least) && frs_call_needs(&call, greatest) &&
        frs_call_on_device(&call, device)) {
        *least = call.device->info.least_priority;
        *greatest = call.device->info.greatest_priority;
    }
    return frs_call_end(&call);
}

int frs_device_free_bytes(struct frs_device device, uint64_t *bytes)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_needs(&call, bytes) && frs_call_on_device(&call, device))
        call.status = call.backend->device_free_bytes(bytes);
    return frs_call_end(&call);
}

int frs_device_synchronize(struct frs_device device)
{
    FRS_CALL(call, FRS_ACTION_DEVICE_SYNC);
    if (frs_call_on_device(&call, device) && frs_call_enter(&call))
        call.status = call.backend->device_synchronize();
    return frs_call_end(&call);
}

/* `id` is NULL for the current stream. */
static int get_stream(const char *api, struct frs_device device, const uint64_t *id,
                      struct frs_stream *stream)
{
    FRS_NAMED_CALL(call, api, FRS_ACTION_OTHER);
    if (frs_call_needs(&call, stream) && frs_call_try(&call, frs_device_open(device, &call.device)))
        *stream =
            (struct frs_stream){call.device->id, id ? *id : current_streams[call.device->slot]};
    return frs_call_end(&call);
}

int frs_stream_get_default(struct frs_device device, struct frs_stream *stream)
{
    return get_stream(__func__, device, &(uint64_t){FRS_STREAM_ID_DEFAULT}, stream);
}

int frs_stream_get_per_thread(struct frs_device device, struct frs_stream *stream)
{
    return get_stream(__func__, device, &(uint64_t){FRS_STREAM_ID_PER_THREAD}, stream);
}

int frs_stream_get_current(struct frs_device device, struct frs_stream *stream)
{
    return get_stream(__func__, device, NULL, stream);
}

int frs_stream_set_current(struct frs_stream stream)
{
    FRS_UNSEEN_CALL(call);
    struct frs_stream_object *found = frs_call_hold_stream(&call, stream);
    if (found)
        current_streams[found->object.device->slot] = stream.id;
    return frs_call_end(&call);
}
