/* A short run before a replay, which measures what proxies, calls and syncs cost when traced. */
#pragma once

#include "replay/plan/plan.h"

/* Free the plan whatever this returns. */
int frs_calibration_plan(const struct frs_plan_settings *settings, struct frs_plan *plan);
/* From the trace of that plan's run. */
int frs_calibration_read(struct frs_trace *trace, struct frs_overheads *overheads);
