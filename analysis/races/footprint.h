/* The bytes that an access touches, and whether two accesses share any. */
#pragma once

#include "common/vocabulary.h"

/* A run of bytes, repeated counts[0] times at strides[0], and all that again at the next level. */
struct frs_footprint {
    uint64_t address, bytes;
    uint64_t counts[FRS_STRIDE_LEVELS], strides[FRS_STRIDE_LEVELS];
};

/* False if it has no bytes, or reaches past any real address. A count below 1 is taken as 1. */
bool frs_footprint_make(int64_t address, int64_t bytes, const int64_t counts[FRS_STRIDE_LEVELS],
                        const int64_t strides[FRS_STRIDE_LEVELS], struct frs_footprint *out);

/* One past its last byte. */
uint64_t frs_footprint_end(const struct frs_footprint *footprint);

static inline bool frs_footprint_is_solid(const struct frs_footprint *footprint)
{
    return footprint->counts[0] == 1 && footprint->counts[1] == 1;
}

enum frs_overlap {
    FRS_DISJOINT,
    FRS_MAY_OVERLAP, /* their strides are so unlike that finding out would take too long */
    FRS_OVERLAP,
};

enum frs_overlap frs_footprints_overlap(const struct frs_footprint *a,
                                        const struct frs_footprint *b);
