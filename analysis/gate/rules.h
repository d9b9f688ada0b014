/*
 * The functions in the table of rules, in rules.c. Each adds what it finds for one rule or several,
 * and returns only failures of its own.
 */
#pragma once

#include "analysis/gate/findings.h"

/* These call the function of each rule that is on, once. */
int frs_run_checks(struct frs_findings *findings);
int frs_run_comparisons(struct frs_findings *findings, struct frs_comparison *comparison);

/* In check/: they judge one trace. */
frs_check_rule frs_check_hangs, frs_check_races, frs_check_unrecorded_waits, frs_check_host_syncs,
    frs_check_default_stream, frs_check_pageable_copies, frs_check_budgets, frs_check_queries,
    frs_check_needless_waits, frs_check_failed_launches;

/* In diff/: they judge a trace by the outline of another. */
frs_diff_rule frs_compare_calls, frs_find_lost_overlap, frs_find_lost_dependencies,
    frs_compare_traits, frs_compare_settings, frs_compare_kernels, frs_compare_ranges,
    frs_compare_copies, frs_compare_faults, frs_compare_graphs, frs_compare_collectives,
    frs_compare_launches;
