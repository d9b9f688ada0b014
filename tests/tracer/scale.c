/* Memory that does not grow with the run. */
#include <stdio.h>

#include "tests/tracer/recording.h"

static long status_kib(pid_t pid, const char *field)
{
    const char *status = RUN("cat", frs_test_format("/proc/%d/status", pid)).out;
    frs_assert_contains(status, field);
    return strtol(strstr(status, field) + strlen(field), NULL, 10);
}

/* The peaks of the whole program and of the collector, so the rings count twice. */
static long record_calls(const char *device, long calls)
{
    struct subject_progress *progress = share_progress();
    struct frs_job job =
        START(RECORDED, "-f", SUBJECT, device, "setup", "threads:8",
              frs_test_format("work:%ld", calls / 8 - 2), "pid:progress", "await:go");
    while (!progress->pid)
        frs_sleep_ns(10 * FRS_NS_PER_MS);
    long kib = status_kib(progress->pid, "VmHWM:");
    frs_write_text("go", "");
    struct frs_run run = frs_finish(job);
    frs_assert_status(run, 0);
    unlink("go");
    ck_assert_int_eq(frs_query_int(TRACE, "SELECT count(end_ns) FROM calls WHERE thread_id > 1"),
                     calls);
    assert_query("SELECT count(*) = count(end_ns), (" DROPPED ") FROM ops", "1,0");
    fprintf(stderr, "%ld calls on %s: %ld KiB + %ld KiB\n", calls, device, kib, run.peak_kib);
    return kib + run.peak_kib;
}

FRS_TEST_LOOP(eight_threads_lose_no_call_in_memory_that_does_not_grow, 2)
{
    const char *device = choose_device(_i);
    long kib = record_calls(device, scaled(800000, 3000000));
    ck_assert_int_lt(kib, 128 << 10);
    if (!frs_test_is_full())
        return;
    long more_kib = record_calls(device, 30000000);
    ck_assert_int_lt(more_kib, 128 << 10);
    ck_assert_int_lt(more_kib, kib * 5 / 4);
}

FRS_TEST(the_pages_of_idle_rings_are_given_back)
{
    struct subject_progress *progress = share_progress();
    struct frs_job job = START(RECORDED, SUBJECT, "cpu", "setup", "threads:4", "work:40000",
                               "pid:progress", "await:go", "work:40000");
    while (!progress->pid)
        frs_sleep_ns(10 * FRS_NS_PER_MS);
    while (status_kib(progress->pid, "RssShmem:") > 1024)
        frs_sleep_ns(100 * FRS_NS_PER_MS);
    frs_write_text("go", "");
    frs_assert_status(frs_finish(job), 0);
    ck_assert_int_eq(frs_query_int(TRACE, "SELECT count(end_ns) FROM calls"),
                     SUBJECT_SETUP_CALLS + 8 * 40002);
}
