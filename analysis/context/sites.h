/* Where a call was made, as its program's author would say: a line of theirs, and an operator. */
#pragma once

#include "analysis/context/analysis.h"

/* The innermost frame that is the user's own, or else the nearest thing to that. Null with none. */
int frs_find_site(struct frs_analysis *analysis, int64_t stack_id, struct frs_frame_row *out);

/* "model.py:212 in forward": the innermost frame that is the user's own. NULL with no stack. */
const char *frs_call_site(struct frs_analysis *analysis, uint32_t call);

/* "torch/amp/grad_scaler.py:355", if a library's Python made the call on the site's behalf; or
 * NULL. */
const char *frs_call_library_line(struct frs_analysis *analysis, uint32_t call);

struct frs_operator_name {
    char text[512];
};

/*
 * The operator that was asked for, and what asked if that is known: "aten::item", or
 * "CumprodBackward0 > aten::cumprod_backward". `range` is the innermost one around the call, and
 * may be NULL. Empty outside operators.
 */
struct frs_operator_name frs_operator_around(const struct frs_analysis *analysis,
                                             const struct frs_nested_range *range);
