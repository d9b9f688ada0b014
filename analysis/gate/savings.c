/* What the fix of a finding would take off the span, by simulation. */
#include "analysis/gate/findings.h"
#include "common/jobs.h"
#include "schedule/what_if/predict.h"
#include "schema/processes.h"

enum {
    MAX_SIMULATED_FIXES = 5 /* each takes a pass over the graph */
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

/* The findings that are simulated on one analysis. */
struct batch {
    uint32_t process;
    struct frs_finding *findings[MAX_SIMULATED_FIXES];
    size_t count;
};

static int estimate_all(struct frs_analysis *analysis, const struct batch *batch)
{
    struct frs_predictor predictor = {0};
    struct frs_reference reference;
    int err = frs_analysis_open_steps(analysis);
    err = err ? err : frs_predictor_init(&predictor, analysis->schedule, analysis->steps);
    err = err ? err : frs_reference_init(&reference, &predictor);
    err = err ? err : frs_predict(&reference, NULL, FRS_ESTIMATE_LIKELY, NULL, &reference.plain);
    for (size_t i = 0; !err && i < batch->count; i++)
        err = estimate(&reference, batch->findings[i]);
    frs_predictor_free(&predictor);
    /* A trace that cannot be simulated still has its findings. */
    return err == -ENOMEM ? err : 0;
}

struct batches {
    struct frs_trace *trace;
    struct batch list[MAX_SIMULATED_FIXES];
    size_t count;
};

static int estimate_in_process(size_t index, struct frs_watcher watcher, void *context)
{
    (void)watcher;
    const struct batches *batches = context;
    struct frs_analysis analysis = {0};
    int err =
        frs_trace_open_processes(batches->trace, &batches->list[index].process, 1, &analysis.trace);
    err = err ? err : estimate_all(&analysis, &batches->list[index]);
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
    return err;
}

/* Where processes were judged apart, a fix is simulated in the one that it held up longest. */
int frs_estimate_savings(struct frs_findings *findings)
{
    struct batches batches = {.trace = findings->analysis->trace};
    size_t simulated = 0;
    if (frs_trace_is_emulated(batches.trace))
        return 0;
    frs_vec_each(finding, &findings->list) {
        if (change_for(finding) == FRS_CHANGE_KINDS || !finding->call_ids.count ||
            simulated++ >= MAX_SIMULATED_FIXES)
            continue;
        struct batch *batch = batches.list;
        while (batch->count && batch->process != finding->worst_process)
            batch++;
        batches.count += batch->count == 0;
        batch->process = finding->worst_process;
        batch->findings[batch->count++] = finding;
    }
    if (findings->analysis->schedule)
        return batches.count ? estimate_all(findings->analysis, batches.list) : 0;
    return frs_run_tasks(&(struct frs_tasks){batches.count, 2 * frs_process_bytes(batches.trace),
                                             estimate_in_process, .context = &batches});
}
