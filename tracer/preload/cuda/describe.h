/* Turns a driver call's arguments into what the collector is told. Calls nothing. */
#pragma once

#include <cuda.h>

#include "tracer/preload/cuda/functions.h"

struct frs_driver_call {
    struct frs_observed_call call; /* its op, if any, is the one below */
    struct frs_observed_op op;
    /* A record or wait that names the real event even when it is captured. */
    bool is_external;
    /* A launch whose attributes record two events; a call has room for one. */
    bool has_second_event;
    /* Set only by a stream's creation: the stream is a green context's, not the current one's. */
    bool is_green;
    /* More than 1 for a batch of value operations, each of which is reported as a call. */
    uint32_t part_count;
};

struct frs_driver_entry {
    const struct frs_driver_function *function;
    const char *name;
    bool is_per_thread;
    /* Its calls make, change and destroy nothing that the tracer keeps track of. */
    bool is_routine;
};

/* On entry. `part` is 0, or counts through part_count. */
void frs_describe_call(const struct frs_driver_entry *entry, const void *params,
                       const struct frs_stream_ref *current, uint32_t part,
                       struct frs_driver_call *out);

/* On a successful return: adds what the call made. */
void frs_describe_result(const struct frs_driver_function *function, const void *params,
                         struct frs_observed_call *call);

void frs_describe_copy_3d(const CUDA_MEMCPY3D *copy, struct frs_observed_op *op);

/* For any of CUDA's structs that spell a launch's shape alike. */
#define FRS_DESCRIBE_SHAPE(op, launch)                 \
    do {                                               \
        (op)->grid[0] = (launch)->gridDimX;            \
        (op)->grid[1] = (launch)->gridDimY;            \
        (op)->grid[2] = (launch)->gridDimZ;            \
        (op)->block[0] = (launch)->blockDimX;          \
        (op)->block[1] = (launch)->blockDimY;          \
        (op)->block[2] = (launch)->blockDimZ;          \
        (op)->shared_bytes = (launch)->sharedMemBytes; \
    } while (0)
