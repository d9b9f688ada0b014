/* The front end's devices and streams, which all its files use. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/vec.h"
#include "runtime/backend.h"
#include "runtime/handles.h"

enum {
    FRS_MAX_GPUS = 64,
    FRS_DEVICE_SLOTS = 1 + FRS_MAX_GPUS,
    FRS_PRIORITY_LEVELS = 16,
};

/* These two streams exist on every device, and have no slot among the handles. */
enum {
    FRS_STREAM_ID_DEFAULT,
    FRS_STREAM_ID_PER_THREAD,
};

struct frs_stream_object {
    struct frs_object object;
    enum frs_stream_kind kind;
    int32_t priority;
    bool is_shared; /* a default or pool stream, which nobody may destroy */
    bool is_borrowed;

    pthread_mutex_t name_lock; /* the last lock in any order */
    char name[sizeof((struct frs_stream_info){0}.name)];

    /* For frs_stream_wait_stream(), whose record and wait no other thread may come between. */
    pthread_mutex_t events_lock;
    FRS_VEC(struct frs_event) events;
    size_t next_event;
    size_t max_events;
};

struct frs_stream_pool {
    uint64_t ids[FRS_POOL_STREAMS]; /* 0: not made yet */
    uint32_t next;
};

struct frs_device_object {
    struct frs_device id;
    int slot; /* below FRS_DEVICE_SLOTS */
    const struct frs_backend *backend;
    void *context;
    struct frs_device_info info;
    struct frs_stream_object builtin_streams[2];

    pthread_mutex_t pools_lock;
    struct frs_stream_pool pools[FRS_PRIORITY_LEVELS];
};

extern const struct frs_object_class frs_stream_class;

/* -ENODEV for CUDA in a build without it, and -ENOTSUP for a type that never has one. */
int frs_backend_find(enum frs_device_type type, const struct frs_backend **backend);
/* Resolves the index, and opens the device on its first use. Devices are never closed. */
int frs_device_open(struct frs_device id, struct frs_device_object **device);

static inline int32_t frs_device_clamp_priority(const struct frs_device_object *device,
                                                int32_t priority)
{
    return FRS_MAX(device->info.greatest_priority, FRS_MIN(priority, device->info.least_priority));
}

void frs_stream_init(struct frs_stream_object *stream, enum frs_stream_kind kind, int32_t priority);
/* As frs_stream_create(), for a stream that belongs to a pool or to the caller. */
int frs_stream_make(struct frs_device device, const struct frs_stream_opts *given, bool is_shared,
                    struct frs_stream *handle);
/* Destroys the events that frs_stream_wait_stream() keeps for it. */
int frs_stream_drop_events(struct frs_stream_object *stream);

static inline struct frs_stream frs_stream_handle(const struct frs_stream_object *stream)
{
    return (struct frs_stream){stream->object.device->id, stream->object.id};
}

/* Reads size-tagged options, which may be NULL, shorter than ours, or longer with a zero tail. */
int frs_options_read(void *ours, size_t our_size, const void *given);
/* Fills as much of a size-tagged struct as its owner has room for. */
int frs_info_write(void *given, const void *ours, size_t our_size);
