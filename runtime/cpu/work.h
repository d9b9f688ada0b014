/* What a step of a stream does. It never changes once made, so a graph can run it many times. */
#pragma once

#include <stdatomic.h>

#include "runtime/backend.h"

enum {
    FRS_CPU_MAX_SHARED_BYTES = 227 * 1024,
    FRS_CPU_MAX_BLOCK_THREADS = 1024,
};

enum frs_work_kind {
    /* Ops, which a worker runs. */
    FRS_WORK_KERNEL,
    FRS_WORK_COPY,
    FRS_WORK_SET,
    FRS_WORK_HOST_CALL,
    /* The scheduler does these itself. */
    FRS_WORK_WRITE,
    FRS_WORK_WAIT,
    FRS_WORK_HOLD_MEMORY,
};

struct frs_cpu_op {
    atomic_size_t holds;
    enum frs_work_kind kind;
    int64_t min_ns;
    struct frs_observed_op *op; /* owned; only of captured work, and only for a tracer */
    union {
        struct {
            frs_cpu_kernel_fn *function;
            struct frs_cpu_launch launch;
        } kernel; /* the payload is the argument array, then the arguments */
        struct {
            void *to;
            const void *from;
            size_t bytes;
            uint8_t value;
        } transfer;
        struct {
            frs_host_fn *function;
            void *user;
        } host;
        struct frs_value_op value;
        void *memory;
    };
    _Alignas(max_align_t) char payload[];
};

/* With one hold. NULL, with a message, if memory is short. */
struct frs_cpu_op *frs_work_new(enum frs_work_kind kind, size_t payload_bytes);
/* Both take NULL, which stands for a marker. */
struct frs_cpu_op *frs_work_hold(struct frs_cpu_op *work);
void frs_work_release(struct frs_cpu_op *work);

static inline bool frs_work_is_op(const struct frs_cpu_op *work)
{
    return work && work->kind <= FRS_WORK_HOST_CALL;
}

/* Runs an op, and gives its times. */
void frs_work_run(const struct frs_cpu_op *work, int64_t *start_ns, int64_t *end_ns);
/* Does anything else. Returns false for a wait whose test still fails. */
bool frs_work_try(const struct frs_cpu_op *work);

/* Memory that lasts until its owner, its streams and its graphs have all let go of it. */
void *frs_block_new(size_t bytes);
void frs_block_hold(void *memory);
void frs_block_release(void *memory);
