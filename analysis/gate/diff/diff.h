/* Finds regressions: takes a base, and then judges a new run by it. See docs/diff.md. */
#pragma once

#include "analysis/gate/diff/baseline.h"
#include "analysis/gate/findings.h"

/*
 * It points into itself, so it cannot be copied. Give it its traces, which it will close; or in
 * place of the base's, fill `base` by frs_outline_read().
 */
struct frs_diff {
    struct frs_findings findings;
    struct frs_outline base;
    struct frs_dictionary texts;
    struct frs_analysis base_analysis; /* open only while a budget needs its times */
    struct frs_analysis new_analysis;
};

void frs_diff_init(struct frs_diff *diff, const struct frs_policy *policy);
void frs_diff_free(struct frs_diff *diff);

int frs_diff_judge(struct frs_diff *diff, const char *base_name);
/* Writes the base's trace as a baseline. */
int frs_diff_save(struct frs_diff *diff, FILE *out);

/* For ranks.h: these take all the processes of their traces at once. */
int frs_diff_outline_base(struct frs_diff *diff);
int frs_diff_whole(struct frs_diff *diff, const char *base_name);
