/* One unfinished op holds back a whole buffer, which must neither hide a hang nor fake one. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/cupti/traced.h"

#define START_RECORDING(...) START(frs_built("freshet"), "record", "-o", "t.db", __VA_ARGS__)
#define STUCK PROGRAM("calls"), "stuck", "500"

static void await_rows(const char *sql, const char *rows)
{
    while (access("ready", F_OK) || strcmp(frs_query("t.db", sql), rows) != 0)
        frs_sleep_ns(50 * FRS_NS_PER_MS);
}

static void await_long_sync(void)
{
    await_rows("SELECT count(*) FROM calls WHERE end_ns IS NULL AND kind = 'synchronize' AND "
               "start_ns < (SELECT value - 700000000 FROM meta WHERE key = 'end_ns')",
               "1");
}

static void end(struct frs_job job, pid_t victim, int signal_number)
{
    kill(victim, signal_number);
    frs_assert_status(frs_finish(job), 128 + signal_number);
}

static void assert_stuck_kernel_is_blamed(const char *trace)
{
    ck_assert_str_eq(
        frs_query(trace, "SELECT name, flags FROM ops WHERE end_ns IS NULL ORDER BY id"),
        "test_wait,8\ntest_empty,8");
    struct frs_run check = FRESHET("check", trace);
    frs_assert_status(check, 1);
    frs_assert_contains(check.out, "that had not ended is test_wait on");
}

FRS_TEST(a_stall_is_blamed_on_the_kernel_that_is_stuck)
{
    frs_use_driver();
    struct frs_job job = START_RECORDING("--last=100", "--dump-on-stall=1", STUCK);
    /* Its name is taken first, by an empty file. */
    for (struct stat copy; stat("t.db.stall", &copy) || copy.st_size == 0;)
        frs_sleep_ns(10 * FRS_NS_PER_MS);
    end(job, -job.pid, SIGKILL);
    assert_stuck_kernel_is_blamed("t.db.stall");
}

FRS_TEST(so_is_a_hang_in_a_snapshot)
{
    frs_use_driver();
    struct frs_job job = START_RECORDING(STUCK);
    await_long_sync();
    frs_assert_status(FRESHET("snapshot", "t.db"), 0);
    assert_stuck_kernel_is_blamed("t.db");
    end(job, job.pid, SIGTERM);
}

FRS_TEST(so_is_one_that_is_ended_through_record)
{
    frs_use_driver();
    struct frs_job job = START_RECORDING(STUCK);
    await_long_sync();
    end(job, job.pid, SIGTERM);
    assert_stuck_kernel_is_blamed("t.db");
}

FRS_TEST(where_cupti_was_never_asked_no_one_kernel_is_blamed)
{
    frs_use_emulator();
    frs_emulator_set("FRESHET_EMULATOR_WITHHOLD", "1");
    struct frs_job job = START_RECORDING(STUCK);
    await_long_sync();
    end(job, -job.pid, SIGKILL);
    struct frs_run check = FRESHET("check", "t.db");
    frs_assert_status(check, 1);
    frs_assert_contains(check.out, "any of 503 ops may be stuck");
    ck_assert_ptr_null(strstr(check.out, "test_spin"));
}

FRS_TEST(event_syncs_that_return_are_progress_of_every_stream_they_wait_for)
{
    frs_use_emulator();
    frs_emulator_set("FRESHET_EMULATOR_WITHHOLD", "1");
    struct frs_run run = RECORD("--dump-on-stall=1", "--", PROGRAM("calls"), "paced", "100");
    ck_assert_ptr_null(strstr(run.err, "no progress"));
    assert_whole();
}

FRS_TEST(a_long_queue_behind_one_sync_is_seen_to_move)
{
    frs_use_driver();
    struct frs_run run = RECORD("--dump-on-stall=1", "--", PROGRAM("calls"), "queued", "500");
    ck_assert_ptr_null(strstr(run.err, "no progress"));
    assert_whole();
}

FRS_TEST(a_snapshot_costs_work_that_moves_no_times)
{
    frs_use_emulator();
    frs_emulator_set("FRESHET_EMULATOR_WITHHOLD", "1");
    struct frs_job job = START_RECORDING(PROGRAM("calls"), "paced", "75");
    await_rows("SELECT 1", "1");
    FRESHET("snapshot", "t.db");
    frs_assert_status(frs_finish(job), 0);
    assert_whole();
}
