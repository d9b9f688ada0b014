/* What tracing adds to a call on the calling thread, through libfreshet and through CUPTI. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/sort.h"
#include "tests/bench/bench.h"
#include "tests/emulator/driver.h"

/* Root's session daemon would be the machine's. Any other user's lives under $LTTNG_HOME. */
#define AS_USER(...)                                                          \
    (geteuid() ? 3 : 0) + (const char *const[])                               \
    {                                                                         \
        "unshare", "--map-user=65534", "--map-group=65534", __VA_ARGS__, NULL \
    }
/* Without that group, the command turns only to this user's daemon. */
#define LTTNG(...) frs_run(AS_USER("lttng", "--no-sessiond", "--group=freshet-none", __VA_ARGS__))

enum {
    ROUNDS = 45,
    IDLING_ROUNDS = 5,
    DAEMON_TRIES = 200,
};

static const char *const ways[] = {"libfreshet", "cuLaunchKernel", "cuLaunchKernelEx",
                                   "cuEventRecord"};

static struct frs_subject start_caller(const char *way)
{
    if (strcmp(way, "libfreshet") != 0)
        frs_use_emulator();
    return SUBJECT(UNDER_FRESHET("t.db"), frs_built("tests/bench/caller"));
}

static void stop_caller(struct frs_subject *caller)
{
    frs_subject_stop(caller);
    ck_assert_int_gt(frs_query_int("t.db", "SELECT count(*) FROM calls"), 1000 * ROUNDS);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT value FROM meta WHERE key = 'dropped_records'"),
                     0);
}

static void compare(struct frs_questions questions, const char *baseline, double target)
{
    struct frs_comparison comparison = {frs_test_format("A call from %s", questions.question),
                                        baseline,
                                        "ns",
                                        target,
                                        .rounds = ROUNDS,
                                        .measure = frs_bench_ask};
    frs_bench_compare(&comparison, &questions);
}

static void print_time(struct frs_subject *caller, const char *question)
{
    int64_t times_ns[IDLING_ROUNDS];
    for (int i = 0; i < IDLING_ROUNDS; i++)
        times_ns[i] = (int64_t)frs_subject_ask(caller, question);
    printf("       A call from %s: %ld ns (%ld to %ld)\n", question,
           (long)frs_quantile(times_ns, IDLING_ROUNDS, 0.5),
           (long)frs_quantile(times_ns, IDLING_ROUNDS, 0),
           (long)frs_quantile(times_ns, IDLING_ROUNDS, 1));
    fflush(stdout);
}

FRS_TEST_LOOP(on_all_cores_and_at_any_pace, FRS_COUNT(ways))
{
    const char *way = ways[_i];
    struct frs_subject caller = start_caller(way);
    compare((struct frs_questions){&caller, frs_test_format("%s on all cores", way), &caller, way},
            "one thread", 1.2);
    print_time(&caller, frs_test_format("%s at a slow pace", way));
    print_time(&caller, frs_test_format("%s after idling", way));
    double intrusions = frs_subject_ask(&caller, frs_test_format("%s intrusions", way));
    stop_caller(&caller);
    if (intrusions < 0)
        frs_test_skip("counting system calls needs Linux 5.11 on x86-64");
    frs_bench_figure(frs_test_format("Locks, system calls and allocations from %s", way),
                     intrusions, "in a burst", 0);
}

static struct frs_job start_session(void)
{
    if (access(frs_built("tests/bench/lttng-caller"), X_OK) || RUN("lttng", "--version").status)
        frs_test_skip("needs liblttng-ust-dev at build time, and lttng-tools");
    if (frs_run(AS_USER("true")).status)
        frs_test_skip("needs a user other than root, or user namespaces");
    setenv("LTTNG_HOME", frs_test_keep(getcwd(NULL, 0)), true);
    struct frs_job daemon = frs_start(AS_USER("lttng-sessiond", "--no-kernel"));
    for (int try = 0; try < DAEMON_TRIES && LTTNG("list").status; try++)
        frs_sleep_ns(50 * FRS_NS_PER_MS);
    frs_assert_status(LTTNG("create", "bench", "--output=lttng"), 0);
    frs_assert_status(LTTNG("enable-channel", "-u", "--subbuf-size=1M", "--num-subbuf=4", "c"), 0);
    frs_assert_status(LTTNG("enable-event", "-u", "--channel=c", "bench:*"), 0);
    frs_assert_status(LTTNG("start"), 0);
    return daemon;
}

/* LTTng's events are those of a launch, so the last way is left out. */
FRS_TEST_LOOP(against_lttng, FRS_COUNT(ways) - 1)
{
    struct frs_subject caller = start_caller(ways[_i]);
    struct frs_job daemon = start_session();
    struct frs_subject rival = frs_subject_start(AS_USER(frs_built("tests/bench/lttng-caller")));
    compare((struct frs_questions){&caller, ways[_i], &rival, "burst"}, "LTTng-UST", 0.2);
    stop_caller(&caller);
    frs_subject_stop(&rival);
    struct frs_run stopped = LTTNG("stop");
    kill(daemon.pid, SIGTERM);
    frs_finish(daemon);
    ck_assert_msg(!strstr(stopped.err, "discarded"), "LTTng lost events: %s", stopped.err);
}
