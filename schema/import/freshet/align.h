/* Puts the parts of a merge on one clock. */
#pragma once

#include "schema/import/freshet/parts.h"

/*
 * Sets each part's shift and offset, and the merged trace's origin, which `shift_ns` makes earlier.
 * `estimate` may be NULL.
 */
void frs_align_parts(struct frs_recording *recording, struct frs_merge_part *parts, size_t count,
                     frs_clock_estimator *estimate, int64_t shift_ns);
