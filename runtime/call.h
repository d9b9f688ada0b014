/*
 * What every public function shares: holding its objects, entering their context, reporting to the
 * observer and the hook, and naming itself in an error.
 *
 *     FRS_CALL(call, FRS_ACTION_STREAM_QUERY);
 *     if (frs_call_on_stream(&call, stream) && frs_call_enter(&call))
 *         call.status = call.backend->stream_query(call.request.stream);
 *     return frs_call_end(&call);
 *
 * Each step returns false, or NULL, once it has set call.status. A call that never enters, because
 * it is refused or is no primitive, is not reported.
 */
#pragma once

#include "runtime/watch.h"

struct frs_call {
    struct frs_observed_call seen; /* api and action; the rest matters only if it is watched */
    struct frs_request request;
    int status;
    bool has_switched_context;
    bool has_entered;
    uint8_t held_count;
    struct frs_object *held[2];
    const struct frs_backend *backend;
    struct frs_device_object *device;
    void *context;
    struct frs_stream_object *stream;
    uint64_t event_id;
    struct frs_object *made;
};

/* These declare `call`. */
#define FRS_NAMED_CALL(call, name, verb) \
    struct frs_call call = {.seen = {.api = (name), .action = (verb)}}
#define FRS_CALL(call, action) FRS_NAMED_CALL(call, __func__, action)
#define FRS_UNSEEN_CALL(call) FRS_CALL(call, FRS_ACTION_OTHER)

/* Sets the status, and returns whether it is 0. */
static inline bool frs_call_try(struct frs_call *call, int status)
{
    call->status = status;
    return status == 0;
}

#define frs_call_refuse(call, code, ...) frs_call_try(call, frs_fail(code, __VA_ARGS__))
#define frs_call_check(call, condition, ...) \
    ((condition) || (frs_call_refuse(call, -EINVAL, __VA_ARGS__), false))
#define frs_call_needs(call, pointer) frs_call_check(call, pointer, #pointer " is NULL")

/* These hold an object until the call ends... */
static inline void *frs_call_hold(struct frs_call *call, const struct frs_object_class *class,
                                  uint64_t id)
{
    struct frs_object *object = frs_object_hold(class, id);
    if (object)
        call->held[call->held_count++] = object;
    else
        call->status = -EBADF;
    return object;
}

struct frs_stream_object *frs_call_hold_stream(struct frs_call *call, struct frs_stream handle);
/* ...and one of these says where it acts, and enters that context. */
bool frs_call_in(struct frs_call *call, struct frs_device_object *device, void *context);
bool frs_call_on_device(struct frs_call *call, struct frs_device id);
bool frs_call_on_stream(struct frs_call *call, struct frs_stream handle);
void *frs_call_on_object(struct frs_call *call, const struct frs_object_class *class, uint64_t id);

/* Refuses an object of another device than the call's. */
static inline bool frs_call_owns(struct frs_call *call, const struct frs_object *object)
{
    char text[FRS_PRINT_BYTES];
    return frs_call_check(call, object->device == call->device, "the %s belongs to %s",
                          object->class->noun, frs_device_print(object->device->id, text));
}

/* A new object where the call acts. It is closed again if the call fails. */
void *frs_call_make(struct frs_call *call, const struct frs_object_class *class, size_t size);

/* Marks the call as a primitive, whose work begins now. Always true. */
static inline bool frs_call_enter(struct frs_call *call)
{
    if (frs_is_watched())
        frs_call_report_entry(call);
    return true;
}

/* Returns frs_errno_of() its status. */
int frs_call_end(struct frs_call *call);
/* 0 or a negative errno. */
int frs_errno_of(int status);

/* Enters a call that destroys the object, unless the backend never made it. */
bool frs_call_enter_to_destroy(struct frs_call *call, const struct frs_object *object);
