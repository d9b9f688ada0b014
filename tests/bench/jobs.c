/* What a job of many ranks costs to analyse, one process at a time. */
#include <string.h>
#include <unistd.h>

#include "tests/bench/bench.h"

enum {
    RANKS = 16,
    LARGE_RANKS = 64,
    ROUNDS = 5,
};

static const char source[] = "kineto/a100_nccl.json.gz";

static struct frs_run run_on(const char *command, const char *trace, const char *jobs)
{
    struct frs_run run = FRESHET(command, trace, jobs, strcmp(command, "diff") ? NULL : trace);
    ck_assert_msg(run.status <= 1, "%s: %s", command, run.err);
    return run;
}

static double measure_memory(void *command, bool is_baseline)
{
    return (double)run_on(command, is_baseline ? "rank.db" : "job.db", "-j2").peak_kib * 1024 / 1e6;
}

/* Runs a second, so that the ratio says how many times as fast. */
static double measure_speed(void *command, bool is_baseline)
{
    double start = frs_bench_seconds();
    run_on(command, "job.db", is_baseline ? "-j1" : "-j2");
    return 1 / (frs_bench_seconds() - start);
}

/* The cheapest scan that tells anything: it reads two columns of each table. */
static double measure_report(void *unused, bool is_baseline)
{
    static const char scan[] = "SELECT sum(end_ns - start_ns) FROM ops;"
                               "SELECT sum(end_ns - start_ns) FROM calls;"
                               "SELECT sum(end_ns - start_ns) FROM ranges";
    (void)unused;
    double start = frs_bench_cpu_seconds();
    if (is_baseline)
        frs_assert_status(FRESHET("query", "job.db", scan), 0);
    else
        run_on("report", "job.db", "-j2");
    return frs_bench_cpu_seconds() - start;
}

FRS_TEST(sixteen_ranks)
{
    static char *const commands[] = {"report", "check", "diff", "advise"};
    frs_bench_repeat_ranks(source, frs_bench_ops() / 100, RANKS, FRS_BENCH_ALL, "job.db");
    frs_bench_repeat_ranks(source, frs_bench_ops() / 100, 1, FRS_BENCH_ALL, "rank.db");
    for (size_t i = 0; i < FRS_COUNT(commands); i++) {
        frs_bench_compare(&(struct frs_comparison){frs_test_format("%s, memory", commands[i]),
                                                   "one rank", "MB", 3, .rounds = 1,
                                                   .measure = measure_memory},
                          commands[i]);
        frs_bench_compare(&(struct frs_comparison){frs_test_format("%s, two jobs", commands[i]),
                                                   "one job", "runs/s", 1.6, true, ROUNDS,
                                                   measure_speed},
                          commands[i]);
    }
}

FRS_TEST(report_against_a_scan)
{
    static const char *const names[] = {
        [FRS_BENCH_BARE] = "report with no operators", [FRS_BENCH_ALL] = "report"};
    for (enum frs_bench_rows rows = 0; rows < FRS_COUNT(names); rows++) {
        unlink("job.db");
        frs_bench_repeat_ranks(source, frs_bench_ops() / 100, RANKS, rows, "job.db");
        frs_bench_compare(&(struct frs_comparison){names[rows], "a scan of ops, calls and ranges",
                                                   "CPU s", 4, .rounds = ROUNDS,
                                                   .measure = measure_report},
                          NULL);
    }
}

/* The cap is on address space, which is stricter than one on resident memory. */
FRS_TEST(a_large_job_under_a_cap)
{
    static const char *const commands[] = {"report", "check"};
    frs_bench_repeat_ranks(source, frs_bench_ops() * 10 / LARGE_RANKS, LARGE_RANKS, FRS_BENCH_BARE,
                           "job.db");
    for (size_t i = 0; i < FRS_COUNT(commands); i++) {
        double start = frs_bench_seconds();
        struct frs_run run =
            RUN("prlimit", "--as=2000000000", frs_built("freshet"), commands[i], "job.db", "-j2");
        ck_assert_msg(run.status <= 1, "%s: %s", commands[i], run.err);
        frs_bench_figure(
            frs_test_format("%s in %.0f s, memory", commands[i], frs_bench_seconds() - start),
            (double)run.peak_kib * 1024 / 1e6, "MB", 2000);
    }
}
