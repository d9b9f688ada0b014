/* The driver functions that are traced, and how their arguments become a frs_observed_call. */
#pragma once

#include <string.h>

#include "runtime/observer.h"

/* Where an argument lies in the struct that CUPTI passes. A size of 0: the function has none. */
struct frs_argument {
    uint8_t offset;
    uint8_t size;
};

/* How the arguments that `detail` points at, or those that no other field names, are laid out. */
enum frs_layout {
    FRS_LAYOUT_PLAIN,
    FRS_LAYOUT_LAUNCH,        /* cuLaunchKernel's arguments */
    FRS_LAYOUT_COOPERATIVE,   /* the same */
    FRS_LAYOUT_LAUNCH_CONFIG, /* detail: a CUlaunchConfig */
    FRS_LAYOUT_LAUNCH_LIST,   /* detail: `count` CUDA_LAUNCH_PARAMS */
    FRS_LAYOUT_COPY_2D,       /* detail: a CUDA_MEMCPY2D */
    FRS_LAYOUT_COPY_3D,       /* detail: a CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER */
    FRS_LAYOUT_COPY_BATCH,    /* detail: `count` sizes; address and source point at arrays */
    FRS_LAYOUT_COPY_OPAQUE,   /* only the activity record tells what was copied */
    FRS_LAYOUT_VALUE_BATCH,   /* detail: `count` CUstreamBatchMemOpParams */
    FRS_LAYOUT_NODE_SWITCH,   /* detail: a CUgraphNode; value: whether it is to run */
    FRS_LAYOUT_GREEN_STREAM,  /* the stream is not made in the current context */
    /* detail: a device, whose primary context the call may make or destroy */
    FRS_LAYOUT_PRIMARY_RETAIN,
    FRS_LAYOUT_PRIMARY_RELEASE,
    FRS_LAYOUT_PRIMARY_RESET,
    FRS_LAYOUT_GREEN_CREATE,
    FRS_LAYOUT_GREEN_DESTROY, /* detail: a green context, whose device is meant */
};

/* The sides of a copy, as far as the function's name tells. */
enum frs_copy_side {
    FRS_SIDE_ANY,
    FRS_SIDE_HOST,
    FRS_SIDE_DEVICE,
    FRS_SIDE_ARRAY,
    FRS_SIDE_PEER,
};

struct frs_driver_function {
    const char *name; /* stands for its _ptsz or _ptds twin as well */
    enum frs_action action;
    enum frs_layout layout;
    uint32_t flags; /* FRS_CALL_FLAG_* */
    enum frs_copy_side from, to;
    enum frs_memory_kind memory_kind; /* of an allocation */
    uint8_t element_bytes;            /* of a memset */

    struct frs_argument stream, event, graph, context;
    struct frs_argument address, source, bytes, count;
    struct frs_argument value, options, priority, detail;
    struct frs_argument kernel;  /* of the launches whose callbacks give its name */
    struct frs_argument created; /* points at the handle or address that the call makes */
};

/* `name` is CUPTI's, with any suffix. NULL if the function is not traced. */
const struct frs_driver_function *frs_driver_function_named(const char *name);

/* Stands for a function that the table lacks, and whose name suggests that it enqueues or waits. */
extern const struct frs_driver_function frs_unlisted_function;

/* Whether a null stream means the calling thread's default stream to this function. */
bool frs_driver_name_is_per_thread(const char *name);

static inline uint64_t frs_argument_read(struct frs_argument argument, const void *params)
{
    uint32_t narrow;
    uint64_t wide;
    if (argument.size == 0 || !params)
        return 0;
    const char *bytes = (const char *)params + argument.offset;
    if (argument.size == sizeof narrow) {
        memcpy(&narrow, bytes, sizeof narrow);
        return narrow;
    }
    /* An argument that is wider than a word is given by its address. */
    if (argument.size > sizeof wide)
        return (uintptr_t)bytes;
    memcpy(&wide, bytes, sizeof wide);
    return wide;
}
