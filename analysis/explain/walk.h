/* Follows last causes back in time. The critical path and the reasons for idling both use it. */
#pragma once

#include "analysis/explain/explain.h"
#include "common/clock.h"

/* Longer than a device takes to start work that is ready. What lies beyond has an unseen cause. */
#define FRS_LONGEST_LATENCY_NS (100 * FRS_NS_PER_US)

struct frs_walk {
    const struct frs_analysis *analysis;
    frs_segment_visitor *visit; /* NULL only to see where it goes */
    void *context;
    int64_t now_ns;   /* moves back... */
    int64_t limit_ns; /* ...to here */
    bool is_in_gap;
    bool may_exit;          /* to a late rank that is not in the schedule */
    int64_t exit_op_id;     /* that rank's op, once it has */
    const uint32_t *rivals; /* on the critical path: see path.c */
    int moves_in_place;
    enum frs_cause last_wait;
    int result; /* the first of `visit` that is not 0 */
};

/* For frs_account(), which is inline because it is mostly given no time. */
void frs_visit_segments(struct frs_walk *walk, int64_t from_ns, enum frs_cause cause, uint32_t op,
                        uint32_t call);

/* Gives the time back to `from_ns` one cause. */
static inline void frs_account(struct frs_walk *walk, int64_t from_ns, enum frs_cause cause,
                               uint32_t op, uint32_t call)
{
    from_ns = FRS_MAX(from_ns, walk->limit_ns);
    if (from_ns >= walk->now_ns)
        return;
    if (walk->visit)
        frs_visit_segments(walk, from_ns, cause, op, call);
    walk->now_ns = from_ns;
}

/*
 * Accounts for a node and for the wait before it, and returns the node to go on with. FRS_NONE
 * means that it has reached its limit, or has exited.
 */
uint32_t frs_move_back(struct frs_walk *walk, uint32_t node);
