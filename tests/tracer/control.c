/* Capture windows, the flight recorder and snapshots. Each fill has its own size, to tell it by. */
#include "tests/tracer/recording.h"

#define FILLS "SELECT group_concat(bytes, ' ') FROM (SELECT bytes FROM ops ORDER BY call_id)"
#define DANGLING                                                                                   \
    "SELECT count(*) FROM calls WHERE record_call_id NOT IN (SELECT id FROM calls) AND "           \
    "record_call_id "                                                                              \
    "OR event_id AND event_id NOT IN (SELECT id FROM events) OR stream_id NOT IN (SELECT id FROM " \
    "streams)"

FRS_TEST(a_range_whose_name_has_brackets_opens_the_window)
{
    frs_assert_status(RUN(RECORDED, "--range=layer[0]", SUBJECT, "cpu", "setup", "push:layer[1]",
                          "fill:1", "pop", "push:layer[0]", "fill:2", "pop", "sync"),
                      0);
    assert_query(FILLS, "2");
}

FRS_TEST_LOOP(a_late_window_has_only_its_calls_but_knows_their_objects, 2)
{
    frs_assert_status(RUN(RECORDED, "--range", "step ?", SUBJECT, choose_device(_i), "setup",
                          "fill:1", "record", "push:warm-up", "fill:2", "pop", "sync",
                          "push:step 1", "push:inner", "fill:3", "pop", "record", "sync", "pop",
                          "fill:4", "record", "sync", "push:step 2", "wait-and-fill:5", "pop",
                          "fill:6", "sync"),
                      0);
    assert_query(FILLS, "3 5");
    assert_query("SELECT name, end_ns IS NULL FROM ranges ORDER BY id",
                 "step 1,0\ninner,0\nstep 2,0");
    assert_query(
        "SELECT DISTINCT s.name, s.kind, s.priority, e.flags FROM calls c JOIN streams s ON "
        "s.id = stream_id JOIN events e ON e.id = event_id WHERE c.kind = 'record'",
        "main,nonblocking,-1,0");
    /* The record that it waits for was made between the windows, and is not that of the first. */
    assert_query("SELECT record_call_id IS NULL FROM calls WHERE kind = 'wait'", "1");
    assert_query("SELECT count(*) FROM calls", "6");
    assert_query("SELECT value FROM meta WHERE key = 'windowed'", "1");
}

FRS_TEST(windows_are_listed_where_work_was_left_out_between_them)
{
    frs_assert_status(RUN(RECORDED, "--range=step", SUBJECT, "cpu", "setup", "fill:1", "push:step",
                          "fill:2", "pop", "sync", "push:step", "fill:3", "pop", "fill:4", "sync",
                          "push:step", "fill:5", "sync", "pop"),
                      0);
    assert_query(
        "SELECT w.id, o.bytes FROM windows w JOIN calls c ON c.start_ns BETWEEN w.start_ns "
        "AND w.end_ns JOIN ops o ON o.call_id = c.id ORDER BY c.id",
        "1,2\n1,3\n2,5");
    assert_query("SELECT count(*) FROM idle, ops WHERE next_op_id = ops.id AND bytes = 5", "0");
    assert_query("SELECT count(*) > 0 FROM idle, ops WHERE next_op_id = ops.id AND bytes = 3", "1");
}

FRS_TEST(the_profiler_calls_open_and_shut_the_window_of_a_bare_program)
{
    frs_assert_status(RUN(PRELOADED, "FRESHET_CUDA_PROFILER=1", SUBJECT, "cpu", "setup", "fill:1",
                          "profile:1", "fill:2", "profile:0", "fill:3", "profile:1", "fill:4",
                          "sync"),
                      0);
    assert_query(FILLS, "2 4");
    assert_query("SELECT count(*) FROM calls WHERE action LIKE 'profiler%'", "3");
}

FRS_TEST(a_window_that_never_opens_says_so)
{
    struct frs_run run =
        RUN(RECORDED, "--delay", "1000", SUBJECT, "cpu", "setup", "fill:1", "sync");
    frs_assert_contains(run.err, "no call was made inside the capture window");
    assert_query("SELECT name, (SELECT count(*) FROM calls) FROM streams", "main,0");
}

FRS_TEST(delay_and_duration_bound_the_calls_and_the_file_is_finished_while_the_program_runs)
{
    struct subject_progress *progress = share_progress();
    struct frs_job job = START(RECORDED, "--delay", "300ms", "--duration", "0.5", SUBJECT, "cpu",
                               "setup", "count:progress");
    await_calls(progress, 0);
    await_query(TRACE, COMPLETE, "1");
    await_calls(progress, progress->calls);
    kill(job.pid, SIGTERM);
    frs_assert_status(frs_finish(job), 128 + SIGTERM);
    /* The window is tested just before a call is stamped, so the last stamp may be late. */
    assert_query("SELECT min(start_ns) >= 300000000, sum(start_ns > 800000000) <= 1 FROM calls",
                 "1,1");
    assert_query("SELECT count(*) = count(end_ns), (" COMPLETE ") FROM ops", "1,1");
}

FRS_TEST(a_duration_counts_from_the_first_trigger)
{
    frs_assert_status(RUN(RECORDED, "--range=step", "--duration=0.5", SUBJECT, "cpu", "setup",
                          "sleep:500", "push:step", "fill:1", "sleep:500", "fill:2", "sync", "pop"),
                      0);
    assert_query(FILLS, "1");
}

FRS_TEST_LOOP(a_flight_recorder_forgets_old_work_unless_it_is_pending, 2)
{
    struct frs_job job =
        START(RECORDED, "--last", "1", SUBJECT, choose_device(_i), "setup", "push:open",
              "push:closed", "fill:1", "sync", "pop", "sleep:300", "block", "fill:2", "record",
              "wait-and-fill:3", "stream:free", "record", "sleep:1200", "touch:old", "await:go",
              "touch:stuck", "stream:main", "block", "sync");
    await_file("old");
    assert_query("SELECT count(*) FROM calls", "0");
    struct frs_run run = FRESHET("snapshot", "--format=csv", TRACE);
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "/" TRACE "\n");
    assert_query(FILLS, "2 3");
    assert_query("SELECT action, flags, record_call_id IS NOT NULL FROM calls ORDER BY id",
                 "memset,64,0\nevent_record,64,0\nstream_wait,64,1\nmemset,64,0");
    assert_query("SELECT name FROM ranges", "open");
    assert_query(DANGLING, "0");
    assert_query("SELECT count(*) FROM events", "1");

    frs_write_text("go", "");
    await_file("stuck");
    frs_sleep_ns(1500 * FRS_NS_PER_MS);
    kill(job.pid, SIGTERM);
    frs_assert_status(frs_finish(job), 128 + SIGTERM);
    assert_query("SELECT bytes, end_ns FROM ops ORDER BY bytes", "2,\n3,");
    assert_query("SELECT action FROM calls WHERE end_ns IS NULL", "stream_sync");
    assert_query(DANGLING, "0");
    ck_assert_str_eq(RUN("ls").out, "go\nold\nstuck\n" TRACE "\n");
}

FRS_TEST(a_flight_recorder_keeps_the_order_of_old_work_that_has_just_ended)
{
    frs_assert_status(RUN(RECORDED, "--last", "1", SUBJECT, "cpu", "setup", "block", "fill:2",
                          "record", "wait-and-fill:3", "sleep:1200", "unblock", "sync"),
                      0);
    assert_query("SELECT action, record_call_id IS NOT NULL FROM calls WHERE flags & 64 AND kind "
                 "IN ('record', 'wait') ORDER BY id",
                 "event_record,0\nstream_wait,1");
}

FRS_TEST(a_bare_flight_recorder_writes_on_request_and_at_exit)
{
    struct frs_job job = START(PRELOADED, "FRESHET_LAST=100", SUBJECT, "cpu", "setup", "fill:1",
                               "sync", "touch:ready", "await:go", "fill:2", "sync");
    await_file("ready");
    frs_assert_status(FRESHET("snapshot", frs_test_format("%d", job.pid)), 0);
    assert_query("SELECT (" FILLS "), (" COMPLETE ")", "1,0");
    frs_write_text("go", "");
    frs_assert_status(frs_finish(job), 0);
    assert_query("SELECT (" FILLS "), (" COMPLETE ")", "1 2,1");
}

FRS_TEST(a_snapshot_of_nothing_is_refused)
{
    frs_assert_refused(FRESHET("snapshot", "absent.db"), "absent.db");
    frs_assert_refused(FRESHET("snapshot", frs_test_format("%d", getpid())), "has process");
}

FRS_TEST_LOOP(a_stall_is_dumped_and_kept_after_it_has_passed, 2)
{
    struct frs_job job =
        START(RECORDED, "--last=100", "--dump-on-stall=0.5", SUBJECT, choose_device(_i), "setup",
              "block", "fill:1", "await:go", "unblock", "sync");
    await_file(TRACE ".stall");
    frs_write_text("go", "");
    struct frs_run run = frs_finish(job);
    frs_assert_status(run, 0);
    frs_assert_contains(run.err, "no progress");
    ck_assert_str_eq(
        frs_query(TRACE ".stall", "SELECT value, end_ns FROM meta, ops WHERE key = 'stalled'"),
        "1,");
    assert_query("SELECT count(end_ns) FROM ops", "1");
    assert_query("SELECT count(*) FROM meta WHERE key = 'stalled' AND value = 1", "0");
}

FRS_TEST(an_idle_program_is_no_stall)
{
    frs_assert_status(RUN(RECORDED, "--dump-on-stall=0.3", SUBJECT, "cpu", "setup", "fill:1",
                          "sync", "sleep:900"),
                      0);
    assert_query("SELECT count(*) FROM notes", "0");
}
