/* Each device's pools of streams, and each stream's pool of events. Both are composite calls. */
#include <stdio.h>
#include <string.h>

#include "runtime/call.h"

static int make_pool_stream(struct frs_device_object *device, int32_t priority, uint32_t position,
                            uint64_t *id)
{
    char name[32];
    snprintf(name, sizeof name, "pool %d/%u", priority, position);
    struct frs_stream_opts opts = {.size = sizeof opts, .name = name, .priority = priority};
    struct frs_stream stream;
    int err = frs_stream_make(device->id, &opts, true, &stream);
    if (!err)
        *id = stream.id;
    return err;
}

int frs_stream_from_pool(struct frs_device device, int32_t priority, struct frs_stream *stream)
{
    FRS_UNSEEN_CALL(call);
    if (!frs_call_needs(&call, stream) || !frs_call_on_device(&call, device))
        return frs_call_end(&call);

    int32_t least = call.device->info.least_priority;
    priority = frs_device_clamp_priority(call.device, priority);
    priority = FRS_MAX(priority, least - (FRS_PRIORITY_LEVELS - 1));
    struct frs_stream_pool *pool = &call.device->pools[least - priority];

    pthread_mutex_lock(&call.device->pools_lock);
    uint64_t *id = &pool->ids[pool->next];
    if (*id || frs_call_try(&call, make_pool_stream(call.device, priority, pool->next, id))) {
        *stream = (struct frs_stream){call.device->id, *id};
        pool->next = (pool->next + 1) % FRS_POOL_STREAMS;
    }
    pthread_mutex_unlock(&call.device->pools_lock);
    return frs_call_end(&call);
}

int frs_device_synchronize_pools(struct frs_device device)
{
    FRS_UNSEEN_CALL(call);
    if (!frs_call_on_device(&call, device))
        return frs_call_end(&call);

    /* A copy, so that other threads can take streams while this one waits. */
    struct frs_stream_pool pools[FRS_PRIORITY_LEVELS];
    pthread_mutex_lock(&call.device->pools_lock);
    memcpy(pools, call.device->pools, sizeof pools);
    pthread_mutex_unlock(&call.device->pools_lock);

    for (int level = 0; level < FRS_PRIORITY_LEVELS; level++) {
        const uint64_t *ids = pools[level].ids;
        for (int i = 0; i < FRS_POOL_STREAMS && ids[i] && !call.status; i++)
            call.status = frs_stream_synchronize((struct frs_stream){call.device->id, ids[i]});
    }
    return frs_call_end(&call);
}

/* A wait binds to the record that it finds, so an event can be reused while waits are pending. */
static int record_pooled_event(struct frs_stream_object *stream, struct frs_event *event)
{
    struct frs_stream handle = frs_stream_handle(stream);
    if (stream->events.count == stream->max_events) {
        *event = stream->events.items[stream->next_event++ % stream->max_events];
        return frs_event_record(*event, handle);
    }
    int err = frs_vec_reserve(&stream->events, stream->events.count + 1);
    if (!err)
        err = frs_event_record_new(handle, 0, event);
    return err ? err : frs_vec_push(&stream->events, *event);
}

int frs_stream_wait_stream(struct frs_stream stream, struct frs_stream other)
{
    FRS_UNSEEN_CALL(call);
    struct frs_stream_object *source;
    if (frs_call_hold_stream(&call, stream) && (source = frs_call_hold_stream(&call, other))) {
        struct frs_event event;
        pthread_mutex_lock(&source->events_lock);
        if (frs_call_try(&call, record_pooled_event(source, &event)))
            call.status = frs_stream_wait_event(stream, event);
        pthread_mutex_unlock(&source->events_lock);
    }
    return frs_call_end(&call);
}

int frs_stream_drop_events(struct frs_stream_object *stream)
{
    int err = 0;
    pthread_mutex_lock(&stream->events_lock);
    frs_vec_each(event, &stream->events) {
        int destroy_err = frs_event_destroy(*event);
        err = destroy_err ? destroy_err : err;
    }
    frs_vec_free(&stream->events);
    pthread_mutex_unlock(&stream->events_lock);
    return err;
}

int frs_stream_clear_events(struct frs_stream stream)
{
    FRS_UNSEEN_CALL(call);
    if (frs_call_on_stream(&call, stream))
        call.status = frs_stream_drop_events(call.stream);
    return frs_call_end(&call);
}
