/*
 * Parts of the collector that have records of their own (frs_emit_extension). Hooks run on one
 * thread, in the order of the records' stamps. Whatever came from a ring is untrusted.
 */
#pragma once

#include "tracer/collector/sink.h"
#include "tracer/records.h"

/* Where a record came from. */
struct frs_origin {
    struct frs_sink *sink;
    int64_t process_id;
    int64_t pid;  /* as the collector sees it; the process may have gone */
    void **state; /* the extension's own, for this process; NULL at first */
    /* These two are only for `record`. */
    uint32_t ring;     /* one thread at a time writes to it */
    int64_t *stack_id; /* given to that thread's next call */
};

struct frs_extension {
    /* `payload` is a private copy, aligned to 8 bytes, with zeros after it. */
    void (*record)(const struct frs_origin *origin, const void *payload, size_t size);

    /* Before each commit or snapshot. */
    void (*tick)(const struct frs_origin *origin);

    /* Frees *origin->state. */
    void (*process_ended)(const struct frs_origin *origin);
};

extern const struct frs_extension frs_stacks_extension;
