/* What a report says about each process's focus that no public view holds. */
#include "analysis/explain/derived.h"

/* From when the first step began to when the last one ended. */
static struct frs_interval time_of_steps(const struct frs_analysis *analysis)
{
    struct frs_interval time = {FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    frs_vec_each(loop, &analysis->steps->loops) {
        const struct frs_interval *steps = analysis->step_times + loop->first_step;
        time.start_ns = FRS_MIN(time.start_ns, steps->start_ns);
        time.end_ns = FRS_MAX(time.end_ns, steps[loop->step_count - 1].end_ns);
    }
    return time;
}

static int derive_process_focus(struct frs_derivation *out)
{
    struct frs_analysis *analysis = out->analysis;
    int err = frs_analysis_open_steps(analysis);
    if (err)
        return err;
    struct frs_interval steps = time_of_steps(analysis);
    int64_t set_up_ns = 0, tear_down_ns = 0;
    /* No call of the trace need have launched what runs before the first step. */
    int64_t earlier_ns =
        analysis->by_start.count && analysis->steps->loops.count
            ? steps.start_ns - frs_op_times(analysis, analysis->by_start.items[0]).start_ns
            : 0;
    for (uint32_t call = 0; call < analysis->schedule->call_count; call++) {
        enum frs_phase phase = frs_phase_of_call(analysis->steps, call);
        if (phase == FRS_PHASE_STEADY)
            continue;
        struct frs_interval time = frs_call_times(analysis, call);
        if (phase == FRS_PHASE_SET_UP)
            set_up_ns = FRS_MAX(set_up_ns, steps.start_ns - time.start_ns);
        if (phase == FRS_PHASE_TEAR_DOWN && time.end_ns != FRS_NULL)
            tear_down_ns = FRS_MAX(tear_down_ns, time.end_ns - steps.end_ns);
    }
    struct frs_schedule_summary summary = frs_schedule_summary(analysis->schedule);
    return frs_emit(out, (int64_t)frs_focus_ops(analysis)->count,
                    frs_time_set_length(&analysis->focus.all), analysis->focus.is_steady,
                    earlier_ns, set_up_ns, tear_down_ns, (int64_t)summary.launches_without_op,
                    (int64_t)summary.failed_launches, summary.unseen_ns);
}

FRS_DERIVED_TABLE(process_focus, (.derive = derive_process_focus), FRS_INT(ops), FRS_INT(span_ns),
                  FRS_INT(is_steady), FRS_INT(earlier_ns), FRS_INT(set_up_ns),
                  FRS_INT(tear_down_ns), FRS_INT(launches_without_op), FRS_INT(failed_launches),
                  FRS_INT(unseen_ns));
