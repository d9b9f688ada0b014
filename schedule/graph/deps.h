/* The schedule graph seen as an order among ops alone. */
#pragma once

#include "schedule/graph/times.h"

/* Ops and the call are numbers in the schedule, not ids. */
struct frs_dep {
    uint32_t from_op;
    uint32_t to_op;
    uint32_t call;          /* the wait, the blocking call or the launch; may be FRS_NONE */
    enum frs_reason reason; /* up to FRS_REASON_VALUE */
    bool is_inferred;       /* it rests on an inferred or incidental edge */
    bool may_overlap;
    bool is_one_of_many; /* others like it were left out: see frs_schedule_latest_deps() */
};

enum frs_edge_set {
    FRS_EDGES_CERTAIN,
    FRS_EDGES_REPLAYED,
    FRS_EDGES_ALL,
};

static inline bool frs_edge_is_in(struct frs_edge edge, enum frs_edge_set set)
{
    return set == FRS_EDGES_ALL ||
           (set == FRS_EDGES_CERTAIN ? edge.certainty == FRS_CERTAIN : edge.is_replayed);
}

/* Anything but 0 ends the walk and is its result. */
typedef int frs_dep_visitor(const struct frs_dep *dep, void *context);

/*
 * Visits edges between ops that imply the same order as the graph's, by rising to_op. They need not
 * be minimal. Those not marked inferred imply the same order as the graph's certain edges.
 *
 * A sync between N streams and N more takes N * N of them. -E2BIG if that makes too many.
 */
int frs_schedule_deps(const struct frs_schedule *schedule, enum frs_edge_set set,
                      frs_dep_visitor *visit, void *context);

enum {
    FRS_WIDEST_JOIN = 16
};

/*
 * The same in linear time. Where the host's syncs, or the end of a graph launch, join more ops than
 * FRS_WIDEST_JOIN, only the latest few lead on: by when they end, or with no `times` by launch.
 */
int frs_schedule_latest_deps(const struct frs_schedule *schedule, enum frs_edge_set set,
                             const struct frs_times *times, frs_dep_visitor *visit, void *context);
