/* Where collectives stand to the backward pass, which is the work that they can hide behind. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

enum frs_placing {
    FRS_PLACING_APART,      /* from any backward pass, as in a forward pass */
    FRS_PLACING_LATE,       /* after one of its step */
    FRS_PLACING_EARLY,      /* some of a backward pass follows it, or may */
    FRS_PLACING_OVERLAPPED, /* and is known not to wait for it */
};

/* Fills full->placings. The outline knows by then whether its source hides waits. */
int frs_place_collectives(struct frs_full_outline *full);

/* A collective in a graph has no launch to be placed by, and may be early. */
static inline enum frs_placing frs_placing_of(const struct frs_full_outline *full, uint32_t op)
{
    return frs_map_get(&full->placings, op, FRS_PLACING_EARLY);
}
