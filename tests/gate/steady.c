/* The gate judges the steady state, and that opens no hole. */
#include <string.h>

#include "tests/gate/verdict.h"

#define LOAD "UP@1 sync@1 UP@1 sync@1 UP@1 sync@1 UP@1 sync@1"

static const char *program(const char *set_up, const char *step, const char *tear_down)
{
    return frs_test_format("%s %s %s", set_up, repeat(step, 12), tear_down);
}

/* Steps with a range around them, and steps that are found from the calls. */
static const char *step_of(int is_marked, const char *calls)
{
    return is_marked ? frs_test_format("[step %s ]", calls) : calls;
}

FRS_TEST_LOOP(loading_a_model_is_a_note, 2)
{
    const char *script = program(LOAD, step_of(_i, "a@1 b@1 c@1"), "DOWN@1 sync");
    struct frs_run run = CHECK(script);
    assert_verdict(run, 0, "host-sync:4 pageable-copy:4 pageable-copy:1");
    frs_assert_contains(FRESHET("check", "t.db").out, "note [host-sync] in set-up, ");
    frs_assert_contains(FRESHET("check", "t.db", "--format", "json").out,
                        "\"phase\": \"tear-down\"");
    frs_assert_status(DIFF(program("", step_of(_i, "a@1 b@1 c@1"), "sync"), script), 0);
}

FRS_TEST_LOOP(the_same_calls_in_the_loop_fail, 2)
{
    const char *good = program(LOAD, step_of(_i, "a@1 b@1 c@1"), "sync");
    const char *bad = program(LOAD, step_of(_i, "a@1 UP@1 sync@1 b@1 c@1"), "sync");
    struct frs_run run = CHECK(bad);
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "\nhost-sync,error,12,");
    frs_assert_contains(run.out, "\nhost-sync,note,4,");
    run = DIFF(good, bad);
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "\nnew-sync,error,12,");
}

FRS_TEST(a_cold_cache_is_no_difference_and_excuses_nothing)
{
    const char *tuning = "[step x@1 sync x@1 sync y@1 sync y@1 sync a@1 b@1 ]";
    const char *cold = program(tuning, "[step a@1 b@1 ]", "sync");
    const char *warm = program("", "[step a@1 b@1 ]", "sync");
    frs_assert_status(CHECK(cold), 0);
    frs_assert_status(DIFF(warm, cold), 0);
    frs_assert_status(DIFF(cold, warm), 0);
    frs_assert_status(DIFF(cold, program("", "[step a@1 sync b@1 ]", "sync")), 1);
}

FRS_TEST(a_copy_that_moves_from_set_up_into_the_loop_fails)
{
    struct frs_run run =
        DIFF(program("UP@1 sync@1", "a@1 b@1", "sync"), program("", "UP@1 sync@1 a@1 b@1", "sync"));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "\nnew-sync,error,");
    frs_assert_contains(run.out, "\nnew-copy,note,");
}

FRS_TEST(every_loop_is_judged)
{
    const char *training = repeat("a@1 b@1 c@1", 60);
    const char *good = frs_test_format("%s %s", training, repeat("x@1 y@1", 10));
    const char *bad = frs_test_format("%s %s", training, repeat("x@1 sync@1 y@1", 10));
    assert_verdict(CHECK(bad), 1, "host-sync:10");
    assert_verdict(DIFF(good, bad), 1, "new-sync:10");
    /* Nor does a better loop make up for a worse one. */
    const char *before =
        frs_test_format("%s %s", repeat("a@1 b@1 sync@1 c@1", 60), repeat("x@1 y@1", 10));
    frs_assert_status(DIFF(before, bad), 1);
}

FRS_TEST(a_test_and_a_range_that_is_named_are_judged_whole)
{
    const char *script = program("[load " LOAD " ]", "[step a@1 ]", "");
    frs_assert_status(CHECK(script), 0);
    assert_verdict(CHECK(script, "--range", "load"), 1, "host-sync:4 pageable-copy:4");
    assert_verdict(CHECK(script, "--rule", "host-sync", "--no-sync-in", "load"), 1, "host-sync:4");
    assert_verdict(CHECK(script, "--rule", "over-budget", "--budget", "load=1us"), 1,
                   "over-budget:1");
    const char *test = frs_test_format("[t.py::a %s ]", script);
    assert_verdict(CHECK(test), 1, "host-sync:4 pageable-copy:4");
    frs_assert_status(DIFF(frs_test_format("[t.py::a %s ]", program("", "[step a@1 ]", "")), test),
                      1);
}

FRS_TEST(a_fixture_that_tests_share_is_set_up)
{
    struct frs_sketch *sketch = sketch_script("t.db", "[t.py::a sleep*9 UP@1 sleep*9 a@1 ]");
    const struct frs_call_row *copy = sketch->calls.items[0];
    frs_sketch_range(sketch, "t.py::fixture model", 1, copy->start_ns / 1000 - 1,
                     copy->end_ns / 1000 + 1);
    frs_sketch_write(sketch);
    frs_assert_contains(FRESHET("check", "t.db").out, "note [pageable-copy] in set-up");
}

FRS_TEST(races_and_lost_dependencies_count_in_set_up)
{
    assert_verdict(CHECK(program("up@1:64+8 down@2:64+8", "[step a@1 ]", "")), 1, "race:1");
    assert_verdict(DIFF(program("x@1 r1@1 w1@2 y@2", "[step a@3 ]", ""),
                        program("x@1 r1@1 y@2", "[step a@3 ]", "")),
                   1, "lost-dependency:1");
}

static const char *write_window(const char *path, int steps, const char *last)
{
    struct frs_sketch *sketch = sketch_script(
        path, frs_test_format("%s [step %s ]", repeat("[step a@1 b@1 sync@1 ]", steps), last));
    frs_writer_meta_int(sketch->writer, "cut_by_time", 1);
    frs_writer_meta_int(sketch->writer, "windowed", 1);
    frs_sketch_write(sketch);
    return path;
}

FRS_TEST(the_steps_that_a_window_cuts_are_not_compared)
{
    write_window("cut.db", 7, "a@1 b@1");
    write_window("whole.db", 7, "a@1 b@1 sync@1");
    assert_verdict(FRESHET("diff", "cut.db", "whole.db", "--format", "csv"), 0, "");
    frs_assert_contains(FRESHET("diff", "whole.db", "cut.db").out, "Compared 75% of");
    struct frs_run run = FRESHET("diff", "whole.db", write_window("short.db", 2, "a@1 b@1"));
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "only 33% of the new run");
}

FRS_TEST(two_programs_cannot_be_compared)
{
    const char *one = program("", "[step a@1 b@1 c@1 ]", "sync");
    struct frs_run run = DIFF(one, program("", "[step x@1 y@1 sync c@1 ]", "sync"));
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "only 33% of the new run");
    frs_assert_status(DIFF(one, program("", "[step a@1 x@1 y@1 z@1 w@1 b@1 c@1 ]", "sync")), 0);
    frs_assert_status(DIFF(one, program("", "[step a@1 b@1 c@1 ] [new w@1 x@1 y@1 z@1 ]", "sync")),
                      2);
    frs_assert_status(DIFF("[t.py::a k@1 ]", "[t.py::b k@1 ]"), 2);
}

FRS_TEST(a_run_that_ends_before_its_loop_does_not_pass)
{
    struct frs_run run = DIFF(program("a@1", "[step a@1 b@1 c@1 ]", "sync"), "a@1 sync");
    frs_assert_status(run, 2);
    frs_assert_contains(run.err, "missing from the new run");
}

FRS_TEST(the_finding_that_costs_most_comes_first)
{
    const char *out =
        CHECK(repeat("[step a@1*5 [cheap sync ] a@1*900 [dear sync sleep*800 ] a@1*900 ]", 6)).out;
    ck_assert(strstr(out, "> dear") && strstr(out, "> dear") < strstr(out, "> cheap"));
}

FRS_TEST(each_fix_fits_its_call)
{
    struct frs_sketch *sketch =
        sketch_script("t.db", repeat("[step a@1 [small down@1 sync@1 ] a@1 [large sync ] "
                                     "a@1 [free sync ] a@1 ]",
                                     6));
    for (size_t i = 6; i < sketch->calls.count; i += 8)
        sketch->calls.items[i]->action = FRS_ACTION_FREE;
    frs_vec_each(op, &sketch->ops)
        (*op)->bytes = 4;
    frs_sketch_write(sketch);
    char *out = FRESHET("check", "t.db", "--format", "csv").out;
    char *value = strstr(out, "> small"), *device = strstr(out, "> large"),
         *freed = strstr(out, "> free");
    ck_assert(value && device && freed);
    frs_assert_contains(strsep(&value, "\n"), "Keep the value on the GPU");
    frs_assert_contains(strsep(&freed, "\n"), "cudaFreeAsync");
    frs_assert_contains(strsep(&device, "\n"), "Remove it");
}
