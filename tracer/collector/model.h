/* What the collector knows about a process. Times are from the trace's origin, unless said. */
#pragma once

#include "common/heap.h"
#include "common/map.h"
#include "tracer/collector/process.h"
#include "tracer/collector/reader.h"

struct frs_known_context {
    int64_t id;
    bool is_cuda;
    struct frs_device_row *device;   /* NULL while unknown */
    struct frs_known_stream *legacy; /* NULL until it is used */
    int64_t done_call_id;            /* as a stream's */
};

/* A stream or graph may be described inside the call that makes it, before that returns. */
struct frs_birth {
    int64_t time_ns;
    bool is_announced; /* by the return of that call */
};

struct frs_known_stream {
    struct frs_stream_row row;
    struct frs_known_context *context; /* may be NULL */
    int64_t references;
    struct frs_birth birth;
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

/* A stream's wait for an event. It holds a reference to both streams, or is all zero. */
struct frs_known_wait {
    struct frs_known_stream *waiter;
    struct frs_known_stream *source;
    int64_t call_id;
    int64_t record_call_id;
};

/* What the thread that enqueued or captured an op knew of it. All zero is nothing. */
struct frs_op_origin {
    int64_t captured_call_id;
    /* The sink's numbers plus 1. The rest holds only with a collective, and is -1 where unknown. */
    int32_t collective, communicator;
    int32_t group_size, group_rank, peer;
    int64_t bytes;
};

/* An op as its call or graph node describes it. */
struct frs_op_shape {
    struct frs_op_part part;
    int64_t name;
    struct frs_op_origin origin;
};

struct frs_graph_node {
    bool has_op;
    struct frs_op_shape shape;
};

/* Shared by a graph and its launches, and copied if the graph is updated meanwhile. */
struct frs_graph_nodes {
    int64_t references;
    FRS_VEC(struct frs_graph_node) all; /* by number */
};

struct frs_known_graph {
    int64_t id;
    struct frs_birth birth;
    struct frs_graph_nodes *nodes; /* NULL if none were described */
};

enum frs_work_key {
    FRS_BY_TOKEN,
    FRS_BY_CORRELATION,
    FRS_WORK_KEYS
};

enum {
    FRS_WORK_BUCKETS = 1 << 16
};

struct frs_work_list {
    struct frs_work *oldest;
    struct frs_work *newest;
    size_t count;
};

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
    struct frs_work *work;
};

struct frs_open_range {
    struct frs_range_row row;
    char *name;
    uint64_t key; /* of an operator */
};

/* A ring, and the thread that has it now. */
struct frs_lane {
    struct frs_ring_reader reader;
    uint32_t index;
    uint32_t tid;
    struct frs_thread_row thread; /* its id is FRS_NULL until a row names it */
    bool is_in_call;
    struct frs_open_call open;
    int64_t next_stack_id;
    int64_t caller_thread_id;
    struct frs_op_origin collective; /* of the kernels that it launches now */
    uint32_t last_correlation;
    FRS_VEC(struct frs_open_range) ranges;
    struct frs_map own_streams;    /* its per-thread streams, by context id */
    int32_t texts[FRS_TEXT_SLOTS]; /* the sink's number plus 1; 0 if none */
    bool names_nccl_kernel[FRS_TEXT_SLOTS];
};

/* Until the next one, CUPTI's clock is `offset_ns` ahead of the monotonic one. */
struct frs_clock_span {
    int64_t offset_ns;
    int64_t error_ns;
    int64_t first_seen_ns;
    int64_t last_seen_ns;
};

enum {
    FRS_CLOCK_SPANS = 64,
    FRS_KEPT_WAITS = 1024,
};

struct frs_process {
    struct frs_process_setup setup;
    struct frs_sink *sink;
    struct frs_process_row row;
    int32_t ranked_among; /* the size of the communicator that gave it its rank, or 0 */
    int64_t now_ns;       /* the stamp of the record at hand */
    bool has_called;
    bool is_flushing; /* it was asked to, and not all the records of that have been read */
    FRS_VEC(struct frs_lane *) lanes;
    struct frs_heap queue; /* the numbers of those with a record to read, by its stamp */
    uint64_t reported_losses[FRS_LOSS_COUNT];
    void *extension_states[FRS_EXTENSION_COUNT];

    /* These map keys to pointers. */
    struct frs_map devices;
    struct frs_map contexts;
    struct frs_map streams;
    struct frs_map events;
    struct frs_map graphs;
    struct frs_map intervals;
    struct frs_map captured_nodes; /* their origins, by CUPTI's id */
    /* By CUPTI's ids, for records of no known call. */
    struct frs_map native_contexts;
    struct frs_map native_streams;

    FRS_VEC(struct frs_known_context *) all_contexts;
    struct frs_map given_thread_names; /* texts by tid */
    /* Goes up whenever records of events may have gone unseen. */
    int64_t epoch;

    struct frs_work_list waiting; /* for ops */
    struct frs_work_list settled; /* kept a while, since one call can have many records */
    int64_t progress_ns;
    struct frs_known_wait waits[FRS_KEPT_WAITS];
    size_t wait_count; /* ever; the array holds the latest */

    struct frs_clock_span clock[FRS_CLOCK_SPANS];
    size_t clock_span_count; /* ever; the array holds the latest */

    struct frs_work *work_buckets[FRS_WORK_KEYS][FRS_WORK_BUCKETS];
};

static inline void *frs_pointer_at(const struct frs_map *map, uint64_t key)
{
    return (void *)(intptr_t)frs_map_get(map, key, 0);
}

static inline bool frs_put_pointer(struct frs_process *process, struct frs_map *map, uint64_t key,
                                   const void *pointer)
{
    return frs_sink_check(process->sink, frs_map_put(map, key, (intptr_t)pointer));
}

/* Zeroed; NULL, and the sink told, if memory ran out. */
static inline void *frs_allocate(struct frs_process *process, size_t size)
{
    void *block = calloc(1, size);
    frs_sink_check(process->sink, !block);
    return block;
}

/* The CPU backend's numbers must not meet CUDA's handles. 0 stays 0. */
static inline uint64_t frs_handle_key(uint8_t marks, uint64_t handle)
{
    return handle ? handle << 1 | (marks & FRS_MARK_CUDA) : 0;
}

static inline int64_t frs_lane_text(const struct frs_lane *lane, uint32_t slot)
{
    return slot < FRS_TEXT_SLOTS && lane->texts[slot] ? lane->texts[slot] - 1 : FRS_NULL;
}

static inline int64_t frs_if_set(uint64_t value)
{
    return value ? (int64_t)value : FRS_NULL;
}

/* Every record is read by one of these. Zeros follow `record`. */
typedef void frs_record_handler(struct frs_process *process, struct frs_lane *lane,
                                const void *record);

/* threads.c */
frs_record_handler frs_on_thread, frs_on_thread_name, frs_on_range_begin, frs_on_range_end,
    frs_on_caller, frs_on_gap;
int64_t frs_thread_id(struct frs_process *process, struct frs_lane *lane);
/* Ends all that the lane's thread left open. */
void frs_end_thread(struct frs_process *process, struct frs_lane *lane);
void frs_show_ranges(struct frs_process *process);
void frs_end_intervals(struct frs_process *process);

/* objects.c. What finds an object makes one if there is none; all may return NULL. */
frs_record_handler frs_on_device, frs_on_stream;
uint64_t frs_context_key(uint8_t marks, uint64_t context, int32_t ordinal);
struct frs_device_row *frs_find_device(struct frs_process *process, bool is_cuda, int32_t ordinal);
struct frs_known_context *frs_find_context(struct frs_process *process, uint8_t marks,
                                           uint64_t handle, int32_t ordinal);
struct frs_known_stream *frs_find_stream(struct frs_process *process, struct frs_lane *lane,
                                         uint8_t marks, struct frs_known_context *context,
                                         uint64_t handle);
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

/* graphs.c */
frs_record_handler frs_on_graph_node, frs_on_graph_edge;
struct frs_known_graph *frs_find_graph(struct frs_process *process, uint64_t key);
struct frs_known_graph *frs_announce_graph(struct frs_process *process, uint64_t key,
                                           int64_t since_ns);
void frs_forget_graph(struct frs_process *process, uint64_t key);
void frs_release_nodes(struct frs_graph_nodes *nodes);
void frs_free_graphs(struct frs_process *process);

/* origins.c */
frs_record_handler frs_on_collective, frs_on_node_made, frs_on_node_gone;
/* Of an op that the lane's thread enqueues now. */
struct frs_op_shape frs_shape_of_launch(struct frs_process *process, const struct frs_lane *lane,
                                        const struct frs_op_part *op);
struct frs_op_shape frs_shape_of_node(struct frs_process *process, const struct frs_lane *lane,
                                      const struct frs_node_record *node);
void frs_free_origins(struct frs_process *process);

/* calls.c */
frs_record_handler frs_on_enter, frs_on_leave;
void frs_add_call(struct frs_process *process, const struct frs_held_call *call, bool is_pending);
/* Ends the lane's open call, if it has one, whether or not that has returned. */
void frs_close_call(struct frs_process *process, struct frs_lane *lane);

/* work.c */
frs_record_handler frs_on_bind;
/* `op` is NULL for a graph launch. */
void frs_expect_work(struct frs_process *process, struct frs_lane *lane,
                     const struct frs_op_part *op);
/* Adds the call's row, now or once its op has come. */
void frs_end_call(struct frs_process *process, struct frs_open_call *open);
void frs_show_work(struct frs_process *process);
void frs_survey_work(const struct frs_process *process, struct frs_unfinished *unfinished);
void frs_end_work(struct frs_process *process);

/* progress.c */
/* The work of calls up to this one had ended by then. True if that is news. `stream` may be NULL.
 */
bool frs_advance(struct frs_known_stream *stream, int64_t call_id, int64_t time_ns);
/* Takes in what the open call's success proves. */
void frs_note_success(struct frs_process *process, const struct frs_open_call *open);
/* Advances the streams that others have waited for. */
void frs_follow_waits(struct frs_process *process);
void frs_forget_waits(struct frs_process *process);

/* arrivals.c */
frs_record_handler frs_on_op_ran, frs_on_gpu_op, frs_on_stall;

/* clock.c */
frs_record_handler frs_on_clock;
/* Two times of CUPTI's, for work launched at `launch_ns`. Both are NULL if they make no sense. */
void frs_map_times(const struct frs_process *process, int64_t launch_ns, const uint64_t theirs[2],
                   int64_t *start_ns, int64_t *end_ns);
/* The same for two on the monotonic clock. */
void frs_take_times(const struct frs_process *process, int64_t start, int64_t end,
                    int64_t *start_ns, int64_t *end_ns);
