/* No rank, and no name, can hide what happens in another. */
#include <string.h>
#include <sys/stat.h>

#include "tests/gate/verdict.h"

#define PLAIN "[step a@1*100 b@1 ]"
#define SYNCS "[step a@1*100 sync@1 b@1 ]"
#define SLOW "[step a@1*900 b@1 ]"

/* A folder with a trace for each step given, which is the loop of that rank. */
static const char *write_job(const char *folder, bool has_ranks, const char *const *steps)
{
    ck_assert_int_eq(mkdir(folder, 0777), 0);
    for (int64_t rank = 0; steps[rank]; rank++) {
        struct frs_sketch *sketch =
            sketch_script(frs_test_format("%s/%d.db", folder, (int)rank), repeat(steps[rank], 8));
        sketch->first_rank = has_ranks ? rank : FRS_NULL;
        sketch->pid_offset = rank;
        frs_sketch_write(sketch);
    }
    return folder;
}

#define JOB(folder, ...) write_job(folder, true, (const char *const[]){__VA_ARGS__, NULL})
#define WORKERS(folder, ...) write_job(folder, false, (const char *const[]){__VA_ARGS__, NULL})

FRS_TEST_LOOP(a_rank_is_compared_with_its_own_counterpart, 2)
{
    const char *base = JOB("base", SYNCS, PLAIN, PLAIN, PLAIN);
    if (_i) {
        frs_assert_status(FRESHET("diff", base, "--save", "baseline"), 0);
        base = "baseline";
    }
    assert_verdict(FRESHET("diff", base, "base", "--format", "csv"), 0, "");
    struct frs_run run = FRESHET("diff", base, JOB("new", SYNCS, SYNCS, PLAIN, SYNCS));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "(16 times)\n    range   step\n    ranks   1, 3\n");
    frs_assert_status(FRESHET("diff", base, JOB("moved", PLAIN, SYNCS, PLAIN, PLAIN)), 1);
    frs_assert_refused(FRESHET("diff", base, JOB("three", SYNCS, PLAIN, PLAIN)),
                       "the new run has no work of rank 3");
    frs_assert_refused(FRESHET("diff", base, JOB("five", SYNCS, PLAIN, PLAIN, PLAIN, SYNCS)),
                       "the base has no work of rank 4");
}

FRS_TEST(processes_with_no_rank_pair_by_what_they_run)
{
    WORKERS("base", SYNCS, PLAIN, "[step x@1 ]");
    assert_verdict(
        FRESHET("diff", "base", WORKERS("same", "[step x@1 ]", PLAIN, SYNCS), "--format", "csv"), 0,
        "");
    assert_verdict(
        FRESHET("diff", "base", WORKERS("new", SYNCS, "[step x@1 ]", SYNCS), "--format", "csv"), 1,
        "new-sync:8");
}

FRS_TEST(a_baseline_of_version_1_is_for_all_ranks)
{
    frs_write_text("baseline",
                   "freshet-baseline version=1\nrange \"\"\n  enter \"step\" runs=many trips=many\n"
                   "range \"step\" instances=many runs=many\n"
                   "  kernel \"a\" stream=\"#1\" runs=many\n    after \"b\" by=stream when=-y\n"
                   "  kernel \"b\" stream=\"#1\" runs=many\n    after \"a\" by=stream\nend\n");
    assert_verdict(FRESHET("diff", "baseline", JOB("same", PLAIN, PLAIN), "--format", "csv"), 0,
                   "");
    assert_verdict(FRESHET("diff", "baseline", JOB("new", PLAIN, SYNCS), "--format", "csv"), 1,
                   "new-sync:8");
}

FRS_TEST(a_budget_holds_for_each_rank)
{
    JOB("base", PLAIN, PLAIN, PLAIN, PLAIN);
    struct frs_run run =
        FRESHET("check", JOB("new", PLAIN, PLAIN, SLOW, PLAIN), "--budget", "a=200us");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "ranks   2\n");
    frs_assert_status(FRESHET("diff", "base", "new", "--budget", "step=10%"), 1);
    frs_assert_status(FRESHET("diff", "new", "new", "--budget", "step=10%"), 0);
}
