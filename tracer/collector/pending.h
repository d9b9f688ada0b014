/*
 * Work that was enqueued, until its times come: from the runtime by the call's token, or from CUPTI
 * by correlation id. An op whose times never come is written all the same.
 */
#pragma once

#include "tracer/collector/calls.h"
#include "tracer/collector/graphs.h"

struct frs_pending_list {
    struct frs_pending_op *oldest;
    struct frs_pending_op *newest;
    size_t count;
};

enum {
    /* A prime, since a program may use only every eighth id. */
    FRS_CORRELATION_BUCKETS = 131071
};

struct frs_pending {
    struct frs_map by_token;
    /* Chains, by the id's remainder. Ids count up, and a hash would make each a cache miss. */
    struct frs_pending_op *by_correlation[FRS_CORRELATION_BUCKETS];
    struct frs_pending_list waiting; /* for ops */
    struct frs_pending_list settled; /* kept a while, since one call can have many records */
    struct frs_pending_list spare;   /* freed in bursts, which malloc() is slow at */
};

/* What ties a call to the records that come after it. */
struct frs_pending_op {
    struct frs_pending_op *older;
    struct frs_pending_op *newer;
    struct frs_pending_list *list; /* NULL if it is in none */
    struct frs_pending_op *next_in_bucket;

    frs_call_token token;   /* 0 for a further correlation id of the call that `sibling` names */
    frs_call_token sibling; /* else the call before it with the same correlation id, or 0 */
    uint32_t correlation;
    uint32_t awaited;   /* how many of its ops have not come */
    bool is_open;       /* the call has not left */
    bool is_gpu_only;   /* nobody times its host functions */
    bool is_unfinished; /* its record was forced out before it had ended, and will not come again */
    bool op_is_due;     /* the row for `shape` has not been written */

    int64_t call_id;
    int64_t call_start_ns;
    int64_t thread_id;
    int32_t action;
    uint32_t call_flags;
    int64_t op_id; /* of a graph launch: that of node 0 */
    int64_t graph_id;
    struct frs_known_stream *stream;   /* holds a reference; may be NULL */
    struct frs_known_context *context; /* may be NULL */
    struct frs_op_description shape;
    struct frs_graph_nodes *nodes;
    uint8_t *written_nodes; /* a bit for each */
    struct frs_held_call *held;
    int64_t blocking; /* as far as its op tells */
};

static inline bool frs_node_is_due(const struct frs_pending_op *pending, uint32_t node)
{
    return pending->nodes && node < pending->nodes->all.count &&
           pending->nodes->all.items[node].has_op &&
           !(pending->written_nodes[node / 8] >> node % 8 & 1);
}

/* As far as syncs and the records of later work tell. */
static inline bool frs_pending_has_ended(const struct frs_pending_op *pending)
{
    return (pending->stream && pending->call_id <= pending->stream->done_call_id) ||
           (pending->context && pending->call_id <= pending->context->done_call_id);
}

static inline bool frs_is_timed(const struct frs_pending_op *pending,
                                const struct frs_op_description *shape)
{
    return shape->part.kind != FRS_OP_HOST_FN || !pending->is_gpu_only;
}

/* The latest work with this id, or NULL. */
struct frs_pending_op *frs_find_pending(struct frs_process *process, uint32_t correlation);

void frs_learn_blocking(struct frs_pending_op *pending, const struct frs_op_row *row);

/*
 * After a change, moves it to the list where it belongs, or frees it. The work of an open
 * call is in no list, so nothing can evict it.
 */
void frs_file_pending(struct frs_process *process, struct frs_pending_op *pending);

frs_record_handler frs_on_bind;
/* `op` is NULL for a graph launch. */
void frs_expect_pending(struct frs_process *process, struct frs_thread_state *thread,
                        const struct frs_op_part *op);
/* Adds the call's row, now or once its op has come. */
void frs_end_call(struct frs_process *process, struct frs_open_call *open);
void frs_show_pending(struct frs_process *process);
void frs_survey_pending(const struct frs_process *process, struct frs_unfinished *unfinished);
void frs_end_pending(struct frs_process *process);
