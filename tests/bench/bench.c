#include "tests/bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/clock.h"

enum {
    MAX_ROUNDS = 99,
    DEFAULT_OPS = 10000000
};

static int compare_numbers(const void *left, const void *right)
{
    return FRS_COMPARE(*(const double *)left, *(const double *)right);
}

/* Sorts the values. */
static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, compare_numbers);
    return values[count / 2];
}

void frs_bench_compare(const struct frs_comparison *comparison, void *context)
{
    double subject[MAX_ROUNDS] = {0};
    double baseline[MAX_ROUNDS] = {0};
    double ratios[MAX_ROUNDS] = {0};
    int rounds = FRS_MAX(FRS_MIN(comparison->rounds, MAX_ROUNDS), 1);
    for (int i = 0; i < rounds; i++) {
        baseline[i] = comparison->measure(context, true);
        subject[i] = comparison->measure(context, false);
        ratios[i] = subject[i] / baseline[i];
    }
    double ratio = median(ratios, rounds);
    bool is_met =
        comparison->is_minimum ? ratio >= comparison->target : ratio <= comparison->target;
    printf("%-6s %s: %.3gx (%.3g to %.3g), target %s %gx; %.4g %s against %.4g for %s\n",
           is_met ? "met" : "MISSED", comparison->what, ratio, ratios[0], ratios[rounds - 1],
           comparison->is_minimum ? "at least" : "at most", comparison->target,
           median(subject, rounds), comparison->unit, median(baseline, rounds),
           comparison->baseline);
    fflush(stdout);
}

void frs_bench_figure(const char *what, double value, const char *unit, double at_most)
{
    printf("%-6s %s: %.4g %s, target at most %g\n", value <= at_most ? "met" : "MISSED", what,
           value, unit, at_most);
    fflush(stdout);
}

double frs_bench_seconds(void)
{
    return (double)frs_now_ns() / FRS_NS_PER_S;
}

double frs_bench_cpu_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int64_t frs_bench_ops(void)
{
    const char *text = getenv("FRESHET_BENCH_OPS");
    return text ? strtoll(text, NULL, 10) : DEFAULT_OPS;
}
