#include "runtime/call.h"

#include "config.h"

const char *frs_version(void)
{
    return FRS_VERSION;
}

const char *frs_last_error(void)
{
    return frs_error_message();
}

inline struct frs_stream_object *frs_call_hold_stream(struct frs_call *call,
                                                      struct frs_stream handle)
{
    struct frs_device_object *device;
    if (!frs_call_try(call, frs_device_open(handle.device, &device)))
        return NULL;
    if (handle.id < FRS_COUNT(device->builtin_streams))
        return &device->builtin_streams[handle.id];

    struct frs_stream_object *stream = frs_call_hold(call, &frs_stream_class, handle.id);
    if (stream && stream->object.device != device) {
        char text[FRS_PRINT_BYTES];
        frs_call_refuse(call, -EBADF, "there is no %s", frs_stream_print(handle, text));
        return NULL;
    }
    return stream;
}

bool frs_call_in(struct frs_call *call, struct frs_device_object *device, void *context)
{
    call->device = device;
    call->backend = device->backend;
    call->context = context;
    return frs_call_try(call, call->backend->context_enter(context, &call->has_switched_context));
}

bool frs_call_on_device(struct frs_call *call, struct frs_device id)
{
    struct frs_device_object *device;
    return frs_call_try(call, frs_device_open(id, &device)) &&
           frs_call_in(call, device, device->context);
}

bool frs_call_on_stream(struct frs_call *call, struct frs_stream handle)
{
    call->stream = frs_call_hold_stream(call, handle);
    if (!call->stream)
        return false;
    call->request.stream = call->stream->object.native;
    return frs_call_in(call, call->stream->object.device, call->stream->object.context);
}

void *frs_call_on_object(struct frs_call *call, const struct frs_object_class *class, uint64_t id)
{
    struct frs_object *object = frs_call_hold(call, class, id);
    return object && frs_call_in(call, object->device, object->context) ? object : NULL;
}

void *frs_call_make(struct frs_call *call, const struct frs_object_class *class, size_t size)
{
    call->made = frs_object_new(class, size, call->device, call->context);
    if (!call->made)
        call->status = -ENOMEM;
    return call->made;
}

bool frs_call_enter_to_destroy(struct frs_call *call, const struct frs_object *object)
{
    return object->native && frs_call_in(call, object->device, object->context) &&
           frs_call_enter(call);
}

int frs_errno_of(int status)
{
    switch (status) {
    case FRS_STATUS_INVALID_VALUE:
    case FRS_STATUS_INVALID_IMAGE:
    case FRS_STATUS_INVALID_PTX:
    case FRS_STATUS_INVALID_HANDLE: /* ours are live, so it is the wrong one for this call */
    case FRS_STATUS_ILLEGAL_STATE:
    case FRS_STATUS_NOT_FOUND:
        return -EINVAL;
    case FRS_STATUS_OUT_OF_MEMORY:
        return -ENOMEM;
    case FRS_STATUS_INVALID_DEVICE:
        return -ENODEV;
    case FRS_RESULT_NOT_READY:
        return -EAGAIN;
    case FRS_STATUS_NOT_PERMITTED:
        return -EPERM;
    case FRS_STATUS_NOT_SUPPORTED:
        return -ENOTSUP;
    case FRS_STATUS_CAPTURE_INVALIDATED:
        return -ECANCELED;
    default:
        if (status >= FRS_STATUS_CAPTURE_UNSUPPORTED && status <= FRS_STATUS_CAPTURE_WRONG_THREAD)
            return -EPERM;
        return status <= 0 ? status : -EIO;
    }
}

static void name_in_message(const struct frs_call *call)
{
    char text[FRS_PRINT_BYTES];
    struct frs_stream_object *stream = call->stream;
    if (stream) {
        pthread_mutex_lock(&stream->name_lock);
        if (stream->name[0])
            frs_error_prefix("%s (%s)", frs_stream_print(frs_stream_handle(stream), text),
                             stream->name);
        else
            frs_error_prefix("%s", frs_stream_print(frs_stream_handle(stream), text));
        pthread_mutex_unlock(&stream->name_lock);
    } else if (call->device) {
        frs_error_prefix("%s", frs_device_print(call->device->id, text));
    }
    frs_error_prefix("%s", call->seen.api);
}

int frs_call_end(struct frs_call *call)
{
    if (call->has_entered)
        frs_call_report_exit(call);
    if (call->has_switched_context)
        call->backend->context_leave();
    if (call->has_entered)
        frs_call_run_hook(call);
    if (call->status)
        name_in_message(call);

    while (call->held_count)
        frs_object_release(call->held[--call->held_count]);
    if (!call->status)
        return 0;
    if (call->made)
        frs_object_close(call->seen.api, call->made->class, call->made->id);
    return frs_errno_of(call->status);
}
