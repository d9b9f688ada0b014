/*
 * What the new run has in excess of the base (excess.h) is a regression, and what it lacks is a
 * note. The trace is walked again, so that each occurrence is reported at its own call.
 * stalls.c has the last word on syncs and pageable copies, and waits.c on waits between threads.
 */
#include <string.h>

#include "analysis/gate/diff/causes.h"
#include "analysis/gate/diff/excess.h"
#include "analysis/gate/diff/spared.h"
#include "analysis/gate/diff/stalls.h"
#include "analysis/gate/diff/waits.h"
#include "analysis/gate/rules.h"

struct gains {
    struct frs_comparison *comparison;
    const struct frs_excess *excesses;
    /* By action: the calls after a run so far that the base was spared, less those used. */
    struct allowance {
        uint32_t run, count;
    } allowances[FRS_ACTION_COUNT];
    struct frs_stalls stalls;
    FRS_VEC(struct frs_occurrence) legacy; /* reported last, since it may follow from a stall */
};

static void report_event(const struct frs_comparison *comparison,
                         const struct frs_occurrence *occurrence)
{
    const struct frs_diff_side *base = &comparison->base, *new = &comparison->new;
    uint32_t match = new->items[occurrence->key.item];
    if (match == FRS_NONE || frs_counterpart(new, base, occurrence->key))
        return;
    const struct frs_item *item = frs_side_item(base, match);
    for (uint32_t i = item->first_fact; i < item->first_fact + item->fact_count; i++) {
        struct frs_fact_key key = base->outline->facts.items[i].key;
        if (key.kind != FRS_FACT_EVENT)
            continue;
        frs_findings_add(comparison->findings,
                         frs_violation(FRS_RULE_CHANGED_FLAGS, occurrence->call, FRS_NONE),
                         "%s is for an event with the flags '%s', where the base has '%s'",
                         frs_call_name(comparison->full->analysis, occurrence->call),
                         frs_outline_string(new->outline, occurrence->key.object),
                         frs_outline_string(base->outline, key.object));
        return;
    }
}

static void report_legacy(struct frs_comparison *comparison, const struct frs_occurrence *work)
{
    struct frs_violation violation = frs_effect(comparison, FRS_RULE_NEW_DEFAULT_STREAM, work->call,
                                                frs_run_op(comparison->full, work->run));
    /* PyTorch runs a collective on its caller's stream, unless it is asynchronous. */
    if (frs_schedule_op(comparison->full->analysis->schedule, violation.op).is_collective)
        violation.cause = FRS_MAX(violation.cause, comparison->move_cause);
    frs_note_cause(comparison, violation.rule, work->call,
                   frs_findings_add(comparison->findings, violation,
                                    "%s by %s now uses the default stream",
                                    frs_item_name(&comparison->new, work->key.item),
                                    frs_call_name(comparison->full->analysis, work->call)));
}

/*
 * Syncs in a row are told apart by number. If a poll spared the base the first of two, its only one
 * has number 0, and here the second seems new. So each call that was spared excuses one in excess.
 */
static bool is_excused_by_polls(struct gains *gains, const struct frs_occurrence *occurrence,
                                bool is_excess)
{
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_schedule *schedule = comparison->full->analysis->schedule;
    struct allowance *allowance =
        &gains->allowances[frs_schedule_call(schedule, occurrence->call).shape->action];
    if (allowance->run != occurrence->run)
        *allowance = (struct allowance){.run = occurrence->run};
    allowance->count += frs_base_was_spared(comparison, occurrence->call);
    if (!is_excess)
        return false;
    if (allowance->count > 0) {
        allowance->count--;
        return true;
    }
    /* Where the base lacked the call in some runs, it did not lack it in this one. */
    const struct frs_fact *theirs =
        frs_counterpart(&comparison->new, &comparison->base, occurrence->key);
    return theirs && theirs->missed && frs_base_had_wait(comparison, occurrence->call);
}

static int judge_occurrence(const struct frs_occurrence *occurrence, void *context)
{
    struct gains *gains = context;
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_outline *outline = comparison->new.outline;
    const struct frs_item_run *run = &comparison->full->runs.items[occurrence->run];
    const struct frs_fact *fact = frs_outline_fact(outline, occurrence->key);
    struct frs_excess excess = gains->excesses[fact - outline->facts.items];
    bool is_excess =
        (excess.classes & frs_class_bit(&outline->items.items[run->item], run->ordinal)) &&
        run->trip >= excess.from_trip;
    enum frs_fact_kind kind = occurrence->key.kind;
    bool was_spared = frs_base_was_spared(comparison, occurrence->call);
    if (kind == FRS_FACT_EVENT && !was_spared)
        report_event(comparison, occurrence);
    if ((kind == FRS_FACT_SYNC || kind == FRS_FACT_WAIT) &&
        is_excused_by_polls(gains, occurrence, is_excess))
        return 0;
    if (kind == FRS_FACT_SYNC || kind == FRS_FACT_PAGEABLE)
        return frs_stalls_consider(&gains->stalls, occurrence, is_excess);
    if (is_excess && kind == FRS_FACT_LEGACY)
        return frs_vec_push(&gains->legacy, *occurrence);
    if (is_excess)
        frs_judge_new_wait(comparison, occurrence->call);
    return comparison->findings->err;
}

static void report_loss(struct gains *gains, const struct frs_fact *fact)
{
    struct frs_comparison *comparison = gains->comparison;
    const struct frs_diff_side *base = &comparison->base;
    const char *name = frs_item_name(base, fact->key.item);
    const char *action = frs_outline_string(base->outline, fact->key.object);
    struct frs_violation violation = frs_violation_in(
        FRS_RULE_REMOVED_SYNC,
        frs_outline_path(base->outline, frs_side_item(base, fact->key.item)->scope));
    bool has_target = fact->key.kind == FRS_FACT_WAIT || strcmp(action, "stream_sync") == 0 ||
                      strcmp(action, "event_sync") == 0;
    if (has_target && frs_new_run_was_spared(comparison, fact->key.item))
        return;
    if (fact->key.kind == FRS_FACT_WAIT) {
        frs_judge_lost_wait(comparison, fact, gains->excesses);
        return;
    }
    comparison->has_lost_stall = true;
    if (fact->per_step > 0 && fact->key.kind != FRS_FACT_LEGACY &&
        frs_map_put(&gains->stalls.tops_with_loss,
                    frs_scope_of_item(base->outline, fact->key.item)->top, true))
        comparison->findings->err = -ENOMEM;
    if (fact->key.kind == FRS_FACT_SYNC) {
        frs_findings_add(comparison->findings, violation, "a blocking %s is gone%s%s", action,
                         *name ? ", after " : "", name);
        return;
    }
    bool is_copy = fact->key.kind == FRS_FACT_PAGEABLE;
    violation.rule = is_copy ? FRS_RULE_REMOVED_PAGEABLE_COPY : FRS_RULE_REMOVED_DEFAULT_STREAM;
    frs_findings_add(comparison->findings, violation, "%s no longer uses %s", name,
                     is_copy ? "pageable memory" : "the default stream");
}

int frs_compare_calls(struct frs_comparison *comparison)
{
    struct frs_excess *gained = NULL, *lost = NULL;
    int err = frs_find_excesses(&comparison->new, &comparison->base, &gained);
    if (!err)
        err = frs_find_excesses(&comparison->base, &comparison->new, &lost);
    struct gains gains = {
        .comparison = comparison, .excesses = gained, .stalls.comparison = comparison};
    const struct frs_outline *base = comparison->base.outline;
    for (size_t i = 0; i < base->facts.count && !err; i++) {
        if (lost[i].classes)
            report_loss(&gains, &base->facts.items[i]);
    }
    if (!err)
        err = frs_visit_call_facts(comparison->full, judge_occurrence, &gains);
    if (!err)
        err = frs_stalls_report(&gains.stalls);
    frs_vec_each(work, &gains.legacy)
        report_legacy(comparison, work);
    frs_stalls_free(&gains.stalls);
    frs_vec_free(&gains.legacy);
    free(gained);
    free(lost);
    return err;
}
