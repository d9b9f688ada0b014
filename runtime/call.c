#include "runtime/call.h"

#include <dlfcn.h>

#include "config.h"

const struct frs_observer *frs_observer;
atomic_bool frs_has_watcher;

static atomic_bool may_capture;

/* Readers come all the time, so the writer goes first. */
static pthread_rwlock_t hook_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static frs_hook_fn *_Atomic hook;
static void *hook_user;

static _Thread_local struct {
    const char *op_name;
    int64_t call_source_id;
    int64_t op_source_id;
} tag;

const char *frs_version(void)
{
    return FRS_VERSION;
}

const char *frs_last_error(void)
{
    return frs_error_message();
}

static void attach_once(void)
{
    frs_observer_attach_fn *attach = dlsym(RTLD_DEFAULT, FRS_OBSERVER_SYMBOL);
    const struct frs_observer *observer = attach ? attach() : NULL;
    if (observer && observer->size >= sizeof *observer) {
        frs_observer = observer;
        frs_has_watcher = true;
    }
}

void frs_observer_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach_once);
}

void frs_expect_captures(void)
{
    may_capture = true;
}

void frs_hook_set(frs_hook_fn *function, void *user)
{
    frs_observer_attach();
    pthread_rwlock_wrlock(&hook_lock);
    hook = function;
    hook_user = user;
    frs_has_watcher = function || frs_observer;
    pthread_rwlock_unlock(&hook_lock);
}

void frs_range_push(const char *name)
{
    frs_observer_attach();
    if (frs_observer)
        frs_observer->range_push(name ? name : "");
}

void frs_range_pop(void)
{
    frs_observer_attach();
    if (frs_observer)
        frs_observer->range_pop();
}

void frs_tag_set(const char *op_name, int64_t call_source_id, int64_t op_source_id)
{
    tag.op_name = op_name;
    tag.call_source_id = call_source_id;
    tag.op_source_id = op_source_id;
}

void frs_call_op(struct frs_observed_op *op, enum frs_op_kind kind, const char *name)
{
    frs_observed_op_begin(op, kind);
    op->name = tag.op_name ? tag.op_name : name;
    op->source_id = tag.op_source_id;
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

uint64_t frs_observed_name(const struct frs_object *object)
{
    bool is_native = object->device->id.type == FRS_DEVICE_CUDA || object->id < FRS_FIRST_HANDLE;
    return is_native ? (uintptr_t)object->native : object->id;
}

static struct frs_observed_place place_in(const struct frs_device_object *device, void *context)
{
    return (struct frs_observed_place){
        .is_cuda = device->id.type == FRS_DEVICE_CUDA,
        .ordinal = device->id.index,
        .context = (uintptr_t)context,
    };
}

struct frs_observed_place frs_observed_place(const struct frs_stream_object *stream)
{
    struct frs_observed_place place = place_in(stream->object.device, stream->object.context);
    place.stream = frs_observed_name(&stream->object);
    return place;
}

static bool is_captured(const struct frs_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->seen.action);
    bool can_be = kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT ||
                  kind == FRS_CALL_ALLOC || kind == FRS_CALL_FREE;
    if (!may_capture || !can_be || !call->stream || call->request.stream == FRS_NATIVE_LEGACY)
        return false;
    enum frs_capture_state state;
    return !call->backend->capture_state(call->request.stream, &state) && state != FRS_CAPTURE_NONE;
}

void frs_call_report_entry(struct frs_call *call)
{
    call->has_entered = true;
    if (!frs_observer)
        return;
    if (is_captured(call))
        call->request.flags |= FRS_CALL_FLAG_CAPTURED;
    call->seen.place =
        call->stream ? frs_observed_place(call->stream) : place_in(call->device, call->context);
    call->seen.flags = call->request.flags;
    call->seen.op = call->request.op;
    call->seen.source_id = tag.call_source_id;
    call->request.token = frs_observer->enter(&call->seen);
}

bool frs_call_enter_to_destroy(struct frs_call *call, const struct frs_object *object)
{
    return object->native && frs_call_in(call, object->device, object->context) &&
           frs_call_enter(call);
}

static int errno_of(int status)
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

static int32_t result_of(int status)
{
    if (status >= 0)
        return status;
    return status == -ENOMEM ? FRS_STATUS_OUT_OF_MEMORY : FRS_STATUS_INVALID_VALUE;
}

__attribute__((noinline)) static void run_hook(const struct frs_call *call)
{
    struct frs_hook_call seen = {
        .size = sizeof seen,
        .api = call->seen.api,
        .action = frs_word(&frs_actions, call->seen.action),
        .kind = frs_word(&frs_call_kinds, frs_action_kind(call->seen.action)),
        .stream = {call->device->id, call->stream ? call->stream->object.id : 0},
        .event = {call->event_id},
        .has_stream = call->stream != NULL,
        .result = errno_of(call->status),
    };
    pthread_rwlock_rdlock(&hook_lock);
    frs_hook_fn *function = hook;
    if (function)
        function(&seen, hook_user);
    pthread_rwlock_unlock(&hook_lock);
}

__attribute__((noinline)) static void name_in_message(const struct frs_call *call)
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
    if (call->has_entered && frs_observer)
        frs_observer->leave(call->request.token, &call->seen, result_of(call->status));
    if (call->has_switched_context)
        call->backend->context_leave();
    if (call->has_entered && hook)
        run_hook(call);
    if (call->status)
        name_in_message(call);

    while (call->held_count)
        frs_object_release(call->held[--call->held_count]);
    if (!call->status)
        return 0;
    if (call->made)
        frs_object_close(call->seen.api, call->made->class, call->made->id);
    return errno_of(call->status);
}
