/* Finds regressions: takes a base, and then judges a new run by it. See docs/diff.md. */
#pragma once

#include "analysis/gate/diff/baseline.h"
#include "analysis/gate/findings.h"

/* It points into itself, so it cannot be copied. */
struct frs_diff {
    struct frs_findings findings;
    struct frs_outline base; /* from frs_diff_take_base(), or frs_outline_read() */
    bool keeps_base_trace;   /* set it to have base_analysis.trace until the end */

    struct frs_dictionary texts;
    struct frs_analysis base_analysis; /* open only while a budget needs its times */
    struct frs_analysis new_analysis;
};

void frs_diff_init(struct frs_diff *diff, const struct frs_policy *policy);
void frs_diff_free(struct frs_diff *diff);

/* Both take the trace over, even on failure. */
int frs_diff_take_base(struct frs_diff *diff, struct frs_trace *trace);
int frs_diff_judge(struct frs_diff *diff, const char *base_name, struct frs_trace *trace);
