/*
 * What the new run has in excess of the base (excess.h) is a regression, and what it lacks is a
 * note. The trace is walked again, so that each occurrence is reported at its own call.
 *
 * For syncs and pageable copies, the counts of a step then have the last word, both ways. One that
 * the outlines show as new is let through if the step stalls no more often than it did. And where a
 * step does stall more often though the outlines show nothing new, the calls that it makes more
 * often are to blame.
 */
#include "analysis/gate/diff/calls.h"

#include <string.h>

#include "analysis/gate/diff/excess.h"
#include "analysis/gate/diff/pairs.h"
#include "analysis/gate/diff/spared.h"
#include "analysis/gate/fixes.h"
#include "analysis/gate/rules.h"

/* A call that comes and goes must come this much more often, or it may be the data's doing. */
#define MIN_MORE_PER_STEP 0.3
#define MIN_MORE_IN_ALL 3 /* where there are no steps */
#define MIN_TIMES_AS_OFTEN 1.5
/* A baseline rounds its means. */
#define ROUNDING 1.001

struct gains {
    struct frs_comparison *comparison;
    const struct frs_excess *excesses;
    /* By action: the calls after a run so far that the base was spared, less those used. */
    struct allowance {
        uint32_t run, count;
    } allowances[FRS_ACTION_COUNT];
    FRS_VEC(struct frs_occurrence) added, more_frequent; /* syncs and pageable copies */
    struct frs_map added_by_stall;
    struct frs_map tops_with_loss; /* of the base: those that have lost a stall */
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

static void report_sync(const struct frs_comparison *comparison, uint32_t call, uint32_t item,
                        bool is_new)
{
    struct frs_analysis *analysis = comparison->full->analysis;
    const char *name = frs_item_name(&comparison->new, item);
    char detail[600];
    snprintf(detail, sizeof detail, ", first after %s", name);
    struct frs_violation violation = frs_violation(FRS_RULE_NEW_SYNC, call, FRS_NONE);
    violation.detail = *name ? detail : NULL;
    violation.fix = frs_fix_for_sync(analysis, call);
    frs_findings_add(comparison->findings, violation, "%s%s blocks the host%s",
                     is_new ? "a new " : "", frs_call_name(analysis, call),
                     is_new ? "" : " more often than it did");
}

void frs_report_new_sync(const struct frs_comparison *comparison, uint32_t call, uint32_t item)
{
    report_sync(comparison, call, item, true);
}

static void report_gain(const struct frs_comparison *comparison,
                        const struct frs_occurrence *occurrence)
{
    struct frs_findings *findings = comparison->findings;
    struct frs_analysis *analysis = comparison->full->analysis;
    const char *api = frs_call_name(analysis, occurrence->call);
    struct frs_violation violation =
        frs_violation(FRS_RULE_LOST_OVERLAP, occurrence->call, FRS_NONE);
    if (occurrence->key.kind == FRS_FACT_SYNC) {
        frs_report_new_sync(comparison, occurrence->call, occurrence->key.item);
    } else if (occurrence->key.kind == FRS_FACT_WAIT) {
        violation.at_most_warns = comparison->base.outline->hides_waits;
        frs_findings_add(findings, violation,
                         "a new %s orders work that several threads take part in", api);
    } else {
        bool is_copy = occurrence->key.kind == FRS_FACT_PAGEABLE;
        violation.rule = is_copy ? FRS_RULE_NEW_PAGEABLE_COPY : FRS_RULE_NEW_DEFAULT_STREAM;
        violation.op = frs_run_op(comparison->full, occurrence->run);
        violation.fix = is_copy ? frs_fix_for_pageable_copy(analysis, violation.op) : NULL;
        frs_findings_add(findings, violation, "%s by %s now uses %s",
                         frs_item_name(&comparison->new, occurrence->key.item), api,
                         is_copy ? "pageable memory" : "the default stream");
    }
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

/* The workload of a call, if its counts can be compared with the base's; else FRS_NONE. */
static uint32_t counted_workload(const struct frs_comparison *comparison, uint32_t call)
{
    uint32_t workload = comparison->full->call_workloads[call];
    return workload != FRS_NONE && comparison->pairs[workload].is_comparable ? workload : FRS_NONE;
}

struct stalls {
    double before, now;
    bool are_regular; /* every step of a run has as many */
};

/* Which syncs polls spare is luck. */
static bool has_polls(const struct frs_comparison *comparison)
{
    return comparison->base.outline->settled.count || comparison->new.outline->settled.count;
}

static struct stalls count_stalls(const struct frs_comparison *comparison, uint32_t workload)
{
    struct frs_spread base = frs_base_measure(comparison, workload, FRS_MEASURE_STALLS, FRS_NONE);
    struct frs_spread new = frs_new_measure(comparison, workload, FRS_MEASURE_STALLS, FRS_NONE);
    bool are_regular = (base.low == base.high) && (new.low == new.high) && !has_polls(comparison);
    return (struct stalls){base.typical, new.typical, are_regular};
}

static bool is_more_frequent(const struct frs_comparison *comparison, const struct frs_fact *fact,
                             uint32_t call)
{
    uint32_t workload = counted_workload(comparison, call);
    if (workload == FRS_NONE ||
        (has_polls(comparison) && frs_poll_could_spare(comparison->full, call)))
        return false;
    struct frs_workload_pair pair = comparison->pairs[workload];
    bool is_loop = comparison->new.outline->workloads.items[workload].kind == FRS_WORKLOAD_LOOP;
    /* A longer loop inside the step makes all its calls more often. */
    double scale = FRS_MAX(is_loop ? pair.scale : 1, pair.ratio);
    double margin = is_loop ? MIN_MORE_PER_STEP * FRS_MIN(scale, 1) : MIN_MORE_IN_ALL;
    /* A new kernel can give an old sync something to wait for. Then it is no more frequent. */
    static const enum frs_measure_kind totals[] = {FRS_MEASURE_STALLS, FRS_MEASURE_BLOCKING_CALLS};
    for (size_t i = 0; i < FRS_COUNT(totals); i++) {
        if (frs_new_measure(comparison, workload, totals[i], FRS_NONE).typical <
            frs_base_measure(comparison, workload, totals[i], FRS_NONE).typical * scale + margin)
            return false;
    }
    const struct frs_fact *theirs = frs_counterpart(&comparison->new, &comparison->base, fact->key);
    double before = theirs ? theirs->per_step * scale : 0;
    if (fact->per_step < before + margin)
        return false;
    if (is_loop && count_stalls(comparison, workload).are_regular)
        return true;
    /* A short base may have ended before its pipeline was full. */
    return theirs && fact->per_step >= MIN_TIMES_AS_OFTEN * before &&
           (before == 0 || (theirs->missed &&
                            frs_side_item(&comparison->base, theirs->key.item)->runs == FRS_MANY));
}

static int keep_added(struct gains *gains, const struct frs_occurrence *occurrence)
{
    int64_t stall = frs_map_get(&gains->comparison->full->stalls, occurrence->call, -1);
    int err = frs_vec_push(&gains->added, *occurrence);
    return err ? err
               : frs_map_put(&gains->added_by_stall, stall,
                             frs_map_get(&gains->added_by_stall, stall, 0) + 1);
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
    bool stalls = kind == FRS_FACT_SYNC || kind == FRS_FACT_PAGEABLE;
    if (stalls && is_excess)
        return keep_added(gains, occurrence);
    if (stalls && !was_spared && is_more_frequent(comparison, fact, occurrence->call))
        return frs_vec_push(&gains->more_frequent, *occurrence);
    if (is_excess)
        report_gain(comparison, occurrence);
    return comparison->findings->err;
}

/* Whether a sync only joins a stall that the base had, or takes the place of another. */
static bool adds_no_stall(const struct gains *gains, uint32_t call)
{
    const struct frs_comparison *comparison = gains->comparison;
    uint32_t workload = counted_workload(comparison, call);
    if (workload == FRS_NONE)
        return false;
    struct frs_workload_pair pair = comparison->pairs[workload];
    struct stalls stalls = count_stalls(comparison, workload);
    int64_t stall = frs_map_get(&comparison->full->stalls, call, -1);
    bool joins = stall >= 0 && frs_map_get(&gains->added_by_stall, stall, 0) <
                                   comparison->full->stall_sizes.items[stall];
    /* Where the count varies, it may be lower by chance. */
    bool has_loss = frs_map_find(&gains->tops_with_loss,
                                 comparison->base.outline->workloads.items[pair.base].top);
    if (joins && !stalls.are_regular)
        return true;
    return stalls.now <= stalls.before * pair.scale * ROUNDING && (stalls.are_regular || has_loss);
}

/* One copy may have been split into several. */
static bool adds_no_pageable_bytes(const struct frs_comparison *comparison,
                                   const struct frs_occurrence *copy)
{
    uint32_t workload = counted_workload(comparison, copy->call);
    const struct frs_op_row *shape = frs_schedule_op(comparison->full->analysis->schedule,
                                                     frs_run_op(comparison->full, copy->run))
                                         .shape;
    if (workload == FRS_NONE || shape->kind != FRS_OP_MEMCPY)
        return false;
    enum frs_measure_kind kind = shape->direction == FRS_DIRECTION_HTOD
                                     ? FRS_MEASURE_PAGEABLE_UPLOADED
                                     : FRS_MEASURE_PAGEABLE_DOWNLOADED;
    struct frs_spread base = frs_base_measure(comparison, workload, kind, FRS_NONE);
    struct frs_spread new = frs_new_measure(comparison, workload, kind, FRS_NONE);
    return new.high > 0 && (double)new.high <= (double)base.low * comparison->pairs[workload].scale;
}

static int report_stalls(struct gains *gains)
{
    struct frs_comparison *comparison = gains->comparison;
    struct frs_map reported = {0}; /* by workload, how many */
    int err = 0;
    frs_vec_each(added, &gains->added) {
        bool is_sync = added->key.kind == FRS_FACT_SYNC;
        if (is_sync && adds_no_stall(gains, added->call)) {
            err =
                err ? err : frs_map_put(&comparison->replacing_syncs, added->call, added->key.item);
            continue;
        }
        if (is_sync || !adds_no_pageable_bytes(comparison, added))
            report_gain(comparison, added);
        uint32_t workload = comparison->full->call_workloads[added->call];
        err = err ? err : frs_map_put(&reported, workload, frs_map_get(&reported, workload, 0) + 1);
    }
    frs_vec_each(frequent, &gains->more_frequent) {
        /* Those may be why the step stalls more often. */
        uint32_t workload = comparison->full->call_workloads[frequent->call];
        if ((double)frs_map_get(&reported, workload, 0) >=
            MIN_MORE_PER_STEP * comparison->new.outline->workloads.items[workload].step_count)
            continue;
        if (frequent->key.kind == FRS_FACT_SYNC)
            report_sync(comparison, frequent->call, frequent->key.item, false);
        else if (!adds_no_pageable_bytes(comparison, frequent))
            report_gain(comparison, frequent);
    }
    frs_map_free(&reported);
    return err;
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
        violation.rule = FRS_RULE_LOST_DEPENDENCY;
        violation.at_most_warns = comparison->new.outline->hides_waits;
        frs_findings_add(comparison->findings, violation, "a %s between threads is gone%s%s",
                         action, *name ? ", after " : "", name);
        return;
    }
    comparison->has_lost_stall = true;
    if (fact->per_step > 0 && fact->key.kind != FRS_FACT_LEGACY &&
        frs_map_put(&gains->tops_with_loss, frs_scope_of_item(base->outline, fact->key.item)->top,
                    true))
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
    struct gains gains = {.comparison = comparison, .excesses = gained};
    const struct frs_outline *base = comparison->base.outline;
    for (size_t i = 0; i < base->facts.count && !err; i++) {
        if (lost[i].classes)
            report_loss(&gains, &base->facts.items[i]);
    }
    if (!err)
        err = frs_visit_call_facts(comparison->full, judge_occurrence, &gains);
    if (!err)
        err = report_stalls(&gains);
    frs_vec_free(&gains.added);
    frs_vec_free(&gains.more_frequent);
    frs_map_free(&gains.added_by_stall);
    frs_map_free(&gains.tops_with_loss);
    free(gained);
    free(lost);
    return err;
}
