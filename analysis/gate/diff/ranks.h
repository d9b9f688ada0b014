/*
 * Compares two runs of a job one rank at a time, on all jobs. That takes both to have the same
 * ranks; processes with none are paired by what they run, which needs all of them at once.
 */
#pragma once

#include "analysis/gate/diff/diff.h"

/* Both return 1 once it is done, or 0 with nothing done if the runs must be taken whole. */

/* The base is diff->base_analysis.trace, or with that NULL the baseline in diff->base. */
int frs_diff_ranks(struct frs_diff *diff, const char *base_name);
/* Writes the baseline of diff->base_analysis.trace. */
int frs_save_ranks(struct frs_diff *diff, FILE *out);
