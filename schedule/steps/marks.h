/* The annotations that may mark a sequence's steps. */
#pragma once

#include "schedule/steps/period.h"

/*
 * Adds to out[i], for sequence i, a repetition for each name of annotation that recurs with little
 * between; names that differ only in digits are one. The profiler's steps come first, then other
 * names that say "step", and among equals that which holds most, and then the outer one.
 */
int frs_find_marks(const struct frs_schedule *schedule, const struct frs_nesting *nesting,
                   const struct frs_sequences *sequences, struct frs_repetitions *out);
