#include <json.h>
#include <string.h>

#include "tests/analysis/scene.h"
#include "tests/support/test.h"

static void write_host_bound_scene(const char *range)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "a", 3, 0, 5, 105);
    frs_sketch_range(s, range, 1, 10, 900);
    frs_sketch_named(s, "b", 3, 900, 905, 1005);
    frs_sketch_write(s);
}

FRS_TEST(the_conclusion_comes_first)
{
    write_host_bound_scene("load");
    struct frs_run run = FRESHET("report", "t.db");
    frs_assert_status(run, 0);
    ck_assert_str_eq(strtok(run.out, "\n"),
                     "The device was idle for 80% of 1.00 ms. For 99% of that, "
                     "the host was late to launch, most of all in load.");
}

FRS_TEST(the_report_ends_by_naming_advise)
{
    write_host_bound_scene("load");
    char *out = FRESHET("report", "t.db").out;
    out[strlen(out) - 1] = '\0';
    frs_assert_contains(strrchr(out, '\n'), "freshet advise");
    ck_assert_ptr_null(strstr(FRESHET("report", "t.db", "--section=idle").out, "advise"));
}

FRS_TEST(a_busy_device_is_said_to_be_busy)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "gemm", 3, 0, 5, 1005);
    frs_sketch_write(s);
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "busy for 100% of 1.00 ms, longest with gemm");
}

FRS_TEST(every_format_carries_any_name)
{
    write_host_bound_scene(HOSTILE_NAME);
    ck_assert_ptr_null(strchr(FRESHET("report", "t.db").out, '\x1b'));
    frs_assert_contains(FRESHET("report", "t.db", "--format=csv").out,
                        "\nidle,1,most_in,\"'=a\"\"b");
    frs_assert_contains(FRESHET("report", "t.db", "--format=csv", "--section=kernels").out,
                        "name,ops,busy_ns,");

    struct json_object *report = json_tokener_parse(FRESHET("report", "t.db", "--format=json").out);
    struct json_object *value = NULL;
    ck_assert_int_eq(json_pointer_get(report, "/devices/0/idle_ns", &value), 0);
    ck_assert_int_eq(json_object_get_int64(value), 800000);
    ck_assert_int_eq(json_pointer_get(report, "/conclusion/0", &value), 0);
    json_object_put(report);
}

FRS_TEST(an_empty_trace_and_an_unknown_section_are_errors)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_write(s);
    frs_assert_refused(FRESHET("report", "t.db"), "no ops");
    frs_assert_refused(FRESHET("report", "t.db", "--section", "nope"), "no section 'nope'");
}

/* Set-up until 5 ms, a first step that allocates, and nine of 100 us, of which 40 go to loading. */
static void write_training(void)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, "init", 3, 0, 5, 4000);
    for (int64_t i = 0; i < 10; i++) {
        int64_t at_us = 5000 + 100 * i;
        frs_sketch_range(s, "step", 1, at_us, at_us + 100);
        frs_sketch_range(s, "load", 1, at_us, at_us + 40);
        frs_sketch_range(s, "decode", 1, at_us + 1, at_us + 30);
        frs_sketch_range(s, "forward", 1, at_us + 40, at_us + 45);
        if (i == 0)
            frs_sketch_call(s, FRS_ACTION_ALLOC, FRS_NULL, at_us + 2, at_us + 3);
        frs_sketch_named(s, "gemm", 3, at_us + 40, at_us + 50, at_us + 100);
    }
    frs_sketch_write(s);
}

static const char *section(const char *name, const char *option)
{
    struct frs_run run = FRESHET("report", "t.db", "--format=csv", "--section", name, option);
    frs_assert_status(run, 0);
    return strchr(run.out, '\n') + 1;
}

FRS_TEST(the_report_is_about_the_steady_steps)
{
    write_training();
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "The device was idle for 50% of 900.0 us (9 steady steps, median 100.0 "
                        "us). For 80% of that, the host "
                        "was late to launch, most of all in load.\n"
                        "Left out: 5.00 ms of set-up, 100.0 us of warm-up.");
    ck_assert_str_eq(section("kernels", NULL), "gemm,9,450000,50.0,50000\n");
    ck_assert_str_eq(section("steps", NULL), "step,9,1,100000,100000,1,50000\n");
    frs_assert_contains(section("kernels", "--whole"), "init,1,3995000,");
    ck_assert_int_eq(frs_query_int("t.db", "SELECT ops FROM device_time"), 11);
}

FRS_TEST(the_median_step_has_its_own_busy_time_and_earlier_work_is_named)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_op(s, NULL, 3, 0, 3000);
    for (int64_t i = 0, at_us = 3000; i < 6; i++) {
        int64_t busy_us = i == 3 ? 5000 : 90;
        frs_sketch_range(s, "step", 1, 10 * i + 1, 10 * i + 9);
        frs_sketch_named(s, "gemm", 3, 10 * i + 2, at_us + 10, at_us + 10 + busy_us);
        at_us += 10 + busy_us;
    }
    frs_sketch_write(s);
    ck_assert_str_eq(section("steps", NULL), "step,6,0,100000,5010000,1,90000\n");
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "Left out: 3.00 ms of work from before the first step.");
}

FRS_TEST(a_part_is_chosen_by_range_or_by_time)
{
    write_training();
    frs_assert_contains(FRESHET("report", "t.db", "--range=forw*").out,
                        "idle for 17% of 540.0 us in forw* (in steady steps)");
    frs_assert_contains(FRESHET("report", "t.db", "--from=3ms", "--until=5ms").out,
                        "idle for 50% of 2.00 ms.");
    ck_assert_str_eq(section("kernels", "--until=1005us"), "init,1,1000000,100.0,1000000\n");
    frs_assert_refused(FRESHET("report", "t.db", "--range=absent"), "no range is named absent");
    frs_assert_refused(FRESHET("report", "t.db", "--from=1s"),
                       "that part of t.db has no timed ops");
    frs_assert_refused(FRESHET("report", "t.db", "--rank=3"), "has no rank 3");
    frs_assert_refused(FRESHET("report", "t.db", "--process=3"), "no process with the id 3");
}

/* Rank 1 computes for 900 us first, so rank 0 waits that long in a collective of 50 us. */
static void write_two_ranks(void)
{
    struct frs_sketch *s = frs_sketch_begin("t.db");
    frs_sketch_stream(s, 2)->process_id = frs_sketch_stream(s, 2)->device_id = 2;
    frs_sketch_named(s, "ncclDevKernel_AllReduce", 1, 0, 10, 960);
    frs_sketch_named(s, "slow", 2, 1, 10, 910);
    frs_sketch_named(s, "ncclDevKernel_AllReduce", 2, 3, 910, 960);
    frs_sketch_named(s, "last", 1, 4, 960, 1010);
    frs_sketch_write(s);
}

FRS_TEST(waiting_for_a_peer_is_not_communication)
{
    write_two_ranks();
    frs_assert_contains(FRESHET("report", "t.db", "--rank=0").out,
                        "Collectives waited 900.0 us for their peers.\n50.0 us of 50.0 us of "
                        "communication was exposed");
    ck_assert_str_eq(
        frs_query("t.db", "SELECT name, process_id, end_ns - start_ns FROM critical_path"),
        "slow,2,900000\nncclDevKernel_AllReduce,1,50000\nlast,1,50000");
}

FRS_TEST(devices_are_idle_within_the_span_that_is_printed)
{
    write_two_ranks();
    frs_assert_contains(FRESHET("report", "t.db").out,
                        "The 2 devices were busy for 98% of 1.00 ms");
    frs_assert_contains(section("idle", NULL), "finished,50000,100.0");
}

FRS_TEST_LOOP(each_command_takes_a_rank, 2)
{
    write_two_ranks();
    const char *option = _i ? "--rank=1" : "--process=2";
    frs_assert_contains(section("devices", option), "rank 1 cuda:0,2,950000,0,");
    ck_assert_ptr_null(strstr(FRESHET("timeline", "t.db", option).out, "rank 0"));
    frs_assert_contains(FRESHET("timeline", "t.db", option).out, "rank 1 stream 2");
    frs_assert_contains(FRESHET("replay", "t.db", "--device=sim", option).out, "950.0 us");
    frs_assert_status(FRESHET("export", "t.db", option, "--to=chrome", "-o", "t.json"), 0);
    ck_assert_str_eq(frs_query("t.json", "SELECT count(*), min(stream_id) FROM ops"), "2,2");
}

FRS_TEST(work_that_the_trace_lacks_is_in_the_headline)
{
    struct frs_sketch *s = scene_begin();
    struct frs_call_row *launch = frs_sketch_call(s, FRS_ACTION_GRAPH_LAUNCH, 3, 0, 1);
    frs_sketch_op(s, launch, 3, 5, 55);
    frs_sketch_op(s, launch, 3, 955, 1005);
    frs_sketch_write(s);
    frs_assert_contains(strtok(FRESHET("report", "t.db").out, "\n"),
                        "The trace lacks work: for 80% of 1.00 ms");
}
