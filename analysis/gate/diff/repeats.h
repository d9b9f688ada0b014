/* What the base does once, around its loop, and the new run does again with each run of that loop.
 */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Fills comparison->repeated_calls. The workloads have been paired. */
int frs_find_repeated_calls(struct frs_comparison *comparison);

static inline bool frs_call_is_repeated(const struct frs_comparison *comparison, uint32_t call)
{
    return frs_map_find(&comparison->repeated_calls, call);
}
