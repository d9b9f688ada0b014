/* Making, describing and waiting for streams. */
#include <stdio.h>

#include "runtime/call.h"

enum {
    DEFAULT_MAX_EVENTS = 128
};

void frs_stream_init(struct frs_stream_object *stream, enum frs_stream_kind kind, int32_t priority)
{
    stream->kind = kind;
    stream->priority = priority;
    stream->max_events = DEFAULT_MAX_EVENTS;
    pthread_mutex_init(&stream->name_lock, NULL);
    pthread_mutex_init(&stream->events_lock, NULL);
}

static int destroy_stream(struct frs_object *object)
{
    struct frs_stream_object *stream = (struct frs_stream_object *)object;
    int err = frs_stream_drop_events(stream);
    if (!stream->is_borrowed) {
        FRS_NAMED_CALL(call, "frs_stream_destroy", FRS_ACTION_STREAM_DESTROY);
        call.stream = stream;
        if (frs_call_enter_to_destroy(&call, object))
            call.status = call.backend->stream_destroy(object->native);
        int destroy_err = frs_call_end(&call);
        err = destroy_err ? destroy_err : err;
    }
    pthread_mutex_destroy(&stream->name_lock);
    pthread_mutex_destroy(&stream->events_lock);
    return err;
}

const struct frs_object_class frs_stream_class = {"stream", destroy_stream};

/* Tells the observer too. `name` is NULL to keep it. */
static void describe(struct frs_stream_object *stream, const char *name)
{
    pthread_mutex_lock(&stream->name_lock);
    if (name) {
        size_t length = snprintf(stream->name, sizeof stream->name, "%s", name);
        /* A name that is cut still ends with a whole UTF-8 character. */
        length = FRS_MIN(length, sizeof stream->name - 1);
        while (length > 0 && (name[length] & 0xc0) == 0x80)
            stream->name[--length] = '\0';
    }
    if (frs_observer) {
        struct frs_stream_ref ref = frs_stream_ref(stream);
        frs_observer->describe_stream(&ref, stream->name[0] ? stream->name : NULL, stream->kind,
                                      stream->priority);
    }
    pthread_mutex_unlock(&stream->name_lock);
}

static enum frs_stream_kind kind_of(void *native, bool is_blocking)
{
    if (native == FRS_NATIVE_LEGACY)
        return FRS_STREAM_KIND_LEGACY;
    if (native == FRS_NATIVE_PER_THREAD)
        return FRS_STREAM_KIND_PER_THREAD;
    return is_blocking ? FRS_STREAM_KIND_BLOCKING : FRS_STREAM_KIND_NONBLOCKING;
}

/* `context` is NULL for the primary one. */
static bool enter_given_context(struct frs_call *call, struct frs_device id, void *context)
{
    if (!context)
        return frs_call_on_device(call, id);
    struct frs_device_object *device;
    int32_t index;
    return frs_call_try(call, frs_device_open(id, &device)) && frs_call_in(call, device, context) &&
           frs_call_try(call, call->backend->context_device(&index)) &&
           frs_call_check(call, index == device->id.index, "the context is of device %d", index);
}

int frs_stream_make(struct frs_device device, const struct frs_stream_opts *given, bool is_shared,
                    struct frs_stream *handle)
{
    FRS_NAMED_CALL(call, "frs_stream_create", FRS_ACTION_STREAM_CREATE);
    struct frs_stream_opts opts;
    struct frs_stream_object *stream;
    if (!frs_call_check(&call, handle, "stream is NULL") ||
        !frs_call_try(&call, frs_options_read(&opts, sizeof opts, given)) ||
        !frs_call_check(&call, opts.flags <= FRS_STREAM_BLOCKING && !opts.reserved,
                        "unknown flags") ||
        !enter_given_context(&call, device, opts.context) ||
        !(stream = frs_call_make(&call, &frs_stream_class, sizeof *stream)))
        return frs_call_end(&call);

    bool is_blocking = opts.flags & FRS_STREAM_BLOCKING;
    frs_stream_init(stream, kind_of(NULL, is_blocking),
                    frs_device_clamp_priority(call.device, opts.priority));
    stream->is_shared = is_shared;
    if (opts.max_events)
        stream->max_events = opts.max_events;
    call.seen.stream_kind = stream->kind;
    call.seen.priority = stream->priority;
    frs_call_enter(&call);
    call.status =
        call.backend->stream_create(is_blocking, stream->priority, &stream->object.native);
    if (call.status)
        return frs_call_end(&call);

    call.stream = stream;
    call.seen.ref = frs_stream_ref(stream);
    frs_call_end(&call);
    if (opts.name)
        describe(stream, opts.name);
    *handle = frs_stream_handle(stream);
    return 0;
}

int frs_stream_create(struct frs_device device, const struct frs_stream_opts *opts,
                      struct frs_stream *stream)
{
    return frs_stream_make(device, opts, false, stream);
}

int frs_stream_destroy(struct frs_stream stream)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream) && call.stream->is_shared)
        frs_call_refuse(&call, -EINVAL, "default and pool streams cannot be destroyed");
    int err = frs_call_end(&call);
    return err ? err : frs_object_close(__func__, &frs_stream_class, stream.id);
}

static bool find_foreign(struct frs_call *call, void *native, struct frs_foreign_stream *found)
{
    if (!frs_call_try(call, frs_backend_find(FRS_DEVICE_CUDA, &call->backend)) ||
        !frs_call_try(call, call->backend->stream_inspect(native, found)))
        return false;
    struct frs_device id = {FRS_DEVICE_CUDA, found->device_index};
    return enter_given_context(call, id, found->context);
}

int frs_stream_wrap(void *native, enum frs_ownership ownership, struct frs_stream *stream)
{
    FRS_UNSEEN_CALL(call);
    native = native ? native : FRS_NATIVE_LEGACY;
    struct frs_foreign_stream found;
    struct frs_stream_object *made;
    if (frs_call_needs(&call, stream) &&
        frs_call_check(&call, (unsigned)ownership <= FRS_OWNED, "unknown ownership") &&
        frs_call_check(&call, !frs_is_special_stream(native) || ownership == FRS_BORROWED,
                       "a default stream cannot be owned") &&
        find_foreign(&call, native, &found) &&
        (made = frs_call_make(&call, &frs_stream_class, sizeof *made))) {
        frs_stream_init(made, kind_of(native, found.is_blocking), found.priority);
        made->object.native = native;
        made->is_borrowed = ownership == FRS_BORROWED;
        frs_expect_captures();
        describe(made, NULL);
        *stream = frs_stream_handle(made);
    }
    return frs_call_end(&call);
}

/* Whoever has the native handle may begin a capture that we do not see. */
static void *lend_native(const struct frs_call *call)
{
    if (call->device->id.type != FRS_DEVICE_CUDA)
        return NULL;
    frs_expect_captures();
    return call->request.stream;
}

int frs_stream_get_info(struct frs_stream stream, struct frs_stream_info *info)
{
    FRS_UNSEEN_CALL(call);
    struct frs_stream_info ours = {0};
    if (frs_call_on_stream(&call, stream) &&
        frs_call_try(&call,
                     call.backend->stream_get_policy(call.request.stream, &ours.wait_policy))) {
        pthread_mutex_lock(&call.stream->name_lock);
        snprintf(ours.name, sizeof ours.name, "%s", call.stream->name);
        pthread_mutex_unlock(&call.stream->name_lock);
        ours.native = lend_native(&call);
        ours.context = call.context;
        ours.priority = call.stream->priority;
        ours.flags = call.stream->kind == FRS_STREAM_KIND_NONBLOCKING ? 0 : FRS_STREAM_BLOCKING;
        call.status = frs_info_write(info, &ours, sizeof ours);
    }
    return frs_call_end(&call);
}

int frs_stream_get_native(struct frs_stream stream, void **native)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, native) &&
        !(*native = lend_native(&call)))
        frs_call_refuse(&call, -ENOTSUP, "native handles are unsupported on the CPU");
    return frs_call_end(&call);
}

int frs_stream_set_name(struct frs_stream stream, const char *name)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, name))
        describe(call.stream, name);
    return frs_call_end(&call);
}

int frs_stream_set_wait_policy(struct frs_stream stream, enum frs_wait_policy policy)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream) &&
        frs_call_check(&call, (unsigned)policy <= FRS_WAIT_BLOCK, "unknown policy"))
        call.status = call.backend->stream_set_policy(call.request.stream, policy);
    return frs_call_end(&call);
}

int frs_stream_copy_attributes(struct frs_stream to, struct frs_stream from)
{
    FRS_UNSEEN_CALL(call);
    struct frs_stream_object *source;
    if (frs_call_on_stream(&call, to) && (source = frs_call_hold_stream(&call, from)) &&
        frs_call_owns(&call, &source->object))
        call.status =
            call.backend->stream_copy_attributes(call.request.stream, source->object.native);
    return frs_call_end(&call);
}

int frs_stream_query(struct frs_stream stream)
{
    FRS_CALL(call, FRS_ACTION_STREAM_QUERY);
    if (frs_call_on_stream(&call, stream) && frs_call_enter(&call))
        call.status = call.backend->stream_query(call.request.stream);
    return frs_call_end(&call);
}

int frs_stream_synchronize(struct frs_stream stream)
{
    FRS_CALL(call, FRS_ACTION_STREAM_SYNC);
    if (frs_call_on_stream(&call, stream) && frs_call_enter(&call))
        call.status = call.backend->stream_synchronize(call.request.stream);
    return frs_call_end(&call);
}

int frs_stream_call(struct frs_stream stream, frs_host_fn *function, void *user)
{
    FRS_CALL(call, FRS_ACTION_HOST_FN);
    struct frs_observed_op op;
    if (frs_call_on_stream(&call, stream) && frs_call_needs(&call, function)) {
        if (frs_observer) {
            frs_call_op(&op, FRS_OP_HOST_FN, NULL);
            call.request.op = &op;
        }
        frs_call_enter(&call);
        call.status = call.backend->host_call(&call.request, function, user);
    }
    return frs_call_end(&call);
}
