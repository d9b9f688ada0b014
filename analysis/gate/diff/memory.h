/* What the new run's accesses, if it has them, say of an order that came or went. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Whether a race would come of removing a wait or a sync. False where that is not known. */
bool frs_call_protects_memory(struct frs_comparison *comparison, uint32_t call);
/* Whether one of two runs of work is in a race with work on the other's stream. */
bool frs_runs_race(struct frs_comparison *comparison, uint32_t source, uint32_t run);
