/* The derived table of steps, which schedule/steps/ finds. */
#include "analysis/explain/derived.h"
#include "analysis/explain/usage.h"

/* A focus on the steady steps still lists the warm-up. */
static bool is_shown(const struct frs_analysis *analysis, const struct frs_loop *loop,
                     struct frs_interval ran)
{
    const struct frs_focus *focus = &analysis->focus;
    return (!focus->process_id || focus->process_id == loop->process_id) &&
           (!focus->calls || (focus->is_steady && !focus->is_in_range) ||
            frs_time_set_meets(&focus->all, ran));
}

static int emit_loop(struct frs_derivation *out, uint32_t index, const struct frs_usage *usages)
{
    const struct frs_analysis *analysis = out->analysis;
    const struct frs_loop *loop = &analysis->steps->loops.items[index];
    struct frs_step_time time;
    int err = frs_loop_time(analysis->steps, index, analysis->step_times, &time);
    for (uint32_t i = loop->first_step; !err && i < loop->first_step + loop->step_count; i++) {
        const struct frs_program_step *step = &analysis->steps->steps.items[i];
        const struct frs_nested_range *mark = step->mark;
        struct frs_interval ran = analysis->step_times[i];
        if (!is_shown(analysis, loop, ran))
            continue;
        err =
            frs_emit(out, mark ? mark->id : FRS_NULL,
                     mark ? mark->thread_id : analysis->schedule->threads[loop->thread].id,
                     mark ? frs_derived_text(out, mark->name) : FRS_NULL, i - loop->first_step + 1,
                     ran.end_ns - ran.start_ns, time.median_ns, usages[i].ops, usages[i].busy_ns,
                     step->phase, loop->process_id, loop->number, ran.start_ns, ran.end_ns);
    }
    return err;
}

static int derive_steps(struct frs_derivation *out)
{
    struct frs_analysis *analysis = out->analysis;
    int err = frs_analysis_open_steps(analysis);
    if (err)
        return err;
    struct frs_usage *usages = calloc(analysis->steps->steps.count + 1, sizeof *usages);
    if (!usages)
        return frs_fail_memory();
    frs_vec_each(op, &analysis->by_start) {
        uint32_t call = frs_schedule_op(analysis->schedule, *op).call;
        uint32_t step = call == FRS_NONE ? FRS_NONE : frs_step_of_call(analysis->steps, call);
        if (step != FRS_NONE)
            frs_usage_add(&usages[step], frs_op_times(analysis, *op));
    }
    for (uint32_t loop = 0; !err && loop < analysis->steps->loops.count; loop++)
        err = emit_loop(out, loop, usages);
    free(usages);
    return err;
}

FRS_DERIVED_TABLE(steps, (.derive = derive_steps), FRS_INT(range_id), FRS_INT(thread_id),
                  FRS_TEXT(name), FRS_INT(number), FRS_INT(duration_ns), FRS_INT(median_ns),
                  FRS_INT(ops), FRS_INT(busy_ns), FRS_WORD(phase, frs_phases), FRS_INT(process_id),
                  FRS_INT(loop), FRS_INT(start_ns), FRS_INT(end_ns));
