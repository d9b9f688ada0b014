/*
 * How far each stream is known to have got. CUPTI's records tell it late, since one unfinished op
 * holds back a whole buffer. So a sync or a query that succeeded counts too, for its own stream and
 * for those that the stream has waited for.
 */
#pragma once

#include "tracer/collector/calls.h"

/* A stream's wait for an event. It holds a reference to both streams, or is all zero. */
struct frs_known_wait {
    struct frs_known_stream *waiter;
    struct frs_known_stream *source;
    int64_t call_id;
    int64_t record_call_id;
};

enum {
    FRS_KEPT_WAITS = 1024
};

struct frs_stream_progress {
    int64_t last_ns; /* when any work last ended */
    struct frs_known_wait waits[FRS_KEPT_WAITS];
    size_t wait_count; /* ever; the array holds the latest */
};

/* The work of calls up to this one had ended by then. True if that is news. `stream` may be NULL.
 */
bool frs_advance(struct frs_known_stream *stream, int64_t call_id, int64_t time_ns);
/* Takes in what the open call's success proves. */
void frs_note_success(struct frs_process *process, const struct frs_open_call *open);
/* Advances the streams that others have waited for. */
void frs_follow_waits(struct frs_process *process);
void frs_forget_waits(struct frs_process *process);
