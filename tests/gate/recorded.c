/* The gate on recordings: the demo's, on the CPU and on a driver, and those of real GPUs. */
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "tests/emulator/driver.h"
#include "tests/gate/verdict.h"

#define DEMO(path, device, ...)                                                              \
    START(frs_built("freshet"), "record", "-f", "-o", path, "--", frs_built("freshet-demo"), \
          "--device", device, __VA_ARGS__)

static const char *choose_device(int index)
{
    if (index % 2)
        frs_use_driver();
    return index % 2 ? "cuda:0" : "cpu";
}

FRS_TEST_LOOP(demo_flaws_are_caught_under_their_rules, 2)
{
    static const struct {
        const char *name, *by_diff, *by_check;
    } flaws[] = {
        {"hidden-sync", "new-sync:12 lost-overlap:11", "host-sync:"},
        {"default-stream", "new-default-stream:12 lost-overlap:12", "default-stream:12"},
        {"missing-wait", "lost-dependency:9", "race:9"},
    };
    const char *device = choose_device(_i);
    frs_assert_status(frs_finish(DEMO("clean.db", device, "--iterations", "7")), 0);
    assert_verdict(FRESHET("check", "clean.db", "--format", "csv"), 0, "");
    for (size_t i = 0; i < FRS_COUNT(flaws); i++) {
        frs_finish(DEMO("flawed.db", device, "--iterations", "12", "--flaw", flaws[i].name));
        assert_verdict(FRESHET("diff", "clean.db", "flawed.db", "--format", "csv"), 1,
                       flaws[i].by_diff);
        frs_assert_contains(rules_in(FRESHET("check", "flawed.db", "--format", "csv")),
                            flaws[i].by_check);
    }
}

/* An earlier release saved it from the demo on the CPU. Never write it again. */
FRS_TEST(a_baseline_of_version_1_judges_new_recordings)
{
    const char *base = frs_source("tests/gate/fixtures/version-1.baseline");
    frs_assert_status(frs_finish(DEMO("t.db", "cpu", "--iterations", "12")), 0);
    assert_verdict(FRESHET("diff", base, "t.db", "--format", "csv"), 0, "");
    frs_finish(DEMO("t.db", "cpu", "--iterations", "12", "--flaw", "hidden-sync"));
    assert_verdict(FRESHET("diff", base, "t.db", "--format", "csv"), 1,
                   "new-sync:12 lost-overlap:11");
}

FRS_TEST_LOOP(demo_hang_is_caught_while_it_lasts_and_after_a_kill, 2)
{
    struct frs_job job = DEMO("t.db", choose_device(_i), "--flaw", "hang");
    for (int tries = 0; tries < 300 && FRESHET("check", "t.db").status != 1; tries++)
        frs_sleep_ns(100 * FRS_NS_PER_MS);
    kill(-job.pid, SIGKILL);
    frs_finish(job);
    assert_verdict(FRESHET("check", "t.db", "--format", "csv"), 1, "hang:1");
}

/* They tell what polls saw, which depends on timing. */
static const char *without_settled_facts(const char *baseline)
{
    char *lines = frs_test_format("%s", baseline);
    const char *rest = "";
    for (const char *line; (line = strsep(&lines, "\n"));) {
        if (!strstr(line, "    settled "))
            rest = frs_test_format("%s%s\n", rest, line);
    }
    return rest;
}

/* Each pair is recorded at once, beside two programs that only use up the processors. */
FRS_TEST_LOOP(demo_runs_of_any_length_under_load_do_not_differ, 2)
{
    const char *device = choose_device(_i);
    uint64_t state = 1 + _i;
    const char *first = NULL;
    for (int pair = 0; pair < (frs_test_is_full() ? 50 : 2); pair++) {
        struct frs_job load[] = {START("timeout", "60", "sha256sum", "/dev/zero"),
                                 START("timeout", "60", "sha256sum", "/dev/zero")};
        int counts[] = {1 + (int)frs_random(&state, 12), 1 + (int)frs_random(&state, 12)};
        struct frs_job plain =
            DEMO("0.db", device, "--iterations", frs_test_format("%d", counts[0]));
        struct frs_run polling = frs_finish(
            DEMO("1.db", device, "--poll", "--iterations", frs_test_format("%d", counts[1])));
        struct frs_run other = frs_finish(plain);
        for (size_t i = 0; i < FRS_COUNT(load); i++) {
            kill(-load[i].pid, SIGKILL);
            frs_finish(load[i]);
        }
        ck_assert(polling.status == 0 && other.status == 0);
        for (int i = 0; i < 2; i++) {
            const char *path = frs_test_format("%d.db", i);
            assert_verdict(FRESHET("diff", path, i ? "0.db" : "1.db", "--format", "csv"), 0, "");
            assert_verdict(FRESHET("check", path, "--format", "csv"), 0, "");
            frs_assert_status(FRESHET("diff", path, "--save", "baseline", "-f"), 0);
            if (counts[i] > 4) {
                const char *text = without_settled_facts(frs_read_file("baseline", NULL));
                first = first ? first : text;
                ck_assert_str_eq(text, first);
            }
        }
    }
}

FRS_TEST(real_blocking_copies_are_a_regression_and_their_removal_is_not)
{
    const char *good = frs_real_trace("kineto/pg509_nonblocking.json.gz");
    const char *bad = frs_real_trace("kineto/pg509_blocking.json.gz");
    assert_verdict(FRESHET("diff", good, bad, "--format", "csv"), 1,
                   "new-sync:99 new-sync:100 new-pageable-copy:100 lost-overlap:1");
    assert_verdict(FRESHET("diff", bad, good, "--format", "csv"), 0,
                   "new-overlap:1 removed-sync:1 removed-sync:1 removed-pageable-copy:1");
}

FRS_TEST(real_waits_that_one_profiler_left_unresolved_fail_no_build)
{
    const char *early = frs_real_trace("kineto/a100_alexnet_sync_early.json.gz");
    const char *later = frs_real_trace("kineto/a100_alexnet_sync.json.gz");
    frs_assert_status(FRESHET("diff", early, later), 0);
    frs_assert_status(FRESHET("diff", later, early), 0);
}

FRS_TEST(real_waivers_follow_work_to_the_autograd_thread)
{
    /* The range is the main thread's, and all but 18 of its ops are launched by another. */
    const char *trace = frs_real_trace("kineto/a100_nccl.json.gz");
    struct frs_run run = FRESHET("check", trace, "--sql", "any=SELECT id AS op_id FROM ops",
                                 "--waive", "any,range=## backward ##");
    frs_assert_contains(run.out, ", 2391 waived");
}

FRS_TEST(real_traces_equal_themselves_and_their_baselines)
{
    glob_t traces;
    ck_assert_int_eq(glob(frs_test_format("%s/../{kineto,nsys}/*", frs_real_trace("kineto")),
                          GLOB_BRACE, NULL, &traces),
                     0);
    for (size_t i = 0; i < traces.gl_pathc; i++) {
        frs_assert_status(FRESHET("import", traces.gl_pathv[i], "-f", "-o", "t.db"), 0);
        frs_assert_status(FRESHET("diff", "t.db", "--save", "baseline", "-f"), 0);
        assert_verdict(FRESHET("diff", "t.db", "t.db", "--format", "csv"), 0, "");
        assert_verdict(FRESHET("diff", "baseline", "t.db", "--format", "csv"), 0, "");
        struct frs_run check = FRESHET("check", "t.db", "--format", "csv");
        ck_assert_msg(check.status < 2 && !strstr(rules_in(check), "hang") &&
                          !strstr(rules_in(check), "race") &&
                          !strstr(rules_in(check), "unrecorded"),
                      "%s: %s", traces.gl_pathv[i], check.out);
    }
    globfree(&traces);
}
