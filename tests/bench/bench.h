/*
 * Benchmarks are written with FRS_TEST(), for its scratch folder and helpers. They print ratios to
 * a baseline measured in the same run, and never fail for missing a target.
 */
#pragma once

#include "tests/support/test.h"

struct frs_comparison {
    const char *what;
    const char *baseline;
    const char *unit;
    double target;
    bool is_minimum; /* the ratio should be at least the target, not at most */
    int rounds;      /* at most 99 */
    /* One measurement of the subject, or of the baseline. The two take turns. */
    double (*measure)(void *context, bool is_baseline);
};

/* Prints the median ratio, its range, both medians and whether the target was met. */
void frs_bench_compare(const struct frs_comparison *comparison, void *context);

/* Prints a figure that has a limit of its own. */
void frs_bench_figure(const char *what, double value, const char *unit, double at_most);

/* Seconds on the monotonic clock. */
double frs_bench_seconds(void);

/* The size of the large inputs: ten million ops, or $FRESHET_BENCH_OPS. */
int64_t frs_bench_ops(void);

/*
 * Writes a trace of at least `ops` ops by repeating a real one with jittered times. It keeps what
 * Freshet's tracer would record: no operators, and no calls of kind "other".
 */
void frs_bench_repeat(const char *real_trace, int64_t ops, const char *path);
