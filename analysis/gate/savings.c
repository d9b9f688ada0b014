/* What the fix of a finding would take off the span, by simulation. */
#include "analysis/gate/findings.h"
#include "schedule/graph/measures.h"
#include "schedule/simulate/simulate.h"
#include "schedule/what_if/what_if.h"

enum {
    MAX_SIMULATED_FIXES = 5 /* each takes a pass over the whole trace */
};

static int simulate_span(const struct frs_schedule *schedule, const struct frs_model *model,
                         const struct frs_what_if *what_if, int64_t *span_ns)
{
    struct frs_simulation run = {0};
    struct frs_activity activity = {0};
    struct frs_schedule *changed = NULL;
    int err = what_if ? frs_what_if_apply(schedule, what_if, NULL, &changed) : 0;
    schedule = changed ? changed : schedule;
    if (!err)
        err = frs_simulate(schedule, model, NULL, &run);
    if (!err)
        err = frs_measure_activity(schedule, run.times, &activity);
    frs_times_free(run.times);
    frs_schedule_free(changed);
    *span_ns = activity.span_ns;
    return err;
}

static bool describe_fix(const struct frs_finding *finding, struct frs_what_if *fix)
{
    struct frs_ids calls = {finding->call_ids.items, finding->call_ids.count};
    switch (finding->rule_number) {
    case FRS_RULE_HOST_SYNC:
    case FRS_RULE_NEW_SYNC:
    case FRS_RULE_PAGEABLE_COPY:
    case FRS_RULE_NEW_PAGEABLE_COPY:
        *fix = (struct frs_what_if){.sync_calls = calls};
        return true;
    case FRS_RULE_DEFAULT_STREAM:
    case FRS_RULE_NEW_DEFAULT_STREAM:
        *fix = (struct frs_what_if){.freed_calls = calls};
        return true;
    default:
        return false;
    }
}

int frs_estimate_savings(struct frs_findings *findings)
{
    struct frs_schedule *schedule = findings->analysis->schedule;
    struct frs_model model = {0};
    int64_t before_ns = 0;
    int simulated = 0;
    int err = 0;
    if (frs_trace_is_emulated(schedule->trace))
        return 0;
    frs_vec_each(finding, &findings->list) {
        struct frs_what_if fix;
        if (!describe_fix(finding, &fix) || simulated == MAX_SIMULATED_FIXES)
            continue;
        if (simulated++ == 0 && ((err = frs_model_fit(schedule, &model)) ||
                                 (err = simulate_span(schedule, &model, NULL, &before_ns))))
            break;
        int64_t after_ns;
        if ((err = simulate_span(schedule, &model, &fix, &after_ns)))
            break;
        finding->saved_ns = FRS_MAX(before_ns - after_ns, 0);
    }
    frs_model_free(&model);
    /* A trace that cannot be simulated still has its findings. */
    return err == -ENOMEM ? err : 0;
}
