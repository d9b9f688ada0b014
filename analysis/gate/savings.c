/* What the fix of a finding would take off the span, by simulation. */
#include "analysis/gate/findings.h"
#include "schedule/what_if/predict.h"

enum {
    MAX_SIMULATED_FIXES = 5 /* each takes a pass over the whole trace */
};

/* FRS_CHANGE_KINDS if no what-if stands for the fix. */
static enum frs_change_kind change_for(const struct frs_finding *finding)
{
    switch (finding->rule_number) {
    case FRS_RULE_HOST_SYNC:
    case FRS_RULE_NEW_SYNC:
        return FRS_CHANGE_REMOVE_SYNC;
    case FRS_RULE_PAGEABLE_COPY:
    case FRS_RULE_NEW_PAGEABLE_COPY:
        return FRS_CHANGE_PIN;
    case FRS_RULE_DEFAULT_STREAM:
    case FRS_RULE_NEW_DEFAULT_STREAM:
        return FRS_CHANGE_LEAVE_LEGACY;
    default:
        return FRS_CHANGE_KINDS;
    }
}

static int estimate(const struct frs_reference *reference, struct frs_finding *finding)
{
    struct frs_what_if fix = {0};
    struct frs_outcome after;
    int err = frs_what_if_add(&fix, change_for(finding), NULL);
    frs_vec_each(id, &finding->call_ids)
        err =
            err ? err : frs_vec_push(&fix.changes.items->call_ids, (struct frs_id_span){*id, *id});
    err = err ? err : frs_predict(reference, &fix, FRS_ESTIMATE_LIKELY, NULL, &after);
    if (!err)
        finding->saved_ns = FRS_MAX(reference->plain.span_ns - after.span_ns, 0);
    frs_what_if_free(&fix);
    return err == -ENOENT ? 0 : err;
}

int frs_estimate_savings(struct frs_findings *findings)
{
    struct frs_analysis *analysis = findings->analysis;
    struct frs_predictor predictor = {0};
    struct frs_reference reference;
    int simulated = 0;
    int err = 0;
    if (frs_trace_is_emulated(analysis->trace))
        return 0;
    frs_vec_each(finding, &findings->list) {
        if (err || change_for(finding) == FRS_CHANGE_KINDS || !finding->call_ids.count ||
            simulated == MAX_SIMULATED_FIXES)
            continue;
        if (simulated++ == 0) {
            err = frs_analysis_open_steps(analysis);
            err = err ? err : frs_predictor_init(&predictor, analysis->schedule, analysis->steps);
            err = err ? err : frs_reference_init(&reference, &predictor);
            err = err ? err
                      : frs_predict(&reference, NULL, FRS_ESTIMATE_LIKELY, NULL, &reference.plain);
        }
        err = err ? err : estimate(&reference, finding);
    }
    frs_predictor_free(&predictor);
    /* A trace that cannot be simulated still has its findings. */
    return err == -ENOMEM ? err : 0;
}
