/* The rules of `freshet check`, each beside the nearest program that must pass. */
#include "tests/gate/verdict.h"

static const struct {
    const char *script, *rules;
} cases[] = {
    {"up@1 a@1 down@1 sync", ""},
    {"UP@1 a@1 DOWN@1 sync", "pageable-copy:1 pageable-copy:1"},

    {"a@1 sync@1 a@1 sync@1 a@1 sync@1 a@1 sync@1", "host-sync:3"},
    {"a@1 get@1 a@1 get@1 a@1 get@1 a@1", "host-sync:3"},
    {"a@1 DOWN@1 sync@1 a@1 DOWN@1 sync@1 a@1 DOWN@1 sync@1 a@1", "host-sync:3 pageable-copy:3"},
    /* Work on another stream may have ended, for all that the order of calls tells. */
    {"long@2*900 a@1 sync@1 a@1 sync@1 a@1 sync@1 a@1 sync", "host-sync:3"},
    {"a@1 down@1 sync@1 a@1 down@1 sync@1 a@1 down@1 sync@1 a@1", "host-sync:3"},
    /* Too rare; waiting for older work; and fetching results beside a kernel. */
    {"a@1 sync@1 a@1 sync@1 a@1 sync@1", ""},
    {"a@1 r1@1 a@1 r2@1 e1 a@1 r1@1 e2 a@1 r2@1 e1 a@1 r1@1 e2 a@1 sync", ""},
    {"a@1 down@2 sync@2 a@1 down@2 sync@2 a@1 down@2 sync@2 a@1", ""},

    {"blocking@1 blocking@2 a@1 b@0 c@2 sync", "default-stream:1"},
    {"blocking@1 blocking@2 a@1 set@0 c@2 sync", "default-stream:1"},
    {"blocking@1 blocking@2 a@1 r1@0 c@2 sync", "default-stream:1"},
    {"a@1 b@0 c@2 sync", ""},
    {"a@0 b@0 sync", ""},
    {"blocking@1 a@1 sync b@0 sync c@1 sync", ""},
    {"blocking@1 set@0 a@1 get@0", ""},

    {"new1:2 a@1 w1@2 r1@1 b@2 sync", "unrecorded-wait:1"},
    {"new1:2 a@1 r1@1 w1@2 b@2 sync", ""},
    {"new1:2 w1@2 a@1 r1@1 b@2 sync", "unrecorded-wait:1"},
    {"new1:2 a@1 e1 r1@1 b@2 sync", "unrecorded-wait:1"},
    /* The first trip of a loop that guards a buffer, on the device and on the host. */
    {"new1:2 w1@1 up@1 r2@1 w2@2 a@2 r1@2 w1@1 up@1 sync", ""},
    {"new1:2 e1 up@1 r1@1 a@1 e1 up@1 r1@1 sync", ""},
    /* Shared with another process, or made before the trace began. */
    {"new1:6 w1@2 b@2 sync", ""},
    {"w1@2 b@2 sync", ""},

    {"up@1:64+16 down@2:64+16 sync", "race:1"},
    {"down@1:64+16 set@2:79+16 sync", "race:1"},
    {"up@1:64+8 up@1:72+8 set@2:60+100 sync", "race:1"},
    {"down@1:64+16 down@2:64+16 r1@2 w1@3 up@3:70+2 sync", "race:1"},
    {"up@1:64+64 up@1:80+8 r1@1 up@1:64+8 w1@2 down@2:72+40 down@2:64+1 sync", "race:1"},
    {"up@1:64+16 down@2:80+16 sync", ""},
    {"down@1:64+16 down@2:64+16 sync", ""},
    {"up@1:64+16 r1@1 w1@2 down@2:64+16 sync", ""},
    {"up@1:64+16 alloc:64+16 set@2:64+16 sync", ""},
};

FRS_TEST_LOOP(rules_tell_mistakes_from_their_twins, FRS_COUNT(cases))
{
    assert_verdict(CHECK(cases[_i].script), *cases[_i].rules != '\0', cases[_i].rules);
}

FRS_TEST(order_that_rests_on_one_query_is_a_warning)
{
    assert_verdict(CHECK("up@1:64+16 r1@1 q1 down@2:64+16 sync"), 0, "race:1");
}

FRS_TEST_LOOP(the_hosts_speed_changes_no_verdict, 2)
{
    const char *loop = repeat(frs_test_format("[step sleep*%d a@1 sync@1 ]", _i ? 5000 : 0), 4);
    assert_verdict(CHECK(loop), 1, "host-sync:3");
    const char *covered = frs_test_format("long@2*900 %s", loop);
    assert_verdict(CHECK(covered), 1, "host-sync:3");
    assert_verdict(CHECK(covered, "--no-sync-in", "step"), 1, "host-sync:4");
    assert_verdict(DIFF(frs_test_format("long@2*900 %s", repeat("[step a@1 sync@1 ]", 4)), covered),
                   0, "");
}

FRS_TEST_LOOP(a_race_across_openings_of_the_window_is_only_a_warning, 2)
{
    struct frs_sketch *sketch = sketch_script("t.db", _i ? "[step up@1:64+8 down@2:64+8 ]"
                                                         : "[step up@1:64+8 ] [step down@2:64+8 ]");
    frs_writer_meta_int(sketch->writer, "windowed", 1);
    frs_sketch_write(sketch);
    assert_verdict(FRESHET("check", "t.db", "--format", "csv"), _i, "race:1");
}

FRS_TEST(one_legacy_launch_fails_the_strict_rule)
{
    assert_verdict(CHECK("a@1 b@0 sync"), 0, "");
    assert_verdict(CHECK("a@1 b@0 sync", "--rule", "any-default-stream"), 1,
                   "any-default-stream:1");
    assert_verdict(CHECK("a@1 b@2 sync", "--severity", "any-default-stream=error"), 0, "");
}

FRS_TEST(any_blocking_call_in_a_named_range_is_a_host_sync)
{
    const char *script = "[load a@1 sync@1 ] [decode [sample a@1 sync@1 ] ]";
    assert_verdict(CHECK(script), 0, "");
    struct frs_run run = CHECK(script, "--no-sync-in", "dec*");
    assert_verdict(run, 1, "host-sync:1");
    frs_assert_contains(run.out, "decode > sample");
}

FRS_TEST(the_saving_is_the_simulators)
{
    /* Freed from the default stream, b runs beside a and c: 300 us become 100. */
    struct frs_run run = FRESHET(
        "check", write_script("t.db", "blocking@1 blocking@2 a@1*100 b@0*100 c@2*100 sync"));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "saves   19");
}

/* A program that has been in its last call, a sync, for `open_us`. */
static const char *write_cut_off(int64_t open_us)
{
    struct frs_sketch *sketch = sketch_script("t.db", "a@1 stuck@1 sync@1");
    sketch->calls.items[2]->end_ns = sketch->calls.items[2]->result = FRS_NULL;
    sketch->ops.items[1]->start_ns = sketch->ops.items[1]->end_ns = FRS_NULL;
    frs_writer_meta_int(sketch->writer, "end_ns",
                        sketch->calls.items[2]->start_ns + open_us * 1000);
    frs_writer_note(sketch->writer, FRS_NULL, FRS_NOTE_PROBLEM, 1, "killed");
    frs_sketch_write(sketch);
    return "t.db";
}

FRS_TEST(a_call_that_stays_open_is_a_hang_and_one_cut_short_is_not)
{
    struct frs_run run = FRESHET("check", write_cut_off(5000000), "--format", "csv");
    assert_verdict(run, 1, "hang:1");
    frs_assert_contains(run.out, "is stuck on");
    assert_verdict(FRESHET("check", write_cut_off(40), "--format", "csv"), 2, "");
    assert_verdict(FRESHET("check", "t.db", "--format", "csv", "--hang-after", "10us"), 1,
                   "hang:1");
}

static const char *write_lossy(const char *path, const char *script)
{
    struct frs_sketch *sketch = sketch_script(path, script);
    frs_writer_note(sketch->writer, FRS_NULL, FRS_NOTE_DROPPED, 3, "a full ring");
    frs_sketch_write(sketch);
    return path;
}

FRS_TEST(a_lossy_or_empty_trace_never_passes)
{
    const char *whole = write_script("whole.db", "a@1 sync");
    const char *const doubtful[] = {write_lossy("lossy.db", "a@1 sync"),
                                    write_script("empty.db", "sync")};
    for (size_t i = 0; i < FRS_COUNT(doubtful); i++) {
        const char *cause = i ? "is empty" : "3 records were dropped";
        frs_assert_refused(FRESHET("check", doubtful[i]), cause);
        frs_assert_refused(FRESHET("diff", whole, doubtful[i]), cause);
        frs_assert_refused(FRESHET("diff", doubtful[i], whole), cause);
        frs_assert_refused(FRESHET("diff", doubtful[i], "--save", "baseline"), cause);
    }
    frs_assert_status(FRESHET("check", write_lossy("flawed.db", "UP@1 a@1 sync")), 1);
    frs_assert_status(FRESHET("diff", whole, "flawed.db"), 1);
}

FRS_TEST(a_sync_that_each_rank_makes_once_is_not_repeated)
{
    const char *once = "[step a@1 sync@1 b@1 ]";
    assert_verdict(CHECK(once, write_script("1.db", "[step a@1 sync@1 c@1 ]"),
                         write_script("2.db", "[step a@1 sync@1 d@1 ]")),
                   0, "");
    const char *habit = repeat(once, 3);
    assert_verdict(CHECK(habit, write_script("3.db", repeat("[step a@1 sync@1 c@1 ]", 3))), 1,
                   "host-sync:6");
}
