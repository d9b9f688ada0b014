/* The rules about memory, on recordings of programs/streams.c. */
#include <string.h>

#include "tests/emulator/driver.h"
#include "tests/gate/verdict.h"

#define WRITE(stream, offset) "launch " #stream " 1 " #offset " 64 1 0\n"
#define READ(stream, offset) "launch " #stream " 0 " #offset " 64 1 0\n"
#define UNDECLARED(stream) "launch " #stream "\n"
#define JOIN(from, to) "record " #from " 0\nwait " #to " 0\n"
#define STEPS(body) "push\n" body "pop\nsync-device\npush\n" body "pop\nsync-device\n"

static const char *device = "cpu";

static void choose_device(int index)
{
    if (index)
        frs_use_driver();
    device = index ? "cuda:0" : "cpu";
}

static const char *record(const char *path, const char *script, const char *option)
{
    frs_write_text("script", script);
    frs_assert_status(FRESHET("record", "-f", "-o", path, option, "--",
                              frs_built("tests/gate/streams"), device, "script"),
                      0);
    return path;
}

#define RACES(script, option) \
    FRESHET("check", record("t.db", script, option), "--rule", "race", "--format", "csv")
/* An option that changes nothing. */
#define PLAIN "--stacks=sync"

FRS_TEST_LOOP(declared_accesses_race_unless_ordered_or_apart, 2)
{
    choose_device(_i);
    assert_verdict(RACES(WRITE(0, 0) READ(1, 63), PLAIN), 1, "race:1");
    /* One wait would order both reads. */
    assert_verdict(RACES(WRITE(0, 0) READ(1, 0) READ(1, 8), PLAIN), 1, "race:1");
    assert_verdict(RACES(WRITE(0, 0) READ(1, 64) READ(2, 64), PLAIN), 0, "");
    assert_verdict(RACES(WRITE(0, 0) JOIN(0, 1) READ(1, 0), PLAIN), 0, "");
    assert_verdict(RACES("launch 0 1 0 4 1000 8\nlaunch 1 1 4 4 1000 8\n", PLAIN), 0, "");
    assert_verdict(RACES("set 0 0 128\n" READ(1, 64), PLAIN), 1, "race:1");
    ck_assert_str_eq(
        frs_query("t.db",
                  "SELECT mode, source, a.bytes FROM ops JOIN accesses a USING (access_set_id)"),
        "read,declared,64");
}

FRS_TEST_LOOP(a_graph_keeps_the_accesses_of_its_nodes, 2)
{
    choose_device(_i);
    assert_verdict(RACES("capture 0\n" WRITE(0, 0) "instantiate 0\nreplay 1\n" READ(2, 0), PLAIN),
                   1, "race:1");
#define BRANCHES(join) \
    "capture 0\n" JOIN(0, 1) WRITE(1, 0) join READ(0, 0) JOIN(1, 0) "instantiate 0\nreplay 0\n"
    assert_verdict(RACES(BRANCHES(""), PLAIN), 1, "race:1");
    assert_verdict(RACES(BRANCHES(JOIN(1, 0)), PLAIN), 0, "");
}

FRS_TEST_LOOP(a_stream_ordered_free_must_follow_every_use, 2)
{
    choose_device(_i);
    assert_verdict(RACES("allocate 0\n" JOIN(0, 1) READ(1, 64) "free 0\n", PLAIN), 1, "race:1");
    assert_verdict(RACES("allocate 0\n" JOIN(0, 1) READ(1, 64) JOIN(1, 0) "free 0\n", PLAIN), 0,
                   "");
}

FRS_TEST(a_single_query_leaves_a_warning)
{
    struct frs_run run = RACES(WRITE(0, 0) "query 0\n" READ(1, 0), PLAIN);
    if (!frs_query_int("t.db", "SELECT result = 0 FROM calls WHERE action = 'stream_query'"))
        frs_test_skip("the kernel had not run in time");
    assert_verdict(run, 0, "race:1");
    frs_assert_contains(run.out, "only a query that happened to succeed");
}

FRS_TEST(pointers_among_parameters_give_warnings_and_const_tells_reads)
{
    choose_device(1);
    assert_verdict(RACES("pass 0 0 4096\npass 1 0 8192\n", "--accesses"), 0, "");
    ck_assert_str_eq(frs_query("t.db", "SELECT DISTINCT mode, source, partial FROM accesses"),
                     "read,inferred,1\nwrite,inferred,1");
    struct frs_run run = RACES("pass 0 0 4096\npass 1 4096 8192\n", "--accesses");
    assert_verdict(run, 0, "race:1");
    frs_assert_contains(run.out, "race,warning");
}

FRS_TEST(unknown_accesses_are_counted_and_with_none_known_it_cannot_tell)
{
    record("t.db", UNDECLARED(0) UNDECLARED(1) READ(1, 0), PLAIN);
    frs_assert_contains(FRESHET("check", "t.db", "--rule", "race").out,
                        "2 of 3 ops have unknown accesses");
    frs_assert_status(FRESHET("check", "t.db", "--rule", "race"), 0);
    record("t.db", UNDECLARED(0) UNDECLARED(1), PLAIN);
    frs_assert_status(FRESHET("check", "t.db", "--rule", "race"), 2);
    frs_assert_status(FRESHET("check", "t.db"), 0);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM allocations"), 0);
}

FRS_TEST(a_wait_between_ops_that_share_nothing_is_pointed_out)
{
#define NEEDLESS(script) \
    FRESHET("check", record("t.db", script, PLAIN), "--rule", "needless-wait", "--format", "csv")
    assert_verdict(NEEDLESS(WRITE(0, 0) JOIN(0, 1) WRITE(1, 64)), 0, "needless-wait:1");
    assert_verdict(NEEDLESS(WRITE(0, 0) "sync 0\n" WRITE(1, 64)), 0, "needless-wait:1");
    assert_verdict(NEEDLESS(WRITE(0, 0) JOIN(0, 1) WRITE(1, 64) READ(1, 0)), 0, "");
    assert_verdict(NEEDLESS(UNDECLARED(0) WRITE(0, 0) JOIN(0, 1) WRITE(1, 64)), 0, "");
}

FRS_TEST(advice_keeps_a_sync_that_protects_memory_and_marks_one_that_may)
{
#define ADVICE(first, second) \
    FRESHET("advise", record("t.db", STEPS(first "sync 0\n" second), PLAIN), "--format=csv").out
    choose_device(1);
    const char *racing = ADVICE(WRITE(0, 0), READ(1, 0));
    if (!frs_query_int("t.db", "SELECT count(*) FROM meta WHERE key = 'emulated'"))
        frs_test_skip("with real times, so small a gain is no advice");
    ck_assert_ptr_null(strstr(racing, "remove-sync"));
    frs_assert_contains(ADVICE(WRITE(0, 0), READ(1, 64)),
                        ",0,freshet replay --device sim --remove-sync 'frs_stream");
    frs_assert_contains(ADVICE(UNDECLARED(0), READ(1, 64)),
                        ",1,freshet replay --device sim --remove-sync 'frs_stream");
}

FRS_TEST(a_lost_dependency_only_warns_if_all_that_lost_its_order_is_known_and_apart)
{
#define LOST(before, after)                                                                        \
    FRESHET("diff", record("base.db", STEPS(before JOIN(0, 1) after), PLAIN),                      \
            record("new.db", STEPS(before after), PLAIN), "--rule", "lost-dependency", "--format", \
            "csv")
    assert_verdict(LOST(WRITE(0, 0), WRITE(1, 64)), 0, "lost-dependency:2");
    frs_assert_contains(LOST(WRITE(0, 0), READ(1, 0)).out, "lost-dependency,error");
    frs_assert_contains(LOST(WRITE(0, 128) WRITE(0, 0), WRITE(1, 64) READ(1, 128)).out,
                        "lost-dependency,error");
    frs_assert_contains(LOST(UNDECLARED(0) WRITE(0, 0), WRITE(1, 64)).out, "lost-dependency,error");
    frs_assert_contains(LOST(WRITE(0, 0), WRITE(1, 64) UNDECLARED(1)).out, "lost-dependency,error");
}

#define CHANGE(before, after)                                \
    FRESHET("diff", record("base.db", STEPS(before), PLAIN), \
            record("new.db", STEPS(after), PLAIN), "--format", "csv")

FRS_TEST(a_sync_that_goes_and_leaves_a_race_is_a_lost_dependency)
{
    struct frs_run run = CHANGE(WRITE(0, 0) "sync 0\n" READ(1, 0), WRITE(0, 0) READ(1, 0));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "lost-dependency,error");
    run = CHANGE(WRITE(0, 0) "sync 0\n" READ(1, 64), WRITE(0, 0) READ(1, 64));
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "new-overlap,note");
}

FRS_TEST(diff_never_says_to_remove_a_wait_that_protects_memory)
{
    struct frs_run run = CHANGE(WRITE(0, 0) JOIN(0, 1) WRITE(0, 64) READ(1, 0),
                                WRITE(0, 0) WRITE(0, 64) JOIN(0, 1) READ(1, 0));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "Do not just remove it");
    run = CHANGE(WRITE(0, 0) READ(1, 64), WRITE(0, 0) JOIN(0, 1) READ(1, 64));
    frs_assert_status(run, 1);
    frs_assert_contains(run.out, "Remove the wait only if");
}

FRS_TEST(a_wait_that_mends_a_race_passes)
{
    struct frs_run run = FRESHET("diff", record("base.db", WRITE(0, 0) READ(1, 0), PLAIN),
                                 record("new.db", WRITE(0, 0) JOIN(0, 1) READ(1, 0), PLAIN));
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "since it protects memory");
}

FRS_TEST(races_survive_a_flight_recorder_a_merge_and_an_export)
{
    const char *script = "capture 0\n" WRITE(0, 0) "instantiate 0\nreplay 1\n" READ(2, 0);
    assert_verdict(RACES(script, "--last=60"), 1, "race:1");
    record("clean.db", WRITE(0, 0) WRITE(0, 0) READ(1, 64), "--accesses");
    frs_assert_status(FRESHET("import", "clean.db", "t.db", "-o", "both.db"), 0);
    frs_assert_status(FRESHET("export", "both.db", "--to", "sqlite", "-o", "plain.db"), 0);
    assert_verdict(FRESHET("check", "plain.db", "--rule", "race", "--format", "csv"), 1, "race:1");
}
