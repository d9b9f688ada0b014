/*
 * How libfreshet reports to the tracer. On first use the library looks FRS_OBSERVER_SYMBOL up in
 * the process, where the preload defines it, so neither links the other.
 *
 * The preload describes CUDA's own calls with the same struct.
 */
#pragma once

#include "common/vocabulary.h"
#include "runtime/include/freshet.h"

/* A place where work runs. A CUDA stream is named by its driver handles, whoever made it. */
struct frs_stream_ref {
    bool is_cuda;
    int32_t ordinal;  /* of the device; -1 if unknown */
    uint64_t context; /* the CUcontext; 0 on the CPU */
    uint64_t stream;  /* the CUstream, a number that the CPU backend never reuses, or one below */
};

enum {
    FRS_OBSERVED_NO_STREAM = 0,
    FRS_OBSERVED_LEGACY_STREAM = 1,
    FRS_OBSERVED_PER_THREAD_STREAM = 2,
};

/* The op that a launch, copy, memset or host function enqueues. Kinds are -1 where unknown. */
struct frs_observed_op {
    enum frs_op_kind kind;
    const char *name; /* NULL if it has none */
    uint32_t flags;   /* FRS_OP_FLAG_* */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3]; /* 0 without a cluster */
    uint32_t shared_bytes;
    bool has_priority;
    int32_t priority;
    int32_t direction; /* enum frs_direction */
    int32_t src_kind;  /* enum frs_memory_kind */
    int32_t dst_kind;
    uint64_t src_address;
    uint64_t dst_address;
    uint64_t bytes;
    int64_t source_id;                 /* the caller's tag; 0 if none */
    const struct frs_access *accesses; /* as its launch declares them */
    size_t access_count;
};

/* Makes it an op of which only the kind is known. */
static inline void frs_observed_op_begin(struct frs_observed_op *op, enum frs_op_kind kind)
{
    *op = (struct frs_observed_op){.kind = kind, .direction = -1, .src_kind = -1, .dst_kind = -1};
}

/* One primitive call. What it creates is filled in by the time it leaves. Pointers are borrowed. */
struct frs_observed_call {
    const char *api; /* lasts as long as the process */
    enum frs_action action;
    uint32_t flags; /* FRS_CALL_FLAG_* */
    struct frs_stream_ref ref;
    uint64_t event; /* the CUevent, or a number that the CPU backend never reuses; 0 if none */
    uint64_t graph; /* likewise, an executable graph */
    uint64_t address;
    uint64_t bytes;
    uint64_t value;
    int32_t memory_kind;              /* of an allocation */
    int32_t stream_kind;              /* of a new stream */
    int32_t priority;                 /* of a new stream */
    uint32_t event_flags;             /* of a new event */
    int64_t source_id;                /* the caller's tag; 0 if none */
    const struct frs_observed_op *op; /* NULL if it enqueues none, or many */
};

/* Names one call, uniquely in its process. 0 if the call is not being traced. */
typedef uint64_t frs_call_token;

/* Any thread may call any of these. Times are frs_now_ns(). */
struct frs_observer {
    size_t size;

    /* Both on the calling thread. Calls do not nest. `result` is FRS_RESULT_* or a CUresult. */
    frs_call_token (*enter)(const struct frs_observed_call *call);
    void (*leave)(frs_call_token token, const struct frs_observed_call *call, int32_t result);

    /*
     * The times of the op that a call enqueued: every op on the CPU, host functions on CUDA. It may
     * come before the call leaves, and comes before anything that waits for the op is released.
     */
    void (*op_ran)(frs_call_token token, int64_t start_ns, int64_t end_ns);

    /*
     * A CPU graph. Its nodes and edges are given inside the call that instantiates it. Each launch
     * then reports every node that has an op, as op_ran does.
     */
    void (*graph_node)(uint64_t graph, uint32_t node, const struct frs_observed_op *op);
    void (*graph_edge)(uint64_t graph, uint32_t from_node, uint32_t to_node);
    void (*node_ran)(frs_call_token token, uint32_t node, int64_t start_ns, int64_t end_ns);

    /* A stream's name (or NULL), kind and priority: for one that is renamed, pooled or wrapped. */
    void (*describe_stream)(const struct frs_stream_ref *ref, const char *name,
                            enum frs_stream_kind kind, int32_t priority);

    void (*range_push)(const char *name);
    void (*range_pop)(void);
};

/* Returns NULL if this process is not being traced. */
typedef const struct frs_observer *frs_observer_attach_fn(void);
#define FRS_OBSERVER_SYMBOL "frs_trace_attach"
