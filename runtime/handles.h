/*
 * Handles are a slot and its generation, so one that is stale or made up finds nothing. A call
 * holds each object that it uses, so another thread may destroy the handle meanwhile.
 */
#pragma once

#include "common/base.h"

struct frs_device_object;
struct frs_object;

struct frs_object_class {
    const char *noun;
    /* Runs when the handle is closed and nobody holds the object, whose memory is freed next. */
    int (*destroy)(struct frs_object *object);
};

/* The first member of every object. */
struct frs_object {
    const struct frs_object_class *class;
    struct frs_device_object *device;
    void *context; /* the CUcontext; NULL on the CPU */
    void *native;  /* the backend's own; NULL if making it failed */
    uint64_t id;
};

/* Lower ids are never given out. */
enum {
    FRS_FIRST_HANDLE = 3
};

/* A zeroed object of `size` bytes, with a live handle. NULL, with a message, if none fits. */
void *frs_object_new(const struct frs_object_class *class, size_t size,
                     struct frs_device_object *device, void *context);

/* NULL, with a message, unless `id` is a live handle of this class. Takes no lock. */
void *frs_object_hold(const struct frs_object_class *class, uint64_t id);
/* Returns what `destroy` did if this was the last hold, and otherwise 0. */
int frs_object_release(struct frs_object *object);

/* Ends the handle. The object is destroyed now, or by whoever releases it last. */
int frs_object_close(const char *api, const struct frs_object_class *class, uint64_t id);
