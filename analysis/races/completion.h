/*
 * How much of one stream's work is sure to have ended before each node starts.
 *
 * That follows the graph's edges, and what the host has learnt. When a sync returns, every thread
 * of its process may be told so in ways that no trace shows, so it holds for all their later calls.
 * A query that succeeds teaches the same, but it counts only as far as the program can be seen to
 * rely on it: PyTorch's allocators and its NCCL watchdog poll for their own ends, and whether those
 * polls come in time is luck.
 */
#pragma once

#include "analysis/races/accesses.h"

/* Which of what the host has learnt is to count. */
enum {
    FRS_TRUST_SURE = 1,     /* syncs, and loops of polls */
    FRS_TRUST_INTERNAL = 2, /* PyTorch's own polls */
    FRS_TRUST_POLL = 4,     /* the program's single polls */
};

struct frs_host_event {
    enum {
        FRS_HOST_LEARNS,
        FRS_HOST_AWAITS_WORK, /* Work::wait(), which relies on the polls of collectives so far */
        FRS_HOST_ACCESSES,
    } kind;
    uint32_t position; /* it comes before this node */
    uint32_t index;    /* the call that learns, or the row of host_rows */
    uint8_t trust;
    bool is_of_collective;
    int64_t time_ns;
};

struct frs_completion {
    const struct frs_schedule *schedule;
    FRS_VEC(struct frs_host_event) events; /* in order */
    /* By the call that recorded it: when an event was first seen to be complete. */
    struct frs_map completed_ns;
    /* By the index of a block: the last of the records that hold it back, for each that has any. */
    struct frs_map last_holds;
};

/* Free it whatever this returns. */
int frs_completion_load(struct frs_analysis *analysis, const struct frs_accesses *accesses,
                        struct frs_completion *completion);
void frs_completion_free(struct frs_completion *completion);

struct frs_sweep {
    uint32_t stream;
    uint32_t first_node, last_node; /* what lies outside is taken to know nothing */
    unsigned trust;
    const uint64_t *removed; /* NULL, or a bit for each call that is to wait for nothing */
};

/*
 * Fills `ended`, which has a place for each node and then for each row of host_rows, with 1 + the
 * node of the stream's latest op that has ended by then, or with 0.
 */
void frs_sweep_stream(const struct frs_completion *completion, const struct frs_sweep *sweep,
                      uint32_t *ended);

static inline uint32_t frs_sweep_place(const struct frs_schedule *schedule,
                                       const struct frs_accessor *accessor)
{
    return accessor->kind == FRS_ACCESSOR_HOST ? schedule->node_count + accessor->index
                                               : accessor->node;
}
