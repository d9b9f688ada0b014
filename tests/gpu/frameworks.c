/* Freshet on real programs and real traces. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/gpu/probe.h"
#include "tests/replay/fixture.h"

#define RECORDED(...) START(frs_built("freshet"), "record", "-o", "t.db", "--", __VA_ARGS__)

static void assert_whole(const char *name)
{
    frs_keep_trace("t.db", name);
    char *notes =
        frs_test_format("%s", frs_query("t.db", "SELECT kind, count, message FROM notes"));
    for (const char *note; (note = strsep(&notes, "\n")) && *note;)
        measured("%s: note: %s", name, note);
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
    ck_assert_int_eq(
        frs_query_int("t.db", "SELECT count(DISTINCT to_op) FROM deps WHERE reason = 'event'"), 50);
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

/* Each launches 100 kernels before its own profiler runs, 100 during and 100 after. */
static const char *const self_profiling[] = {"torch_profiler", "jax_profiler"};

FRS_TEST_LOOP(unharmed_by_freshet_a_program_runs_its_own_profiler, FRS_COUNT(self_profiling))
{
    frs_use_gpu();
    finish_workload(RECORDED(WORKLOAD(self_profiling[_i])));
    assert_whole(self_profiling[_i]);
    ck_assert_int_ge(frs_query_int("t.db", "SELECT count(*) FROM ops WHERE kind = 'kernel'"), 300);
}

FRS_TEST(unharmed_by_freshet_cublas_cudnn_and_nccl_run_with_call_sites_on)
{
    frs_use_gpu();
    finish_workload(START(frs_built("freshet"), "record", "--stacks=full", "-o", "t.db", "--",
                          WORKLOAD("torch_libraries")));
    assert_whole("torch_libraries");
    ck_assert_int_gt(frs_query_int("t.db", "SELECT count(*) FROM ops WHERE kind = 'kernel' AND "
                                           "name GLOB '*nccl*SendRecv*'"),
                     0);
    ck_assert_int_gt(
        frs_query_int("t.db", "SELECT count(*) FROM stacks WHERE function = 'run_torch_libraries'"),
        0);
}

/* Each is a program, and the package that it needs besides torch. */
static const char *const compared[][2] = {{"perceptron", "torch"},
                                          {"resnet", "torchvision"},
                                          {"gpt2", "transformers"},
                                          {"compiled", "triton"},
                                          {"captured", "torch"}};

FRS_TEST_LOOP(emulated_step_has_the_structure_of_the_real_one, FRS_COUNT(compared))
{
    frs_use_gpu();
    const char *name = compared[_i][0];
    if (RUN("python3", "-c", frs_test_format("import torch, %s", compared[_i][1])).status)
        frs_test_skip(frs_test_format("needs %s", compared[_i][1]));
    const char *program = frs_built(frs_test_format("tests/gpu/%s.py", name));
    /* Kernels that were tuned on the emulator must not reach the real run. */
    struct frs_job emulated =
        START("TORCHINDUCTOR_CACHE_DIR=inductor", frs_built("freshet"), "record", "--no-gpu", "-o",
              "emulated.db", "--", "python3", program);
    frs_assert_status(frs_finish(RECORDED("python3", program)), 0);
    frs_assert_status(frs_finish(emulated), 0);
    assert_whole(name);
    frs_keep_trace("emulated.db", frs_test_format("%s_emulated", name));
    const char *structure = frs_read_file(frs_built("tests/gpu/structure.sql"), NULL);
    frs_write_text("real", frs_query("t.db", structure));
    frs_write_text("emulated", frs_query("emulated.db", structure));
    frs_assert_contains(frs_read_file("real", NULL), "kernel");
    struct frs_run difference = RUN("diff", "real", "emulated");
    ck_assert_msg(difference.status == 0, "%.2000s", difference.out);
}

FRS_TEST(races_are_found_in_the_wrong_idioms_alone)
{
    frs_use_gpu();
    if (RUN("python3", "-c", "import torch, triton; assert torch.cuda.device_count() > 1").status)
        frs_test_skip("needs torch, triton and two GPUs");
    struct frs_run program = FRESHET("record", "--accesses", "-o", "t.db", "--", "python3",
                                     frs_built("tests/gpu/idioms.py"));
    frs_assert_status(program, 0);
    frs_keep_trace("t.db", "idioms");
    const char *races = FRESHET("check", "t.db", "--rule=race", "--format=csv").out;
    char name[128];
    for (const char *line = program.out; (line = strstr(line, "[\"")); line++) {
        ck_assert_int_eq(sscanf(line, "[\"%127[^\"]", name), 1);
        ck_assert_msg(!strstr(races, name) == !strstr(name, " wrong"), "%s", name);
    }
}

#define REPLAYED(trace, ...) REPLAY(trace, "--device", "cuda:0", "-o", "replay.db", __VA_ARGS__)

/* Only a GPU's span says anything. */
static void assert_faithful(const char *name, struct frs_run replay)
{
    frs_assert_status(replay, 0);
    frs_keep_trace("replay.db", frs_test_format("%s_replay", name));
    int64_t recorded_ns = replay_field(replay, "recorded_span_ns");
    double off = (double)replay_field(replay, "replayed_span_ns") / recorded_ns - 1;
    int64_t broken = replay_field(replay, "broken_edges");
    int64_t checked = replay_field(replay, "checked_edges");
    measured("%s: span of %" PRId64 " us off by %+.2f%%, %" PRId64 " of %" PRId64 " edges broken",
             name, recorded_ns / FRS_NS_PER_US, 100 * off, broken, checked);
    assert_order_kept(replay);
    ck_assert(!frs_driver_is_real() || fabs(off) <= 0.02);
}

FRS_TEST(replay_of_a_pytorch_program_keeps_its_span_and_edges)
{
    frs_use_gpu();
    finish_workload(RECORDED(WORKLOAD("torch_streams")));
    assert_faithful("torch_streams", REPLAYED("t.db", "--range", "measured", "--repeat", "3"));
}

static const char *const imported[] = {"a100_sync_3streams", "a100_nccl", "a100_graphs_nccl",
                                       "b200_eager", "pg509_nonblocking"};

FRS_TEST_LOOP(replay_of_an_imported_trace_keeps_its_span_and_edges, FRS_COUNT(imported))
{
    /* The emulator takes seconds over all but the first. */
    if (_i >= sized(FRS_COUNT(imported), 1))
        frs_test_skip("needs a GPU, or FRESHET_TEST_FULL=1");
    frs_use_driver();
    const char *trace = frs_real_trace(frs_test_format("kineto/%s.json.gz", imported[_i]));
    /* They are from other cards, and uploads 20% faster move a span by up to 3%. */
    assert_faithful(imported[_i], REPLAYED(trace, "--copies", "timed"));
}

static glob_t benchmarks;

static int find_benchmarks(void)
{
    /* The pattern passes over Meson's object folders, whose names end in ".p". */
    glob(frs_built("tests/bench/bench-gpu*[!.]?"), GLOB_NOCHECK, NULL, &benchmarks);
    return benchmarks.gl_pathc;
}

FRS_TEST_LOOP(benchmark_runs_and_its_figures_are_kept, find_benchmarks())
{
    if (frs_test_is_full())
        frs_use_driver();
    else
        frs_use_gpu();
    const char *program = benchmarks.gl_pathv[_i];
    char *lines = finish_workload(START(program)).out;
    for (const char *line; (line = strsep(&lines, "\n")) && lines;)
        measured("%s: %s", basename(program), line);
}
