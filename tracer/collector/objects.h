/*
 * From handles to ids. The driver reuses a handle once it is destroyed, so each create gives a new
 * id; a handle whose create was not seen gets an object about which less is known.
 */
#pragma once

#include "tracer/collector/handler.h"

struct frs_known_context {
    int64_t id;
    bool is_cuda;
    struct frs_device_row *device;   /* NULL while unknown */
    struct frs_known_stream *legacy; /* NULL until it is used */
    int64_t done_call_id;            /* as a stream's */
};

/* A stream or graph may be described inside the call that makes it, before that returns. */
struct frs_creation {
    int64_t time_ns;
    bool is_announced; /* by the return of that call */
};

struct frs_known_stream {
    struct frs_stream_row row;
    struct frs_known_context *context; /* may be NULL */
    int64_t references;
    struct frs_creation creation;
    int64_t done_call_id; /* the work of calls up to this one has ended */
    int64_t progress_ns;  /* when work last ended */
};

struct frs_known_event {
    struct frs_event_row row;
    bool is_written;
    int64_t epoch; /* the process's, at the last record */
    /* The last record, and the one before it. */
    int64_t record_ids[2];
    int64_t record_ns;
    struct frs_known_stream *stream; /* of the last record; holds a reference, or is NULL */
};

/* The maps lead to pointers. */
struct frs_objects {
    struct frs_map devices, contexts, streams, events; /* by frs_handle_key() */
    struct frs_map native_contexts,
        native_streams; /* by CUPTI's ids, for records of no known call */
    FRS_VEC(struct frs_known_context *) all_contexts;
    int64_t epoch; /* goes up whenever records of events may have gone unseen */
};

/* The CPU backend's numbers must not meet CUDA's handles. 0 stays 0. */
static inline uint64_t frs_handle_key(uint8_t marks, uint64_t handle)
{
    return handle ? handle << 1 | (marks & FRS_MARK_CUDA) : 0;
}

/* What finds an object makes one if there is none; all may return NULL. */
frs_record_handler frs_on_device, frs_on_stream;
uint64_t frs_context_key(uint8_t marks, uint64_t context, int32_t ordinal);
struct frs_device_row *frs_find_device(struct frs_process *process, bool is_cuda, int32_t ordinal);
struct frs_known_context *frs_find_context(struct frs_process *process, uint8_t marks,
                                           uint64_t handle, int32_t ordinal);
struct frs_known_stream *frs_find_stream(struct frs_process *process,
                                         struct frs_thread_state *thread, uint8_t marks,
                                         struct frs_known_context *context, uint64_t handle);
/* The call that began at `since_ns` has returned this handle. */
struct frs_known_stream *frs_announce_stream(struct frs_process *process, uint64_t key,
                                             struct frs_known_context *context, int64_t since_ns,
                                             const struct frs_extras_part *extras);
/* A GPU record tells the ids that CUPTI has for `stream`, and returns it; or finds it by them. */
struct frs_known_stream *frs_match_stream(struct frs_process *process,
                                          struct frs_known_stream *stream,
                                          const struct frs_gpu_run *run);
struct frs_known_stream *frs_hold_stream(struct frs_known_stream *stream);
void frs_release_stream(struct frs_known_stream *stream);
/* Releases the streams that a map points to, and frees it. */
void frs_release_streams(struct frs_map *map);
void frs_forget_stream(struct frs_process *process, uint64_t key);
struct frs_known_event *frs_find_event(struct frs_process *process, uint64_t key);
void frs_forget_event(struct frs_process *process, uint64_t key);
void frs_free_objects(struct frs_process *process);
