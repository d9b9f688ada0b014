/* Advice is about the median step, so of a long run a few typical steps tell as much as all. */
#pragma once

#include "analysis/context/analysis.h"
#include "schema/processes.h"

struct frs_typical_steps {
    struct frs_process_slice
        *slices; /* by process, to free(); NULL if no few steps stand for the run */
    size_t count, of_count;
    int64_t step_ns, spread_ns; /* of the whole run */
};

/* Looks at one process at a time. */
int frs_find_typical_steps(struct frs_trace *trace, struct frs_typical_steps *out);

/* Whether an analysis of the slices finds the same step in them. */
int frs_confirm_typical_steps(const struct frs_typical_steps *typical,
                              struct frs_analysis *analysis, bool *out);
