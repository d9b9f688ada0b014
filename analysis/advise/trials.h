/* Simulates fixes, side by side on all jobs (common/jobs.h). One that changes nothing gains
 * nothing. */
#pragma once

#include "analysis/advise/fix.h"

/* Sets the reference's plain outcome too, if it has none yet. */
int frs_simulate_fixes(struct frs_advice *advice, struct frs_fix *const *fixes, size_t count);

/* Adds the range to steps that are known. */
int frs_simulate_ranges(struct frs_advice *advice, struct frs_fix *const *fixes, size_t count);
