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
    int64_t set_up_ns = 0, tear_down_ns = 0, launches_without_op = 0, failed_launches = 0;
    for (uint32_t call = 0; call < analysis->schedule->call_count; call++) {
        const struct frs_call_row *row = frs_schedule_call(analysis->schedule, call).shape;
        launches_without_op +=
            analysis->schedule->list.calls.items[call].defect == FRS_DEFECT_NO_OP;
        failed_launches += row->result != FRS_RESULT_SUCCESS && row->result != FRS_NULL &&
                           frs_action_kind(row->action) == FRS_CALL_ENQUEUE;
        enum frs_phase phase = frs_phase_of_call(analysis->steps, call);
        struct frs_interval time = frs_call_times(analysis, call);
        if (phase == FRS_PHASE_SET_UP)
            set_up_ns = FRS_MAX(set_up_ns, steps.start_ns - time.start_ns);
        if (phase == FRS_PHASE_TEAR_DOWN && time.end_ns != FRS_NULL)
            tear_down_ns = FRS_MAX(tear_down_ns, time.end_ns - steps.end_ns);
    }
    return frs_emit(out, (int64_t)frs_focus_ops(analysis)->count,
                    frs_time_set_length(&analysis->focus.all), analysis->focus.is_steady, set_up_ns,
                    tear_down_ns, launches_without_op, failed_launches,
                    frs_schedule_summary(analysis->schedule).unseen_ns);
}

FRS_DERIVED_TABLE(process_focus, (.derive = derive_process_focus), FRS_INT(ops), FRS_INT(span_ns),
                  FRS_INT(is_steady), FRS_INT(set_up_ns), FRS_INT(tear_down_ns),
                  FRS_INT(launches_without_op), FRS_INT(failed_launches), FRS_INT(unseen_ns));
