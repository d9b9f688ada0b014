#include "tracer/preload/cuda/capture.h"

#include "common/map.h"
#include "tracer/preload/cuda/owners.h"
#include "tracer/preload/emit.h"

enum {
    SLOTS = 1 << 15,
    PROBES = 32,
};

/*
 * A stream or an event that belongs to a capture, which is named by the stream that began it.
 * CUDA leaves it to the program to order its uses of one handle, so only a slot's claim can race.
 */
static struct member {
    _Atomic uint64_t handle;
    _Atomic uint64_t capture;
    _Atomic uint64_t context; /* of a stream that began one, if known */
} members[SLOTS];

atomic_int frs_open_captures;

static struct member *probe(uint64_t handle, unsigned step)
{
    return &members[(frs_hash_mix(0, handle) + step) % SLOTS];
}

static struct member *find(uint64_t handle)
{
    for (unsigned step = 0; handle && step < PROBES; step++) {
        if (probe(handle, step)->handle == handle)
            return probe(handle, step);
    }
    return NULL;
}

static uint64_t capture_of(uint64_t handle)
{
    struct member *member = find(handle);
    return member ? member->capture : 0;
}

static void vacate(struct member *member)
{
    if (member) {
        member->context = 0;
        member->capture = 0;
        member->handle = 0;
    }
}

/* NULL if there is no room. */
static struct member *enrol(uint64_t handle, uint64_t capture)
{
    struct member *member = find(handle);
    for (unsigned step = 0; !member && step < PROBES; step++) {
        uint64_t vacant = 0;
        if (atomic_compare_exchange_strong(&probe(handle, step)->handle, &vacant, handle))
            member = probe(handle, step);
    }
    if (member)
        member->capture = capture;
    return member;
}

/* 0 for the legacy stream, which cannot be captured. */
static uint64_t stream_key(const struct frs_stream_ref *ref)
{
    static _Thread_local char this_thread;
    if (ref->stream == FRS_OBSERVED_PER_THREAD_STREAM)
        return frs_hash_mix((uintptr_t)&this_thread, ref->context) | 1;
    return ref->stream == FRS_OBSERVED_LEGACY_STREAM ? 0 : ref->stream;
}

/* A created stream can be used while any context is current. */
static uint64_t context_of_stream(const struct frs_stream_ref *ref)
{
    if (ref->stream == FRS_OBSERVED_PER_THREAD_STREAM)
        return ref->context;
    return frs_owner_of(ref->stream);
}

static uint64_t capture_joined_by(const struct frs_driver_call *call)
{
    if (call->call.action != FRS_ACTION_STREAM_WAIT || call->is_external)
        return 0;
    return capture_of(call->call.event);
}

bool frs_capture_takes(const struct frs_driver_call *call)
{
    if (!frs_capture_is_open())
        return false;
    switch (frs_action_kind(call->call.action)) {
    case FRS_CALL_ENQUEUE:
    case FRS_CALL_RECORD:
    case FRS_CALL_WAIT:
    case FRS_CALL_ALLOC:
    case FRS_CALL_FREE:
        return capture_of(stream_key(&call->call.ref)) || capture_joined_by(call);
    default:
        return false;
    }
}

static bool begin_capture(uint64_t stream, uint64_t context)
{
    /* The driver may begin it by calling itself. */
    if (capture_of(stream) == stream)
        return true;
    struct member *origin = enrol(stream, stream);
    if (!origin)
        return false;
    origin->context = context;
    frs_open_captures++;
    return true;
}

/* Does nothing unless this stream began one. */
static void end_capture(uint64_t stream)
{
    if (!stream || capture_of(stream) != stream)
        return;
    for (size_t i = 0; i < SLOTS; i++) {
        if (members[i].capture == stream)
            vacate(&members[i]);
    }
    frs_open_captures--;
}

static void end_captures_in(uint64_t context)
{
    for (size_t i = 0; i < SLOTS; i++) {
        if (members[i].context == context)
            end_capture(members[i].handle);
    }
}

/* The handle of a stream or an event now names another object, or none. */
static void forget(uint64_t handle)
{
    if (!frs_capture_is_open())
        return;
    end_capture(handle);
    vacate(find(handle));
}

void frs_capture_foresee(const struct frs_observed_call *call)
{
    const struct frs_stream_ref *ref = &call->ref;
    if (call->action == FRS_ACTION_STREAM_DESTROY) {
        forget(ref->stream);
        frs_owner_set(ref->stream, 0);
    } else if (call->action == FRS_ACTION_EVENT_DESTROY) {
        forget(call->event);
    } else if (call->action == FRS_ACTION_CONTEXT_DESTROY && ref->context &&
               frs_capture_is_open()) {
        end_captures_in(ref->context);
    }
}

/* The handle's last object may have gone unseen, with its context. */
static void follow_creation(const struct frs_driver_call *call)
{
    const struct frs_observed_call *told = &call->call;
    forget(told->event);
    if (told->action == FRS_ACTION_STREAM_CREATE) {
        forget(told->ref.stream);
        frs_owner_set(told->ref.stream, call->is_green ? 0 : told->ref.context);
    }
}

static bool follow_event(const struct frs_driver_call *call, uint64_t stream)
{
    const struct frs_observed_call *told = &call->call;
    bool records = frs_action_kind(told->action) == FRS_CALL_RECORD ||
                   (told->flags & FRS_CALL_FLAG_EARLY_EVENT);
    if (records && !call->is_external && capture_of(stream))
        return enrol(told->event, capture_of(stream));
    if (records)
        vacate(find(told->event));
    else if (stream && capture_joined_by(call))
        return enrol(stream, capture_joined_by(call));
    return true;
}

/* False if there was no room to remember a stream or an event. */
static bool follow(const struct frs_driver_call *call, CUresult result)
{
    enum frs_action action = call->call.action;
    if (frs_action_kind(action) == FRS_CALL_CREATE && result == CUDA_SUCCESS)
        follow_creation(call);
    if (action != FRS_ACTION_CAPTURE_BEGIN && !frs_capture_is_open())
        return true;

    uint64_t stream = stream_key(&call->call.ref);
    /* A capture that went wrong ends all the same, unless the wrong thread asked. */
    if (action == FRS_ACTION_CAPTURE_END && result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        end_capture(stream);
    if (result != CUDA_SUCCESS)
        return true;

    if (action == FRS_ACTION_CAPTURE_BEGIN && stream)
        return begin_capture(stream, context_of_stream(&call->call.ref));
    return call->call.event ? follow_event(call, stream) : true;
}

void frs_capture_follow(const struct frs_driver_call *call, CUresult result)
{
    if (!follow(call, result))
        frs_emit_note(FRS_NOTE_UNKNOWN, 1, "streams and events past what one capture can hold");
}
