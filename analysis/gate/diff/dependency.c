/* Lost dependencies: each edge of the base is put to the new run's graph as a question. */
#include "analysis/gate/diff/compare.h"

/* Any edge will do to clear it, even one that is inferred or that a poll made. */
static bool is_ordered(const struct frs_outlined_trace *outlined, uint32_t source, uint32_t run)
{
    const struct frs_schedule *schedule = outlined->analysis->schedule;
    struct frs_scheduled_call first =
        frs_schedule_call(schedule, outlined->runs.items[source].call);
    return frs_run_stream(outlined, source) == frs_run_stream(outlined, run) ||
           frs_may_be_ordered(outlined->analysis, first.first_op + first.op_count - 1,
                              frs_run_op(outlined, run));
}

static bool left_default_stream(const struct frs_comparison *comparison, uint32_t step)
{
    struct frs_fact_key key = {step, FRS_FACT_LEGACY, FRS_NONE, 0};
    return frs_outline_fact(comparison->base.outline, key) &&
           !frs_counterpart(&comparison->base, &comparison->new, key);
}

/* Order that was a side effect of something now fixed is no dependency, but worth a look. */
static void report(const struct frs_comparison *comparison, const struct frs_fact *fact,
                   uint32_t source, uint32_t run)
{
    const struct frs_side *base = &comparison->base;
    bool is_side_effect = fact->reason == FRS_REASON_HOST || fact->reason == FRS_REASON_LEGACY
                              ? comparison->is_relieved
                              : fact->reason == FRS_REASON_STREAM &&
                                    (left_default_stream(comparison, fact->key.step) ||
                                     left_default_stream(comparison, fact->key.object));
    const struct frs_run_of_step *runs = comparison->outlined->runs.items;
    bool may_be_hidden = frs_window_may_hide_order(comparison->outlined->analysis,
                                                   runs[source].call, runs[run].call);
    struct frs_breach breach = {
        .rule = is_side_effect ? FRS_RULE_NEW_OVERLAP : FRS_RULE_LOST_DEPENDENCY,
        .call = runs[run].call,
        .op = frs_run_op(comparison->outlined, run),
        .is_mild = may_be_hidden || comparison->new.outline->is_blind ||
                   base->guessed[fact->key.step] || base->guessed[fact->key.object]};
    frs_findings_add(comparison->findings, breach,
                     "%s no longer waits for %s, as it did by %s order",
                     frs_step_name(&comparison->new, base->steps[fact->key.step]),
                     frs_step_name(&comparison->new, base->steps[fact->key.object]),
                     frs_word(&frs_reasons, fact->reason));
}

/* Whether the base had the edge in every run of the step that is like this one. */
static bool is_required(const struct frs_comparison *comparison, const struct frs_fact *fact,
                        uint32_t ordinal)
{
    const struct frs_side *base = &comparison->base;
    const struct frs_step *step = frs_side_step(base, fact->key.step);
    if (base->changed[step->scope] || base->changed[frs_side_step(base, fact->key.object)->scope])
        return false;
    bool is_like = step->runs == FRS_MANY || ordinal == 0 || !fact->missed ||
                   frs_runs_pair_off(base, &comparison->new, fact->key.step);
    return is_like && (fact->held & ~fact->missed & frs_class_bit(step, ordinal));
}

/*
 * Reports the runs that lack the edge: `all`, or only those that must have it. Returns whether any
 * has it or must.
 */
static bool ask_each_run(const struct frs_comparison *comparison, const struct frs_fact *fact,
                         bool all)
{
    const struct frs_outlined_trace *outlined = comparison->outlined;
    uint32_t step = comparison->base.steps[fact->key.step];
    bool is_gone = fact->missed && !frs_counterpart(&comparison->base, &comparison->new, fact->key);
    bool is_settled = false;
    for (uint32_t i = outlined->by_step.starts[step]; i < outlined->by_step.starts[step + 1]; i++) {
        uint32_t run = outlined->by_step.members[i];
        uint32_t source =
            frs_run_back(outlined, comparison->base.steps[fact->key.object], run, fact->key.number);
        if (source == FRS_NONE)
            continue;
        bool must = frs_base_reaches(comparison, run) && frs_base_reaches(comparison, source) &&
                    (all || is_required(comparison, fact, outlined->runs.items[run].ordinal) ||
                     (is_gone && frs_base_waited_unless_polled(comparison, source, run)));
        if (is_settled && !must)
            continue;
        bool has_it = is_ordered(outlined, source, run);
        if (must && !has_it)
            report(comparison, fact, source, run);
        is_settled |= must || has_it;
    }
    return is_settled;
}

static void judge_fact(const struct frs_comparison *comparison, const struct frs_fact *fact)
{
    const struct frs_side *base = &comparison->base, *new = &comparison->new;
    uint32_t from = base->steps[fact->key.object], to = base->steps[fact->key.step];
    if (from == FRS_NONE || to == FRS_NONE || fact->key.number == FRS_MAX_BACK ||
        frs_order_is_kept(fact, frs_counterpart(base, new, fact->key)))
        return;
    /* How far back an edge reaches can depend on a loop's length, or on the order of the calls. */
    bool is_far = fact->key.number >= FRS_FAR_BACK && !frs_counterpart(base, new, fact->key);
    bool is_changed = base->changed[frs_side_step(base, fact->key.step)->scope];
    if ((is_far || is_changed) &&
        frs_has_order(new->outline, from, to, is_changed ? 0 : FRS_FAR_BACK))
        return;
    /* An edge that only some runs had is lost if none has it now, in a loop as long. */
    bool is_as_long =
        !fact->missed || frs_side_step(new, to)->runs >= frs_side_step(base, fact->key.step)->runs;
    if (!ask_each_run(comparison, fact, false) && is_as_long)
        ask_each_run(comparison, fact, true);
}

void frs_find_lost_dependencies(struct frs_comparison *comparison)
{
    frs_vec_each(fact, &comparison->base.outline->facts) {
        if (fact->key.kind == FRS_FACT_AFTER)
            judge_fact(comparison, fact);
    }
}
