/*
 * The trace's structure proposes fixes, and each is simulated as a what-if. Some pay only together:
 * one sync gains nothing while the next one stays, and a graph cannot hold either. So the fixes of
 * the host's stalls are also tried all at once, and a graph on top of that. Those that gain more
 * than noise are ranked, and the best few are tried together.
 */
#include "analysis/advise/advise.h"

#include <math.h>

#include "analysis/advise/caveat.h"
#include "analysis/advise/communication.h"
#include "analysis/advise/device.h"
#include "analysis/advise/host.h"
#include "analysis/advise/ranks.h"
#include "analysis/advise/sample.h"
#include "analysis/advise/stalls.h"
#include "schedule/what_if/capture.h"
#include "schedule/what_if/choose.h"

enum {
    MOST_FIXES = 6
};
#define MOST_NOISE 0.1

/* With `has_range`, adds that to a step that is known. A fix that changes nothing gains nothing. */
static int list_changes(struct frs_advice *advice, const struct frs_fix *fix,
                        struct frs_change *changes)
{
    int err = 0;
    for (size_t i = 0; !err && i < fix->change_count; i++) {
        struct frs_change *change = &advice->changes.changes.items[fix->changes[i]];
        err = change->calls ? 0 : frs_change_choose(change, advice->analysis->schedule);
        changes[i] = *change;
    }
    return err;
}

static int simulate_fix(struct frs_advice *advice, struct frs_fix *fix, bool has_range)
{
    struct frs_change changes[FRS_MOST_FIX_CHANGES];
    struct frs_what_if what_if = {{changes, fix->change_count, 0}};
    int err = list_changes(advice, fix, changes);
    struct frs_outcome likely = {.step_ns = fix->step_ns};
    struct frs_outcome_range range = {0};
    if (!err)
        err = has_range
                  ? frs_predict_range(&advice->reference, &what_if, likely, &range)
                  : frs_predict(&advice->reference, &what_if, FRS_ESTIMATE_LIKELY, NULL, &likely);
    fix->step_ns = err ? advice->reference.plain.step_ns : likely.step_ns;
    fix->low_ns = range.low.step_ns;
    fix->high_ns = range.high.step_ns;
    return err == -ENOENT || err == -E2BIG ? 0 : err;
}

static int64_t gain_of(const struct frs_advice *advice, const struct frs_fix *fix)
{
    return advice->reference.plain.step_ns - fix->step_ns;
}

static bool removes_stall(const struct frs_fix *fix)
{
    return fix->kind == FRS_FIX_REMOVE_SYNC || fix->kind == FRS_FIX_PIN_MEMORY ||
           fix->kind == FRS_FIX_KEEP_ON_DEVICE;
}

/* Adds all the stalls' fixes as one, and a graph with them, where that gains more than their parts.
 */
static int try_together(struct frs_advice *advice)
{
    struct frs_fix stalls = {0}, graph = {0};
    int64_t apart_ns = 0;
    size_t count = 0;
    frs_vec_each(fix, &advice->fixes) {
        if (fix->kind == FRS_FIX_CAPTURE_GRAPH)
            graph = *fix;
        if (!removes_stall(fix) || (count && !frs_fix_include(&stalls, fix)))
            continue;
        if (count++)
            stalls.where = frs_advice_text(advice, "%s; %s", stalls.where, fix->where);
        else
            stalls = *fix;
        if (!strstr(stalls.action, fix->action))
            stalls.action = frs_advice_text(advice, "%s %s", stalls.action, fix->action);
        apart_ns += gain_of(advice, fix) > advice->noise_ns ? gain_of(advice, fix) : 0;
    }
    if (count > 1 && !frs_fix_is_admissible(advice, &stalls))
        return 0;
    int err = count > 1 ? simulate_fix(advice, &stalls, false) : 0;
    if (!err && count > 1 && gain_of(advice, &stalls) > apart_ns + advice->noise_ns) {
        struct frs_fix offered = stalls;
        offered.action =
            frs_advice_text(advice, "Together these gain more than apart. %s", stalls.action);
        err = frs_vec_push(&advice->fixes, offered);
    }
    int64_t best_ns = FRS_MIN(graph.step_ns, stalls.step_ns);
    if (err || !count || !graph.change_count || !frs_fix_include(&graph, &stalls))
        return err;
    graph.action = frs_advice_text(advice, "%s First remove what a graph cannot hold: %s.",
                                   graph.action, stalls.where);
    err = simulate_fix(advice, &graph, false);
    return err || graph.step_ns >= best_ns - advice->noise_ns ? err
                                                              : frs_vec_push(&advice->fixes, graph);
}

static bool includes(const struct frs_fix *whole, const struct frs_fix *part)
{
    struct frs_fix both = *whole;
    return frs_fix_include(&both, part) && both.change_count == whole->change_count;
}

/* A smaller change gains as much, or a fix of the same kind is the same change and more. */
static bool is_outdone(const struct frs_advice *advice, const struct frs_fix *fix)
{
    frs_vec_each(other, &advice->fixes) {
        bool is_as_good = other->step_ns < fix->step_ns + advice->noise_ns;
        if (other->change_count < fix->change_count && is_as_good && includes(fix, other))
            return true;
        if (other->change_count > fix->change_count && fix->kind == FRS_FIX_CAPTURE_GRAPH &&
            other->kind == fix->kind)
            return true;
    }
    return false;
}

static int compare_fixes(const void *left, const void *right)
{
    const struct frs_fix *a = left;
    const struct frs_fix *b = right;
    return FRS_COMPARE(a->step_ns, b->step_ns) ?: FRS_COMPARE(a->kind, b->kind) ?: strcmp(a->where, b->where);
}

static int rank(struct frs_advice *advice)
{
    frs_vec_sort(&advice->fixes, compare_fixes);
    struct frs_fix kept[MOST_FIXES];
    size_t count = 0;
    frs_vec_each(fix, &advice->fixes)
        if (count < MOST_FIXES && gain_of(advice, fix) > advice->noise_ns &&
            !is_outdone(advice, fix))
            kept[count++] = *fix;
    int err = 0;
    for (advice->fixes.count = 0; !err && advice->fixes.count < count; advice->fixes.count++) {
        advice->fixes.items[advice->fixes.count] = kept[advice->fixes.count];
        err = simulate_fix(advice, &advice->fixes.items[advice->fixes.count], true);
    }
    return err;
}

/* Each next fix joins the best one if it still gains more than noise there. */
static int combine(struct frs_advice *advice)
{
    if (!advice->fixes.count)
        return 0;
    struct frs_fix best = advice->fixes.items[0];
    double noise = (double)advice->noise_ns / (double)advice->reference.plain.step_ns;
    int err = 0;
    advice->combined_count = 1;
    for (size_t i = 1; !err && i < advice->fixes.count &&
                       advice->combined_count < FRS_COUNT(advice->combined_fixes);
         i++) {
        struct frs_fix next = best;
        if (includes(&best, &advice->fixes.items[i]) ||
            !frs_fix_include(&next, &advice->fixes.items[i]) ||
            !frs_fix_is_admissible(advice, &next) || (err = simulate_fix(advice, &next, false)) ||
            (double)next.step_ns > (double)best.step_ns * (1 - noise))
            continue;
        best = next;
        advice->combined_fixes[advice->combined_count++] = i;
    }
    if (err || advice->combined_count == 1)
        return err;
    advice->combined = best;
    return simulate_fix(advice, &advice->combined, true);
}

static int simulate_fixes(struct frs_advice *advice)
{
    struct frs_reference *reference = &advice->reference;
    int err = frs_predict(reference, NULL, FRS_ESTIMATE_LIKELY, NULL, &reference->plain);
    /* Steps that differ from each other make runs differ too. Far more than that is unequal work.
     */
    double step_ns = (double)reference->plain.step_ns;
    advice->noise_ns = llround(fmin(
        fmax((double)reference->step_spread_ns, FRS_RUN_NOISE * step_ns), MOST_NOISE * step_ns));
    frs_vec_each(fix, &advice->fixes)
        err = err ? err : simulate_fix(advice, fix, false);
    err = err ? err : try_together(advice);
    err = err ? err : rank(advice);
    return err ? err : combine(advice);
}

/* The simulator captures in pieces around what a graph cannot hold, and so must the user. */
static int name_obstacle(struct frs_advice *advice, struct frs_fix *fix)
{
    struct frs_change changes[FRS_MOST_FIX_CHANGES];
    struct frs_effect effects[FRS_MOST_FIX_CHANGES] = {0};
    struct frs_what_if what_if = {{changes, fix->change_count, 0}};
    struct frs_schedule *schedule = NULL;
    int err = list_changes(advice, fix, changes);
    err = err ? err
              : frs_what_if_apply(&advice->predictor, &what_if, FRS_ESTIMATE_LIKELY, effects,
                                  &schedule);
    frs_schedule_free(schedule);
    for (size_t i = 0; i < fix->change_count; i++) {
        if (effects[i].obstructed_count && frs_is_measured(advice, effects[i].obstacle))
            fix->action = frs_advice_text(
                advice, "%s That takes several graphs, as %s.", fix->action,
                frs_describe_obstacle(advice->analysis->schedule, effects[i].obstacle).text);
    }
    return err == -ENOENT || err == -E2BIG ? 0 : err;
}

int frs_advise(struct frs_advice *advice)
{
    struct frs_analysis *analysis = advice->analysis;
    int err = frs_analysis_open_steps(analysis);
    err = err ? err : frs_analysis_open_collectives(analysis);
    err = err ? err : frs_predictor_init(&advice->predictor, analysis->schedule, analysis->steps);
    err = err ? err : frs_reference_init(&advice->reference, &advice->predictor);
    if (err)
        return err;
    frs_reference_take_mean(&advice->reference);
    advice->has_times = !frs_trace_is_emulated(analysis->trace);
    frs_propose_stall_fixes(advice);
    frs_propose_graph(advice);
    if (advice->has_times) {
        frs_propose_hidden_input(advice);
        frs_propose_late_ranks(advice);
        frs_propose_overlapped_communication(advice);
        frs_propose_device_fixes(advice);
    }
    err = advice->err || !advice->has_times ? 0 : simulate_fixes(advice);
    frs_vec_each(fix, &advice->fixes)
        err = err || fix->kind != FRS_FIX_CAPTURE_GRAPH ? err : name_obstacle(advice, fix);
    return err ? err : advice->err ? advice->err : analysis->err;
}

int frs_advise_on_part(struct frs_advice *advice, struct frs_part *part)
{
    struct frs_analysis *analysis = advice->analysis;
    analysis->part = part;
    part->keeps_surroundings = part->keeps_peers = true;
    int err = frs_part_resolve(analysis->trace, part);
    advice->whole = analysis->trace;
    if (!err && !part->process_id)
        err = frs_open_sample(advice->whole, &advice->sample);
    analysis->trace = advice->sample ? advice->sample : advice->whole;
    err = err ? err : frs_analysis_open(analysis);
    if (!err && !analysis->by_start.count)
        err = frs_fail(-ENODATA, "%s%s has no timed ops to advise on",
                       frs_part_narrows(part) ? "that part of " : "",
                       frs_trace_name(analysis->trace));
    err = err ? err : frs_advise(advice);
    return err ? err : frs_find_caveat(advice);
}

void frs_advice_free(struct frs_advice *advice)
{
    frs_predictor_free(&advice->predictor);
    frs_vec_free(&advice->fixes);
    frs_what_if_free(&advice->changes);
    frs_dictionary_free(&advice->texts);
    if (!advice->sample)
        return;
    frs_analysis_close(advice->analysis);
    frs_trace_close(advice->sample);
    advice->analysis->trace = advice->whole;
}
