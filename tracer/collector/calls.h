/* A call's row is begun on entry, when its handles mean what the program meant. */
#pragma once

#include "tracer/collector/objects.h"

/* A call's row, and what a flight recorder needs to write its event beside it. */
struct frs_held_call {
    struct frs_call_row row;
    int64_t event_flags;
};

struct frs_open_call {
    struct frs_held_call call; /* its id is FRS_NULL outside the capture window */
    frs_call_token token;
    uint8_t marks;
    /* Keys of the handles, 0 where it has none. */
    uint64_t context_key;
    uint64_t stream_key;
    uint64_t event_key;
    uint64_t graph_key;
    struct frs_known_context *context;
    struct frs_known_stream *stream; /* holds a reference */
    struct frs_pending_op *pending;
    int64_t access_set_id; /* 0 if it has none */
};

frs_record_handler frs_on_enter, frs_on_leave;
void frs_add_call(struct frs_process *process, const struct frs_held_call *call, bool is_pending);
/* Ends the thread's open call, if it has one, whether or not that has returned. */
void frs_close_call(struct frs_process *process, struct frs_thread_state *thread);
