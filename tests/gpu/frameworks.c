/* Freshet on real programs and real traces. */
#include <math.h>
#include <string.h>

#include "tests/gpu/probe.h"

#define RECORDED(...) START(frs_built("freshet"), "record", "-o", "t.db", "--", __VA_ARGS__)

static void assert_whole(const char *name)
{
    frs_keep_trace("t.db", name);
    ck_assert_str_eq(
        frs_query(
            "t.db",
            "SELECT value FROM meta WHERE key IN ('complete', 'dropped_records') ORDER BY key"),
        "1\n0");
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ops WHERE kind <> 'host_fn' AND "
                                           "(call_id IS NULL OR start_ns IS NULL)"),
                     0);
}

/* The ops that were enqueued between the wall-clock bounds that the program printed. */
static int64_t count_measured(const char *output)
{
    return frs_query_int(
        "t.db", frs_test_format("SELECT count(*) FROM ops JOIN calls ON calls.id = ops.call_id "
                                "WHERE ops.kind IN ('kernel', 'memcpy', 'memset')"
                                " AND calls.start_ns + (SELECT value FROM meta WHERE key = "
                                "'origin_unix_ns') BETWEEN %" PRId64 " AND %" PRId64,
                                figure(output, "start"), figure(output, "end")));
}

static void assert_same_count(const char *name, int64_t traced, const char *reference)
{
    measured("%s: %" PRId64 " ops traced, %" PRId64 " expected", name, traced,
             figure(reference, "ops"));
    assert_whole(name);
    ck_assert_int_gt(traced, 0);
    ck_assert_int_eq(traced, figure(reference, "ops"));
}

static void assert_own_count(const char *name)
{
    const char *output = finish_workload(RECORDED(WORKLOAD(name))).out;
    assert_same_count(name, count_measured(output), output);
    ck_assert_msg(!strstr(output, "bundled-libraries"),
                  "Python was given the bundle's libraries:\n%s", output);
}

FRS_TEST(counts_of_a_ctypes_program_equal_its_own)
{
    frs_use_driver();
    assert_own_count("driver");
}

static const char *const self_counting[] = {"triton", "cupy", "jax"};

FRS_TEST_LOOP(counts_of_a_framework_equal_its_own, FRS_COUNT(self_counting))
{
    frs_use_gpu();
    assert_own_count(self_counting[_i]);
}

FRS_TEST(counts_of_a_static_cudart_program_equal_its_own)
{
    frs_use_gpu();
    const char *output = finish_workload(RECORDED(cudart_program())).out;
    assert_same_count("static_cudart", frs_query_int("t.db", "SELECT count(*) FROM ops"), output);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM deps WHERE reason = 'event'"), 50);
}

static const char *const profiled[] = {"torch_streams", "torch_graphs", "torch_compile",
                                       "torch_loader"};

FRS_TEST_LOOP(pytorch_counts_equal_its_profilers, FRS_COUNT(profiled))
{
    frs_use_gpu();
    struct frs_job reference = START(WORKLOAD(profiled[_i], "--profile"));
    const char *output = finish_workload(RECORDED(WORKLOAD(profiled[_i]))).out;
    assert_same_count(profiled[_i], count_measured(output), finish_workload(reference).out);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ranges WHERE name = 'measured'"),
                     1);
}

FRS_TEST(benchmark_of_the_runtimes_launch_cost_runs)
{
    frs_use_gpu();
    char *lines = finish_workload(START(frs_built("tests/runtime/launch-cost"))).out;
    for (const char *line; (line = strsep(&lines, "\n")) && lines;)
        measured("%s", line);
}
