/*
 * Lost dependencies. Each `after` fact of the base says that one item followed another. For each
 * run of the first in the new trace, the graph is asked whether the matching run of the other still
 * comes before it, by any path. Facts that both outlines share need no asking.
 *
 * A run must have the edge only if all runs like it had it in the base. An edge that came and went
 * is lost only if no run has it now.
 */
#include "analysis/gate/diff/graphs.h"
#include "analysis/gate/diff/memory.h"
#include "analysis/gate/diff/spared.h"
#include "analysis/gate/rules.h"
#include "analysis/races/removal.h"
#include "schedule/graph/order.h"

/* Any edge will do to clear it, even one that is inferred or that a poll made. */
static bool is_ordered(const struct frs_full_outline *full, uint32_t source, uint32_t run)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    struct frs_scheduled_call first = frs_schedule_call(schedule, full->runs.items[source].call);
    return frs_run_stream(full, source) == frs_run_stream(full, run) ||
           frs_may_be_ordered(full->analysis, first.first_op + first.op_count - 1,
                              frs_run_op(full, run));
}

static bool left_default_stream(const struct frs_comparison *comparison, uint32_t item)
{
    struct frs_fact_key key = {item, FRS_FACT_LEGACY, FRS_NONE, 0};
    return frs_outline_fact(comparison->base.outline, key) &&
           !frs_counterpart(&comparison->base, &comparison->new, key);
}

static bool shares_no_memory(const struct frs_comparison *comparison, uint32_t source, uint32_t run)
{
    const struct frs_full_outline *full = comparison->full;
    struct frs_scheduled_call first =
        frs_schedule_call(full->analysis->schedule, full->runs.items[source].call);
    bool is_harmless;
    int err = frs_lost_order_is_harmless(full->analysis, first.first_op + first.op_count - 1,
                                         frs_run_op(full, run), &is_harmless);
    comparison->findings->err = err ? err : comparison->findings->err;
    return is_harmless;
}

/*
 * Order that was a side effect of something now fixed is no dependency, but worth a look,
 * unless its loss is seen to leave a race.
 */
static void report(struct frs_comparison *comparison, const struct frs_fact *fact, uint32_t source,
                   uint32_t run)
{
    const struct frs_diff_side *base = &comparison->base;
    bool is_side_effect = fact->reason == FRS_REASON_HOST || fact->reason == FRS_REASON_LEGACY
                              ? comparison->has_lost_stall
                              : fact->reason == FRS_REASON_STREAM &&
                                    (left_default_stream(comparison, fact->key.item) ||
                                     left_default_stream(comparison, fact->key.object));
    const struct frs_item_run *runs = comparison->full->runs.items;
    bool may_be_hidden =
        frs_window_may_hide_order(comparison->full->analysis, runs[source].call, runs[run].call);
    bool is_harmless = shares_no_memory(comparison, source, run);
    bool is_race = frs_runs_race(comparison, source, run);
    struct frs_violation violation = {
        .rule = is_side_effect && !is_race ? FRS_RULE_NEW_OVERLAP : FRS_RULE_LOST_DEPENDENCY,
        .call = runs[run].call,
        .op = frs_run_op(comparison->full, run),
        .detail = is_harmless ? "; no ops that lost their order share memory"
                  : is_race   ? "; that leaves a race, which 'freshet check' shows"
                              : NULL,
        /* Where it is harmless too, the note of what was fixed says all. */
        .cause = is_side_effect && is_harmless ? FRS_SEVERITY_WARNING : FRS_SEVERITY_OFF,
        .at_most_warns = is_harmless || may_be_hidden || comparison->new.outline->hides_waits ||
                         (!is_race && frs_edge_is_guessed(base, &comparison->new, fact->key.object,
                                                          fact->key.item))};
    frs_findings_add(comparison->findings, violation,
                     "%s no longer waits for %s, as it did by %s order",
                     frs_item_name(&comparison->new, base->items[fact->key.item]),
                     frs_item_name(&comparison->new, base->items[fact->key.object]),
                     frs_word(&frs_reasons, fact->reason));
}

/* Whether the base had the edge in every run of the item that is like this one. */
static bool is_required(const struct frs_comparison *comparison, const struct frs_fact *fact,
                        uint32_t ordinal)
{
    const struct frs_diff_side *base = &comparison->base;
    const struct frs_item *item = frs_side_item(base, fact->key.item);
    if (base->changed[item->scope] || base->changed[frs_side_item(base, fact->key.object)->scope])
        return false;
    bool is_like = item->runs == FRS_MANY || ordinal == 0 || !fact->missed ||
                   frs_runs_pair_off(base, &comparison->new, fact->key.item);
    return is_like && (fact->held & ~fact->missed & frs_class_bit(item, ordinal));
}

/*
 * Reports the runs that lack the edge: `all`, or only those that must have it. Returns whether any
 * has it or must.
 */
static bool ask_each_run(struct frs_comparison *comparison, const struct frs_fact *fact, bool all)
{
    const struct frs_full_outline *full = comparison->full;
    uint32_t item = comparison->base.items[fact->key.item];
    bool is_gone = fact->missed && !frs_counterpart(&comparison->base, &comparison->new, fact->key);
    bool is_settled = false;
    for (uint32_t i = full->by_item.starts[item]; i < full->by_item.starts[item + 1]; i++) {
        uint32_t run = full->by_item.members[i];
        uint32_t source =
            frs_run_back(full, comparison->base.items[fact->key.object], run, fact->key.number);
        if (source == FRS_NONE)
            continue;
        bool must = frs_base_reaches(comparison, run) && frs_base_reaches(comparison, source) &&
                    (all || is_required(comparison, fact, full->runs.items[run].ordinal) ||
                     (is_gone && frs_base_waited_unless_polled(comparison, source, run)));
        if (is_settled && !must)
            continue;
        bool has_it = is_ordered(full, source, run);
        if (must && !has_it)
            report(comparison, fact, source, run);
        is_settled |= must || has_it;
    }
    return is_settled;
}

static void judge_fact(struct frs_comparison *comparison, const struct frs_fact *fact)
{
    const struct frs_diff_side *base = &comparison->base, *new = &comparison->new;
    uint32_t from = base->items[fact->key.object], to = base->items[fact->key.item];
    if (from == FRS_NONE || to == FRS_NONE || fact->key.number == FRS_MAX_BACK ||
        frs_order_is_kept(fact, frs_counterpart(base, new, fact->key)))
        return;
    /* How far back an edge reaches can depend on a loop's length, or on the order of the calls. */
    bool is_far = fact->key.number >= FRS_FAR_BACK && !frs_counterpart(base, new, fact->key);
    bool is_changed = base->changed[frs_side_item(base, fact->key.item)->scope];
    if ((is_far || is_changed) &&
        frs_has_order(new->outline, from, to, is_changed ? 0 : FRS_FAR_BACK))
        return;
    /* An edge that only some runs had is lost if none has it now, in a loop as long. */
    bool is_as_long =
        !fact->missed || frs_side_item(new, to)->runs >= frs_side_item(base, fact->key.item)->runs;
    if (!ask_each_run(comparison, fact, false) && is_as_long)
        ask_each_run(comparison, fact, true);
}

int frs_find_lost_dependencies(struct frs_comparison *comparison)
{
    frs_vec_each(fact, &comparison->base.outline->facts) {
        if (fact->key.kind == FRS_FACT_AFTER)
            judge_fact(comparison, fact);
    }
    return frs_find_lost_graph_edges(comparison);
}
