/* The syncs, pageable copies, default-stream work and waits that only one outline has. */
#pragma once

#include "analysis/gate/diff/align.h"

enum {
    FRS_ALL_CLASSES = (1 << FRS_CLASSES) - 1
};

/* Which occurrences of a fact the other side lacks: those in these classes, from this trip on. */
struct frs_excess {
    uint8_t classes;
    uint8_t from_trip;
};

/* Gives a new array, with an entry for each of the side's facts. */
int frs_find_excesses(const struct frs_diff_side *side, const struct frs_diff_side *other,
                      struct frs_excess **out);
