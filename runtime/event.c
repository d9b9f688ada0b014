#include "runtime/call.h"

struct event {
    struct frs_object object;
    uint32_t flags;          /* enum frs_event_flag */
    atomic_bool is_captured; /* its latest record was; only known while a tracer is attached */
};

static void name_event(struct frs_call *call, const struct frs_object *event)
{
    call->event_id = event->id;
    call->seen.event = frs_observed_name(event);
}

static int destroy_event(struct frs_object *object)
{
    FRS_NAMED_CALL(call, "frs_event_destroy", FRS_ACTION_EVENT_DESTROY);
    name_event(&call, object);
    if (frs_call_enter_to_destroy(&call, object))
        call.status = call.backend->event_destroy(object->native);
    return frs_call_end(&call);
}

static const struct frs_object_class event_class = {"event", destroy_event};

/* The call acts where the event is, unless it already has a stream. */
static struct event *use_event(struct frs_call *call, struct frs_event handle)
{
    struct event *event = call->stream ? frs_call_hold(call, &event_class, handle.id)
                                       : frs_call_on_object(call, &event_class, handle.id);
    if (event)
        name_event(call, &event->object);
    return event;
}

/* As a trace and the backends have them, which is as CUDA does. */
static uint32_t cuda_flags(uint32_t flags)
{
    return (flags & FRS_EVENT_TIMING ? 0 : FRS_EVENT_FLAG_DISABLE_TIMING) |
           (flags & FRS_EVENT_BLOCKING_SYNC ? FRS_EVENT_FLAG_BLOCKING_SYNC : 0) |
           (flags & FRS_EVENT_INTERPROCESS ? FRS_EVENT_FLAG_INTERPROCESS : 0);
}

/* Creates it, or imports it if there is a ticket. */
static void make_event(struct frs_call *call, uint32_t flags, const struct frs_event_ticket *ticket,
                       struct frs_event *event)
{
    const uint32_t exclusive = FRS_EVENT_TIMING | FRS_EVENT_INTERPROCESS;
    struct event *made;
    if (!frs_call_needs(call, event) ||
        !frs_call_check(call, !(flags & ~(exclusive | FRS_EVENT_BLOCKING_SYNC)), "unknown flags") ||
        !frs_call_check(call, (flags & exclusive) != exclusive,
                        "an interprocess event cannot be timed") ||
        !(made = frs_call_make(call, &event_class, sizeof *made)))
        return;
    made->flags = flags;
    call->seen.event_flags = cuda_flags(flags);
    frs_call_enter(call);
    call->status = ticket ? call->backend->event_import(ticket, &made->object.native)
                          : call->backend->event_create(cuda_flags(flags), &made->object.native);
    if (!call->status) {
        name_event(call, &made->object);
        event->id = made->object.id;
    }
}

int frs_event_create(struct frs_device device, uint32_t flags, struct frs_event *event)
{
    FRS_CALL(call, FRS_ACTION_EVENT_CREATE);
    if (frs_call_on_device(&call, device))
        make_event(&call, flags, NULL, event);
    return frs_call_end(&call);
}

int frs_event_import(struct frs_device device, const struct frs_event_ticket *ticket,
                     struct frs_event *event)
{
    FRS_CALL(call, FRS_ACTION_EVENT_IMPORT);
    if (frs_call_on_device(&call, device) && frs_call_needs(&call, ticket))
        make_event(&call, FRS_EVENT_INTERPROCESS, ticket, event);
    return frs_call_end(&call);
}

int frs_event_export(struct frs_event event, struct frs_event_ticket *ticket)
{
    FRS_CALL(call, FRS_ACTION_EVENT_EXPORT);
    struct event *found = use_event(&call, event);
    if (found && frs_call_needs(&call, ticket) &&
        frs_call_check(&call, found->flags & FRS_EVENT_INTERPROCESS,
                       "the event was made without FRS_EVENT_INTERPROCESS") &&
        frs_call_enter(&call))
        call.status = call.backend->event_export(found->object.native, ticket);
    return frs_call_end(&call);
}

int frs_event_destroy(struct frs_event event)
{
    return frs_object_close(__func__, &event_class, event.id);
}

int frs_event_record(struct frs_event event, struct frs_stream stream)
{
    FRS_CALL(call, FRS_ACTION_EVENT_RECORD);
    struct event *found;
    if (frs_call_on_stream(&call, stream) && (found = use_event(&call, event)) &&
        frs_call_owns(&call, &found->object) && frs_call_enter(&call) &&
        frs_call_try(&call, call.backend->event_record(found->object.native, call.request.stream)))
        atomic_store_explicit(&found->is_captured, call.request.flags & FRS_CALL_FLAG_CAPTURED,
                              memory_order_relaxed);
    return frs_call_end(&call);
}

static int create_beside(const struct frs_object *stream, uint32_t flags, struct frs_event *event)
{
    FRS_NAMED_CALL(call, "frs_event_create", FRS_ACTION_EVENT_CREATE);
    if (frs_call_in(&call, stream->device, stream->context))
        make_event(&call, flags, NULL, event);
    return frs_call_end(&call);
}

int frs_event_record_new(struct frs_stream stream, uint32_t flags, struct frs_event *event)
{
    FRS_UNSEEN_CALL(call);
    struct frs_event made = {0};
    struct frs_stream_object *found = frs_call_hold_stream(&call, stream);
    if (found && frs_call_needs(&call, event) &&
        frs_call_try(&call, create_beside(&found->object, flags, &made))) {
        if (frs_call_try(&call, frs_event_record(made, stream)))
            *event = made;
        else
            frs_event_destroy(made);
    }
    return frs_call_end(&call);
}

int frs_stream_wait_event(struct frs_stream stream, struct frs_event event)
{
    FRS_CALL(call, FRS_ACTION_STREAM_WAIT);
    struct event *found;
    if (!frs_call_on_stream(&call, stream) || !(found = use_event(&call, event)))
        return frs_call_end(&call);

    /* This wait draws the stream into the event's capture. */
    if (atomic_load_explicit(&found->is_captured, memory_order_relaxed))
        call.request.flags = FRS_CALL_FLAG_CAPTURED;
    if (found->object.device->backend != call.backend)
        frs_call_refuse(&call, -ENOTSUP, "waits between the CPU and a GPU are unsupported");
    else if (frs_call_enter(&call))
        call.status = call.backend->stream_wait(call.request.stream, found->object.native);
    return frs_call_end(&call);
}

int frs_event_query(struct frs_event event)
{
    FRS_CALL(call, FRS_ACTION_EVENT_QUERY);
    struct event *found = use_event(&call, event);
    if (found && frs_call_enter(&call))
        call.status = call.backend->event_query(found->object.native);
    return frs_call_end(&call);
}

int frs_event_synchronize(struct frs_event event)
{
    FRS_CALL(call, FRS_ACTION_EVENT_SYNC);
    struct event *found = use_event(&call, event);
    if (found && frs_call_enter(&call))
        call.status = call.backend->event_synchronize(found->object.native);
    return frs_call_end(&call);
}

int frs_event_elapsed_ns(struct frs_event start, struct frs_event end, int64_t *ns)
{
    FRS_CALL(call, FRS_ACTION_EVENT_ELAPSED);
    struct event *first;
    struct event *last = use_event(&call, end);
    if (last && (first = frs_call_hold(&call, &event_class, start.id)) &&
        frs_call_owns(&call, &first->object) && frs_call_needs(&call, ns) &&
        frs_call_check(&call, first->flags & last->flags & FRS_EVENT_TIMING,
                       "an event was made without FRS_EVENT_TIMING") &&
        frs_call_enter(&call))
        call.status = call.backend->event_elapsed(first->object.native, last->object.native, ns);
    return frs_call_end(&call);
}

int frs_event_get_native(struct frs_event event, void **native)
{
    FRS_UNSEEN_CALL(call);
    struct event *found = use_event(&call, event);
    if (found && call.device->id.type != FRS_DEVICE_CUDA)
        frs_call_refuse(&call, -ENOTSUP, "native handles are unsupported on the CPU");
    else if (found && frs_call_needs(&call, native))
        *native = found->object.native;
    return frs_call_end(&call);
}
