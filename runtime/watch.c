#include "runtime/watch.h"

#include <dlfcn.h>

#include "runtime/call.h"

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

uint64_t frs_observed_name(const struct frs_object *object)
{
    bool is_native = object->device->id.type == FRS_DEVICE_CUDA || object->id < FRS_FIRST_HANDLE;
    return is_native ? (uintptr_t)object->native : object->id;
}

static struct frs_stream_ref place_in(const struct frs_device_object *device, void *context)
{
    return (struct frs_stream_ref){
        .is_cuda = device->id.type == FRS_DEVICE_CUDA,
        .ordinal = device->id.index,
        .context = (uintptr_t)context,
    };
}

struct frs_stream_ref frs_stream_ref(const struct frs_stream_object *stream)
{
    struct frs_stream_ref ref = place_in(stream->object.device, stream->object.context);
    ref.stream = frs_observed_name(&stream->object);
    return ref;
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
    call->seen.ref =
        call->stream ? frs_stream_ref(call->stream) : place_in(call->device, call->context);
    call->seen.flags = call->request.flags;
    call->seen.op = call->request.op;
    call->seen.source_id = tag.call_source_id;
    call->request.token = frs_observer->enter(&call->seen);
}

static int32_t result_of(int status)
{
    if (status >= 0)
        return status;
    return status == -ENOMEM ? FRS_STATUS_OUT_OF_MEMORY : FRS_STATUS_INVALID_VALUE;
}

void frs_call_report_exit(const struct frs_call *call)
{
    if (frs_observer)
        frs_observer->leave(call->request.token, &call->seen, result_of(call->status));
}

static void run_hook(const struct frs_call *call)
{
    struct frs_hook_call seen = {
        .size = sizeof seen,
        .api = call->seen.api,
        .action = frs_word(&frs_actions, call->seen.action),
        .kind = frs_word(&frs_call_kinds, frs_action_kind(call->seen.action)),
        .stream = {call->device->id, call->stream ? call->stream->object.id : 0},
        .event = {call->event_id},
        .has_stream = call->stream != NULL,
        .result = frs_errno_of(call->status),
    };
    pthread_rwlock_rdlock(&hook_lock);
    frs_hook_fn *function = hook;
    if (function)
        function(&seen, hook_user);
    pthread_rwlock_unlock(&hook_lock);
}

void frs_call_run_hook(const struct frs_call *call)
{
    if (hook)
        run_hook(call);
}
