/*
 * A trace's communication kernels, sorted into channels. Only kernels of one channel can be peers,
 * and each rank runs a channel's kernels in the same order. A channel is one of these:
 *
 * - the collectives of a communicator;
 * - the sends from one rank to another in a communicator, with their receives;
 * - with no communicator known, the kernels of one name.
 */
#pragma once

#include "common/vec.h"
#include "schema/trace.h"

enum frs_channel_kind {
    FRS_CHANNEL_NUMBERED, /* its source gives each collective's sequence number */
    FRS_CHANNEL_ORDERED,
    FRS_CHANNEL_MIXED, /* sends and receives that do not say with whom */
};

struct frs_channel_op {
    uint64_t channel; /* made from texts, so it is equal in the traces of different ranks */
    enum frs_channel_kind kind;
    int64_t id, device_id, process_id;
    int64_t rank;         /* FRS_NULL if its process has none */
    int64_t communicator; /* for frs_trace_text(); FRS_NULL where unknown */
    const char *name;     /* may be NULL */
    size_t window;
    int64_t group_size; /* how many take part; FRS_NULL where unknown */
    /* The source's; or else from 1, within its device and communicator. */
    int64_t sequence;
    /* A hash of its sequence number if it is numbered, and else its index in its run. */
    int64_t position;
    int64_t start_ns, end_ns;

    /* From frs_match_channels(). */
    uint64_t group; /* equal for peers */
    bool is_guess;
};

/* By channel, device, window and id. The kernels that share the first three are a run. */
struct frs_channel_ops {
    FRS_VEC(struct frs_channel_op) list;
};

/* Free with frs_vec_free(&out->list), whatever this returns. */
int frs_list_channels(struct frs_trace *trace, struct frs_channel_ops *out);

/* How many ops there are from `first` to the end of its run. */
size_t frs_run_length(const struct frs_channel_op *first, const struct frs_channel_op *end);
