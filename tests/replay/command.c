/* `freshet replay` on the simulator, whose figures are exact: options, results and checks. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/replay/fixture.h"
#include "tests/sketch/script.h"

#define SIM(...) REPLAY("--device", "sim", __VA_ARGS__)

/* To the nearest millisecond, which hides the launch latencies. */
static int64_t field_ms(struct frs_run run, const char *name)
{
    return (replay_field(run, name) + FRS_NS_PER_MS / 2) / FRS_NS_PER_MS;
}

FRS_TEST(every_format_gives_span_overlap_and_broken_edges)
{
    frs_sketch_write(producer_and_consumer());
    struct frs_run run = SIM(TRACE);
    assert_order_kept(run);
    ck_assert_int_eq(replay_field(run, "recorded_span_ns"), 120002000);
    ck_assert_int_eq(replay_field(run, "recorded_overlap_ns"), 40000000);
    ck_assert_int_eq(field_ms(run, "replayed_span_ns"), 120);
    ck_assert_int_eq(field_ms(run, "replayed_overlap_ns"), 40);
    frs_assert_contains(run.out, "\"launch_ns\": ");

    run = FRESHET("replay", TRACE, "--device", "sim", "--format", "csv");
    frs_assert_contains(run.out, ",broken_edges,recorded_span_ns,replayed_span_ns,");
    frs_assert_contains(run.out, "\nsim,the simulator,thin,1,3,0,2,0,120002000,");
    run = FRESHET("replay", TRACE, "--device", "sim");
    frs_assert_contains(run.out, "Replayed 3 ops on sim");
    frs_assert_contains(run.out, "broken edges: 0 of 2");
}

FRS_TEST(what_ifs_change_the_span_as_the_schedule_says)
{
    static const struct {
        const char *option;
        int64_t span_ms, overlap_ms;
    } cases[] = {
        {"--scale=*=3", 360, 120}, {"--scale=produce=0.1", 60, 10}, {"--scale=side=2", 120, 80},
        {"--one-stream", 160, 0},  {"--priority=1=-2", 120, 40},    {"--until=25us", 100, 40},
        {"--from=15us", 120, 0},   {"--process=1", 120, 40},
    };
    frs_sketch_write(producer_and_consumer());
    for (size_t i = 0; i < FRS_COUNT(cases); i++) {
        struct frs_run run = SIM(TRACE, cases[i].option);
        ck_assert_msg(field_ms(run, "replayed_span_ns") == cases[i].span_ms &&
                          field_ms(run, "replayed_overlap_ns") == cases[i].overlap_ms,
                      "%s: %.2000s", cases[i].option, run.out);
    }
    ck_assert_int_eq(field_ms(SIM(TRACE, "--scale=*=2", "--scale=consume=3"), "replayed_span_ns"),
                     320);
    frs_assert_refused(SIM(TRACE, "--scale=absent=2"), "'absent=2' matches no op");
}

FRS_TEST(host_time_and_syncs_can_be_taken_out)
{
    struct frs_sketch *sketch = frs_sketch_begin(TRACE);
    frs_sketch_kernel(sketch, 1, 0, 10, 30010);
    frs_sketch_call(sketch, FRS_ACTION_STREAM_SYNC, 1, 10, 30012);
    frs_sketch_kernel(sketch, 2, 40000, 40010, 70010);
    frs_sketch_range(sketch, "second step", 1, 35000, 45000);
    frs_sketch_write(sketch);
    ck_assert_int_eq(field_ms(SIM(TRACE, "--scale-host", "3"), "replayed_span_ns"), 90);
    ck_assert_int_eq(field_ms(SIM(TRACE, "--remove-sync", "stream_sync"), "replayed_span_ns"), 40);
    ck_assert_int_eq(field_ms(SIM(TRACE, "--range", "second*"), "replayed_span_ns"), 30);
}

FRS_TEST(a_part_says_how_much_work_ran_around_it)
{
    static const char warning[] = "ops around the part run too";
    write_script(TRACE, "before@1 [step a@1 ] other@1 other@1 [step a@1 ] after@1");
    frs_assert_contains(SIM(TRACE, "--range", "step").out, frs_test_format("3 %s", warning));
    write_script("whole.db", "before@1 sleep*50 [step a@1 a@1 ] after@1");
    struct frs_run run = SIM("whole.db", "--range", "step");
    ck_assert_int_eq(replay_field(run, "ops"), 2);
    ck_assert_ptr_null(strstr(run.out, warning));
}

FRS_TEST(a_kept_simulation_has_the_simulated_times_and_its_sources)
{
    frs_sketch_write(producer_and_consumer());
    struct frs_run run = SIM(TRACE, "--scale", "produce=2", "-o", "out.db");
    ck_assert_int_eq(frs_query_int("out.db", "SELECT max(end_ns) - min(start_ns) FROM ops"),
                     replay_field(run, "replayed_span_ns"));
    ck_assert_str_eq(
        frs_query("out.db", "SELECT source_id, name, end_ns - start_ns FROM ops ORDER BY 1"),
        "1,produce,200000000\n2,side,40000000\n3,consume,20000000");
    ck_assert_str_eq(frs_query("out.db", "SELECT type FROM devices"), "sim");
    frs_assert_refused(SIM(TRACE, "-o", "out.db"), "exists");
    frs_assert_status(SIM(TRACE, "-f", "-o", "out.db"), 0);
    assert_order_kept(SIM("out.db"));
}

FRS_TEST(check_fails_past_the_tolerance_and_names_the_first_op_that_diverged)
{
    frs_sketch_write(producer_and_consumer());
    struct frs_run run = SIM(TRACE, "--check");
    frs_assert_status(run, 0);
    ck_assert_int_eq(replay_field(run, "first_diverged_op"), FRS_NULL);
    frs_assert_contains(run.out, "cannot see a kernel that got slower");

    run = SIM(TRACE, "--check", "--scale", "consume=1.5");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "{\"rule\": \"span\"");
    frs_assert_contains(run.out, "op 3 (consume), which ends 10");
    frs_assert_status(SIM(TRACE, "--check", "--scale", "consume=1.5", "--tolerance", "9%"), 0);
    frs_assert_status(SIM(TRACE, "--scale", "consume=1.5"), 0);

    run = SIM(TRACE, "--check", "--scale", "side=0.9");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "{\"rule\": \"overlap\"");
    ck_assert_ptr_null(strstr(run.out, "{\"rule\": \"span\""));
    ck_assert_int_eq(replay_field(run, "first_diverged_op"), 2);
}

FRS_TEST(a_baseline_takes_the_recordings_place_and_adds_the_latencies)
{
    frs_sketch_write(producer_and_consumer());
    frs_assert_status(SIM(TRACE, "--scale", "*=2", "-o", "base.db"), 0);
    struct frs_run run = SIM(TRACE, "--scale", "*=2", "--baseline", "base.db", "--check");
    frs_assert_status(run, 0);
    ck_assert_int_eq(field_ms(run, "baseline_span_ns"), 240);
    frs_assert_status(SIM(TRACE, "--baseline", "base.db", "--check"), 1);

    run = SIM(TRACE, "--scale", "*=2", "--scale-host", "3", "--baseline", "base.db", "--check");
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "{\"rule\": \"launch_call\"");
    frs_assert_contains(run.out, "{\"rule\": \"sync_latency\"");

    frs_assert_refused(SIM(TRACE, "--baseline", TRACE), "is not a replay");
    frs_assert_refused(SIM(TRACE, "--baseline", "base.db", "--until", "25us"), "another part");
}

FRS_TEST(check_cannot_tell_on_a_lossy_trace_unless_it_has_a_finding)
{
    struct frs_sketch *sketch = producer_and_consumer();
    frs_writer_note(sketch->writer, 1, FRS_NOTE_DROPPED, 7, "a ring was full");
    frs_sketch_write(sketch);
    struct frs_run run = SIM(TRACE, "--check");
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "cannot tell");
    frs_assert_status(SIM(TRACE, "--check", "--one-stream"), 1);
}

FRS_TEST(the_result_says_what_limits_it)
{
    struct frs_sketch *sketch = frs_sketch_begin(TRACE);
    frs_sketch_named(sketch, "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 1, 0, 10, 110);
    frs_sketch_call(sketch, FRS_ACTION_SEMAPHORE_WAIT, 1, 200, 202);
    frs_sketch_call(sketch, FRS_ACTION_SEMAPHORE_WAIT, 1, 300, 302);
    frs_sketch_kernel(sketch, 1, 50000, 50010, 50110);
    frs_sketch_write(sketch);
    struct frs_run run = SIM(TRACE);
    frs_assert_contains(run.err, "cannot be replayed as recorded: 2 x frs_semaphore_wait");
    frs_assert_contains(run.err, "host-bound");
    frs_assert_contains(run.out, "were held fixed");
}

FRS_TEST(bad_input_is_refused_and_leaves_no_output)
{
    static const char *const cases[][2] = {
        {"--scale=produce", "GLOB=FACTOR"}, {"--scale=*=-1", "GLOB=FACTOR"},
        {"--scale=*=nan", "GLOB=FACTOR"},   {"--scale==2", "GLOB=FACTOR"},
        {"--priority=1", "STREAM=N"},       {"--priority=9=0", "stream"},
        {"--device=tpu", "--device"},       {"--device=cuda:99", "cuda:99"},
        {"--repeat=0", "--repeat"},         {"--tolerance=much", "--tolerance"},
        {"--range=absent", "absent"},       {"--from=1s", "nothing to replay"},
        {"--process=5", "no process"},      {"--baseline=absent.db", "absent.db"},
        {"--proxy=fat", "--proxy"},
    };
    frs_sketch_write(producer_and_consumer());
    for (size_t i = 0; i < FRS_COUNT(cases); i++)
        frs_assert_refused(SIM(TRACE, "-o", "out.db", cases[i][0]), cases[i][1]);
    frs_assert_refused(SIM("absent.db", "-o", "out.db"), "absent.db");
    frs_write_text("foreign.db", "not a trace");
    frs_assert_refused(SIM("foreign.db", "-o", "out.db"), "foreign.db");
    frs_assert_ok(truncate(TRACE, 5000));
    frs_assert_refused(SIM(TRACE, "-o", "out.db"), TRACE);
    ck_assert_str_eq(RUN("find", ".", "-name", "out.db*").out, "");
}

static const char *const real_traces[] = {"a100_nccl", "a100_alexnet_sync", "a100_sync_3streams",
                                          "pg509_blocking"};

FRS_TEST_LOOP(real_traces_replay_within_5_percent, FRS_COUNT(real_traces))
{
    struct frs_run run = SIM(frs_real_trace(frs_test_format("kineto/%s.json.gz", real_traces[_i])));
    assert_order_kept(run);
    int64_t recorded_ns = replay_field(run, "recorded_span_ns");
    ck_assert_int_le(llabs(replay_field(run, "replayed_span_ns") - recorded_ns), recorded_ns / 20);
}

/* Copying the recorded times would give 273 ms, and scaling the whole span 817 ms. */
FRS_TEST(a_real_trace_with_slower_ops_spans_what_a_closed_loop_gives)
{
    struct frs_run run = SIM(frs_real_trace("kineto/pg509_blocking.json.gz"), "--scale", "*=3");
    ck_assert_int_ge(field_ms(run, "replayed_span_ns"), 640);
    ck_assert_int_le(field_ms(run, "replayed_span_ns"), 670);
}
