/* The rules that judge one trace. Each adds what it finds, and returns only failures of its own. */
#pragma once

#include "analysis/gate/findings.h"

/* Runs every rule that is on. A call open for `hang_ns` is hung; FRS_NULL is the default. */
int frs_check(struct frs_findings *findings, int64_t hang_ns);

int frs_check_default_stream(struct frs_findings *findings);
int frs_check_host_syncs(struct frs_findings *findings);
int frs_check_races(struct frs_findings *findings);
int frs_check_hangs(struct frs_findings *findings, int64_t hang_ns);
int frs_check_query(struct frs_findings *findings, size_t rule);

/* Both commands have budgets. Without a `base`, one that is relative is an error. */
int frs_check_budgets(struct frs_findings *findings, struct frs_analysis *base);
