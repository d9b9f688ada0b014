/*
 * The pairs of accesses that need an order: they share a byte, one of them writes, and no stream
 * orders them by itself.
 *
 * Memory is cut into intervals, each of which remembers what has touched it since it was last
 * overwritten: for each stream, only the latest access of each form. What is ordered after those is
 * ordered after everything before them, or else a race has been found there already. So the pairs
 * are not all that there are, but if every one of them is ordered, so are the rest.
 */
#pragma once

#include "analysis/races/accesses.h"

enum frs_conflict_state {
    FRS_UNORDERED,
    FRS_ORDERED,
    FRS_ORDERED_IF_POLL_COUNTS, /* a single query succeeded, which the program may have ignored */
    FRS_EXEMPT,                 /* whatever waits are removed */
    FRS_STALE,                  /* a graph uses a block that was freed, and is now another */
};

struct frs_conflict {
    uint32_t earlier, later; /* accessors; the earlier is an op */
    uint32_t earlier_access, later_access;
    uint32_t stream; /* the earlier's */
    enum frs_conflict_state state : 8;
    bool is_certain;  /* that they share a byte, and that one writes it */
    bool is_in_graph; /* both are nodes of one launch, and its edges do not order them */
};

typedef FRS_VEC(struct frs_conflict) frs_conflict_list;

/* Each is FRS_UNORDERED or FRS_STALE. */
int frs_find_conflicts(struct frs_analysis *analysis, const struct frs_accesses *accesses,
                       frs_conflict_list *conflicts);
