/* The steps of traces that others recorded on real GPUs. Their true times were read separately. */
#include <stdlib.h>

#include "tests/support/test.h"

static const struct {
    const char *name;
    int64_t count;
    double median_us;
} traces[] = {
    {"../pairs/graph_whole.before.json.gz", 7, 2427.6},
    {"../pairs/graph_whole.after.json.gz", 7, 915.8},
    {"../pairs/loader_2020.before.json.gz", 6, 210139},
    {"kineto/old_bare_array.json.gz", 6, 172927},
    {"../pairs/sync_item.before.json.gz", 4096, 42},
    {"../pairs/sync_item.after.json.gz", 4096, 21},
    {"../pairs/sync_redundant.before.sqlite", 2006, 22.6},
    {"../pairs/sync_redundant.after.sqlite", 1983, 21.5},
    {"../pairs/sync_one_of_two.before.sqlite", 2173, 21.5},
    {"../pairs/sync_one_of_two.after.sqlite", 1991, 16.4},
};

FRS_TEST_LOOP(the_steps_are_the_true_ones, FRS_COUNT(traces))
{
    char *found =
        frs_query(frs_real_trace(traces[_i].name), "SELECT count(*), max(median_ns) FROM steps");
    ck_assert_int_eq(strtol(found, &found, 10), traces[_i].count);
    ck_assert_double_eq_tol(strtod(found + 1, NULL) / 1000, traces[_i].median_us,
                            traces[_i].median_us / 50);
}

FRS_TEST(the_first_step_of_a_profile_is_not_charged_with_the_backlog)
{
    ck_assert_int_eq(
        frs_query_int(frs_real_trace("kineto/a100_graphs_nccl.json.gz"),
                      "SELECT duration_ns / 1000000 FROM steps WHERE name = 'ProfilerStep#550'"),
        216);
}

FRS_TEST(operators_are_never_steps)
{
    ck_assert_str_eq(frs_query(frs_real_trace("nsys/h100_2proc_2026.sqlite"),
                               "SELECT count(*), count(name) FROM steps"),
                     "26,0");
}

FRS_TEST(products_and_copies_are_loops_of_their_own)
{
    ck_assert_str_eq(frs_query(frs_real_trace("kineto/pg509_blocking.json.gz"),
                               "SELECT count(*) FROM steps GROUP BY loop"),
                     "1000\n100\n100");
}
