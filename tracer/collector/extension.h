/*
 * Parts of the collector that have records of their own (frs_emit_extension). Hooks run on one
 * thread, in the order of the records' stamps, and any of them may be NULL. Whatever came from a
 * ring is untrusted.
 */
#pragma once

#include "tracer/collector/sink.h"
#include "tracer/records.h"

/* Where a record came from. */
struct frs_origin {
    struct frs_sink *sink;
    int64_t process_id;
    int64_t pid;       /* as the collector sees it; the process may have gone */
    uint32_t ring;     /* one thread at a time writes to it */
    void **state;      /* the extension's own, for this process; NULL at first */
    int64_t *stack_id; /* given to this thread's next call */
};

/* A call, with its handles resolved. Outside the capture window row->id is FRS_NULL. */
struct frs_hooked_call {
    struct frs_call_row *row; /* a call given FRS_CALL_FLAG_CAPTURED on entry leaves no op */
    bool is_cuda;
    uint64_t graph; /* the handle */
};

struct frs_extension {
    /* `payload` is a private copy, aligned to 8 bytes, with a NUL after it. */
    void (*record)(const struct frs_origin *origin, const void *payload, size_t size);

    /* On entry, before a record or wait takes effect on its event; and once it has its result. */
    void (*call_entered)(const struct frs_origin *origin, const struct frs_hooked_call *call);
    void (*call_left)(const struct frs_origin *origin, const struct frs_hooked_call *call);

    /*
     * Which node, as frs_emit_graph_node() numbered them, a record of the graph with this id is
     * about; FRS_NO_NODE if unknown. Without this hook it is run->graph_node - 1.
     */
    uint32_t (*graph_node)(const struct frs_origin *origin, int64_t graph_id,
                           const struct frs_gpu_run *run);

    /* Frees *origin->state. */
    void (*process_ended)(const struct frs_origin *origin);
};

extern const struct frs_extension frs_cuda_extension, frs_stacks_extension;
