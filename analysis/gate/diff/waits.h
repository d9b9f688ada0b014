/* Waits that involve several threads. An outline has them as calls, and not what they are for. */
#pragma once

#include "analysis/gate/diff/compare.h"
#include "analysis/gate/diff/excess.h"

/* The advice for a wait of which it is not known whether it protects any memory. */
#define FRS_WAIT_FIX \
    "Remove the wait only if the two streams share no data; otherwise save a new baseline."

/* One that only the new run has. */
void frs_judge_new_wait(const struct frs_comparison *comparison, uint32_t call);
/* One that only the base has. `gained` is by fact of the new run. */
void frs_judge_lost_wait(const struct frs_comparison *comparison, const struct frs_fact *wait,
                         const struct frs_excess *gained);
