/*
 * Benchmarks are written with FRS_TEST(), for its scratch folder and helpers. They print ratios to
 * a baseline measured in the same run, and never fail for missing a target.
 */
#pragma once

#include <stdio.h>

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

/*
 * A program that stays up and measures on request (subject.h), so that one which is traced and one
 * which is not can take turns.
 */
struct frs_subject {
    struct frs_job job;
    FILE *questions;
    int answers_fd;
};

/* Runs the words, with two more that name its pipes. */
#define SUBJECT(...) frs_subject_start((const char *const[]){__VA_ARGS__, NULL})
#define UNDER_FRESHET(trace) frs_built("freshet"), "record", "-f", "-o", trace, "--"
struct frs_subject frs_subject_start(const char *const *words);
/* If the program has ended with status 77 instead of answering, the benchmark is skipped. */
double frs_subject_ask(const struct frs_subject *subject, const char *question);
void frs_subject_stop(struct frs_subject *subject);

/* A measure for a comparison whose context is this: a question each to one or two subjects. */
struct frs_questions {
    const struct frs_subject *subject;
    const char *question;
    const struct frs_subject *baseline;
    const char *baseline_question;
};
double frs_bench_ask(void *questions, bool is_baseline);

/* Seconds on the monotonic clock. */
double frs_bench_seconds(void);

/* CPU seconds of the programs that this one has run and waited for. */
double frs_bench_cpu_seconds(void);

/* The size of the large inputs: ten million ops, or $FRESHET_BENCH_OPS. */
int64_t frs_bench_ops(void);

enum frs_bench_rows {
    FRS_BENCH_BARE, /* no operators, and no calls of kind "other" */
    FRS_BENCH_ALL,
};

/* Writes a bare trace of at least `ops` ops by repeating a real one with jittered times. */
void frs_bench_repeat(const char *real_trace, int64_t ops, const char *path);
/* The same for a job whose ranks each have that many ops, and their own jitter. */
void frs_bench_repeat_ranks(const char *real_trace, int64_t ops, int64_t ranks,
                            enum frs_bench_rows rows, const char *path);

/* The rows of calls, ops and ranges. */
int64_t frs_bench_rows(const char *trace);

/* Writes the plain export of a trace, without views or indexes. */
void frs_bench_export(const char *trace, const char *path);

/*
 * Records a trace again, through the preload's code and the collector, and checks that nothing was
 * lost. `pace` is feeder.c's. Returns the CPU seconds of the collector's whole process.
 */
double frs_bench_feed(const char *trace, const char *pace, const char *path);

/* A tracer that had stopped would look cheap. */
void frs_bench_assert_timed(const char *trace);
