/*
 * What the host was doing, in its program's own terms: "forward" or "load", not "aten::empty".
 *
 * That is the outermost range that is only a part of a step. Ranges around the whole step tell
 * little, and name only the time that is in no other. PyTorch's single operators name nothing.
 */
#pragma once

#include "analysis/explain/derived.h"

/* As a cell; FRS_NULL if no range says. Shortens the segment to where that may change. */
int64_t frs_cut_at_activity(struct frs_derivation *out, struct frs_segment *segment);
