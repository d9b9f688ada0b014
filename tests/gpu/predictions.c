/* What-ifs beside the real change, on programs that have the fix behind a flag. */
#include <string.h>

#include "tests/gpu/probe.h"

static const char *const programs[][3] = {
    {"graph", "--graph=*"},
    {"sync", "--remove-sync=aten::item"},
    {"pin", "--pin=memcpy HtoD@range=step", "--remove-sync=*@range=step"},
    {"overlap", "--side-stream=memcpy HtoD@range=step"},
    {"load", "--scale-host=load=0"},
};

static void record(const char *name, const char *flag, const char *path)
{
    finish_workload(START(frs_built("freshet"), "record", "-o", path, "--", "python3",
                          frs_built("tests/gpu/fixes.py"), name, flag));
    frs_keep_trace(path, frs_test_format("%s_%s", name, flag ? "after" : "before"));
}

static double member_us(struct frs_run run, const char *key)
{
    frs_assert_status(run, 0);
    const char *member = strstr(run.out, frs_test_format("\"%s\": ", key));
    double us = member ? strtod(member + strlen(key) + 4, NULL) / 1000 : 0;
    ck_assert_msg(us > 0, "no %s in %.2000s", key, run.out);
    return us;
}

/* How near they come is a finding about the model, and no failure. */
FRS_TEST_LOOP(predicted_and_measured_steps, FRS_COUNT(programs))
{
    frs_use_gpu();
    const char *const *program = programs[_i];
    record(program[0], NULL, "before.db");
    record(program[0], "--fixed", "after.db");
    struct frs_run predicted =
        FRESHET("replay", "before.db", "--device=sim", "--format=json", program[1], program[2]);
    double after_us = member_us(FRESHET("replay", "after.db", "--device=sim", "--format=json"),
                                "recorded_step_ns");
    double likely_us = member_us(predicted, "replayed_step_ns");
    measured("%s: before %.0f us, predicted %.0f (%.0f to %.0f), measured %.0f: %+.1f%%",
             program[0], member_us(predicted, "recorded_step_ns"), likely_us,
             member_us(predicted, "low_step_ns"), member_us(predicted, "high_step_ns"), after_us,
             100 * (likely_us / after_us - 1));
}
