/* What trying every fix costs, against one plain replay on the simulator. */
#include "tests/bench/bench.h"

static double time_command(void *path, bool is_baseline)
{
    double start = frs_bench_seconds();
    frs_assert_status(
        is_baseline ? FRESHET("replay", path, "--device=sim") : FRESHET("advise", path), 0);
    return frs_bench_seconds() - start;
}

static const char *const traces[] = {"kineto/a100_nccl.json.gz", "kineto/old2021_13streams.json.gz",
                                     "kineto/pg509_blocking.json.gz",
                                     "../pairs/sync_redundant.before.sqlite"};

FRS_TEST_LOOP(advise, FRS_COUNT(traces))
{
    for (int64_t ops = frs_bench_ops() / 100; ops <= frs_bench_ops() / 10; ops *= 10) {
        const char *path = frs_test_format("%ld.db", (long)ops);
        frs_bench_repeat(traces[_i], ops, path);
        struct frs_comparison cost = {frs_test_format("%s at %ld ops", traces[_i], (long)ops),
                                      "a plain replay",
                                      "s",
                                      10,
                                      .rounds = 3,
                                      .measure = time_command};
        frs_bench_compare(&cost, (void *)path);
    }
}
