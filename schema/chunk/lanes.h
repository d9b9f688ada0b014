/*
 * A row's start is stored as a gap from the row before it on its thread or stream: from that row's
 * end, or from its start if this row begins inside it. This is the state that both directions keep.
 */
#pragma once

#include "schema/chunk/head.h"

struct frs_lane {
    int64_t start_ns;
    int64_t end_ns;
};

struct frs_lanes {
    uint16_t of_shape[FRS_CHUNK_ROWS];
    struct frs_lane lanes[FRS_CHUNK_ROWS];
};

/* Shape i has the lane value lane_values[i * stride]. Returns 0 or -ENOMEM. */
int frs_lanes_reset(struct frs_lanes *lanes, const int64_t *lane_values, size_t stride,
                    size_t shapes, int64_t first_start_ns);

static inline struct frs_lane *frs_lane_of(struct frs_lanes *lanes, uint16_t shape)
{
    return &lanes->lanes[lanes->of_shape[shape]];
}

static inline void frs_lane_advance(struct frs_lane *lane, int64_t start_ns, int64_t duration_ns)
{
    lane->start_ns = start_ns;
    lane->end_ns = duration_ns == FRS_NULL ? start_ns : frs_wrapping_add(start_ns, duration_ns);
}
