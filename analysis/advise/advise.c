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
#include "analysis/advise/trials.h"
#include "schedule/what_if/capture.h"

enum {
    MOST_FIXES = 6
};
#define MOST_NOISE 0.1

static int64_t gain_of(const struct frs_advice *advice, const struct frs_fix *fix)
{
    return advice->reference.plain.step_ns - fix->step_ns;
}

static bool removes_stall(const struct frs_fix *fix)
{
    return fix->kind == FRS_FIX_REMOVE_SYNC || fix->kind == FRS_FIX_PIN_MEMORY ||
           fix->kind == FRS_FIX_KEEP_ON_DEVICE;
}

/* All the stalls' fixes as one, and a graph with them. Each has no changes unless it is to be
 * tried. */
struct together {
    struct frs_fix stalls, graph;
    size_t stall_count;
};

static struct together join_stalls(struct frs_advice *advice)
{
    struct together all = {0};
    struct frs_fix *stalls = &all.stalls;
    frs_vec_each(fix, &advice->fixes) {
        if (fix->kind == FRS_FIX_CAPTURE_GRAPH)
            all.graph = *fix;
        if (!removes_stall(fix) || (all.stall_count && !frs_fix_include(stalls, fix)))
            continue;
        if (all.stall_count++)
            stalls->where = frs_advice_text(advice, "%s; %s", stalls->where, fix->where);
        else
            *stalls = *fix;
        if (!strstr(stalls->action, fix->action))
            stalls->action = frs_advice_text(advice, "%s %s", stalls->action, fix->action);
    }
    if (!all.stall_count || (all.stall_count > 1 && !frs_fix_is_admissible(advice, stalls)))
        return (struct together){0};
    if (all.graph.change_count && frs_fix_include(&all.graph, stalls))
        all.graph.action = frs_advice_text(advice, "%s First remove what a graph cannot hold: %s.",
                                           all.graph.action, stalls->where);
    else
        all.graph.change_count = 0;
    return all;
}

static bool includes(const struct frs_fix *whole, const struct frs_fix *part)
{
    struct frs_fix both = *whole;
    return frs_fix_include(&both, part) && both.change_count == whole->change_count;
}

/* Adds each of the two that gains more than its parts. */
static int offer_together(struct frs_advice *advice, struct together all)
{
    int64_t apart_ns = 0, best_ns = all.stall_count > 1 ? all.stalls.step_ns : INT64_MAX;
    frs_vec_each(fix, &advice->fixes) {
        bool is_part = removes_stall(fix) && includes(&all.stalls, fix);
        if (is_part && gain_of(advice, fix) > advice->noise_ns)
            apart_ns += gain_of(advice, fix);
        if (fix->kind == FRS_FIX_CAPTURE_GRAPH || (is_part && all.stall_count == 1))
            best_ns = FRS_MIN(best_ns, fix->step_ns);
    }
    if (all.stall_count > 1 && gain_of(advice, &all.stalls) > apart_ns + advice->noise_ns) {
        all.stalls.action =
            frs_advice_text(advice, "Together these gain more than apart. %s", all.stalls.action);
        if (frs_vec_push(&advice->fixes, all.stalls))
            return -ENOMEM;
    }
    return all.graph.change_count && all.graph.step_ns < best_ns - advice->noise_ns
               ? frs_vec_push(&advice->fixes, all.graph)
               : 0;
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

static void rank(struct frs_advice *advice)
{
    frs_vec_sort(&advice->fixes, compare_fixes);
    struct frs_fix kept[MOST_FIXES];
    size_t count = 0;
    frs_vec_each(fix, &advice->fixes)
        if (count < MOST_FIXES && gain_of(advice, fix) > advice->noise_ns &&
            !is_outdone(advice, fix))
            kept[count++] = *fix;
    for (advice->fixes.count = 0; advice->fixes.count < count; advice->fixes.count++)
        advice->fixes.items[advice->fixes.count] = kept[advice->fixes.count];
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
            !frs_fix_is_admissible(advice, &next) ||
            (err = frs_simulate_fixes(advice, &(struct frs_fix *){&next}, 1)) ||
            (double)next.step_ns > (double)best.step_ns * (1 - noise))
            continue;
        best = next;
        advice->combined_fixes[advice->combined_count++] = i;
    }
    if (advice->combined_count > 1)
        advice->combined = best;
    return err;
}

/* Graphs take longest, so they are begun first. Without times, only their obstacles are of use. */
static int try_fixes(struct frs_advice *advice, struct together *all)
{
    FRS_VEC(struct frs_fix *) fixes = {0};
    int err = all->graph.change_count ? frs_vec_push(&fixes, &all->graph) : 0;
    frs_vec_each(fix, &advice->fixes)
        err = err || fix->kind != FRS_FIX_CAPTURE_GRAPH ? err : frs_vec_push(&fixes, fix);
    frs_vec_each(fix, &advice->fixes)
        err = err || fix->kind == FRS_FIX_CAPTURE_GRAPH || !advice->has_times
                  ? err
                  : frs_vec_push(&fixes, fix);
    err = err || all->stall_count < 2 ? err : frs_vec_push(&fixes, &all->stalls);
    err = err ? err : frs_simulate_fixes(advice, fixes.items, fixes.count);
    frs_vec_free(&fixes);
    return err;
}

static int find_ranges(struct frs_advice *advice)
{
    struct frs_fix *fixes[MOST_FIXES + 1];
    size_t count = 0;
    if (advice->combined.change_count)
        fixes[count++] = &advice->combined;
    frs_vec_each(fix, &advice->fixes)
        fixes[count++] = fix;
    return frs_simulate_ranges(advice, fixes, count);
}

static int choose_fixes(struct frs_advice *advice)
{
    struct together all = advice->has_times ? join_stalls(advice) : (struct together){0};
    int err = try_fixes(advice, &all);
    if (err || !advice->has_times)
        return err;
    /* Steps that differ make runs differ too. Far more than that is unequal work. */
    double step_ns = (double)advice->reference.plain.step_ns;
    advice->noise_ns =
        llround(fmin(fmax((double)advice->reference.step_spread_ns, FRS_RUN_NOISE * step_ns),
                     MOST_NOISE * step_ns));
    if ((err = offer_together(advice, all)))
        return err;
    rank(advice);
    return combine(advice) ?: find_ranges(advice);
}

/* The simulator captures in pieces around what a graph cannot hold, and so must the user. */
static void name_obstacle(struct frs_advice *advice, struct frs_fix *fix)
{
    if (fix->kind == FRS_FIX_CAPTURE_GRAPH && frs_is_measured(advice, fix->obstacle))
        fix->action =
            frs_advice_text(advice, "%s That takes several graphs, as %s.", fix->action,
                            frs_describe_obstacle(advice->analysis->schedule, fix->obstacle).text);
}

int frs_advise(struct frs_advice *advice)
{
    struct frs_analysis *analysis = advice->analysis;
    int err = frs_analysis_open_steps(analysis);
    err = err ? err : frs_predictor_init(&advice->predictor, analysis->schedule, analysis->steps);
    err = err ? err : frs_analysis_copy_collectives(analysis, &advice->predictor.model.collectives);
    err = err ? err : frs_reference_init(&advice->reference, &advice->predictor);
    if (err)
        return err;
    frs_reference_take_mean(&advice->reference);
    if (advice->typical.slices)
        advice->reference.step_spread_ns = advice->typical.spread_ns;
    advice->has_times = !frs_trace_is_emulated(analysis->trace);
    frs_propose_stall_fixes(advice);
    frs_propose_graph(advice);
    if (advice->has_times) {
        frs_propose_hidden_input(advice);
        frs_propose_late_ranks(advice);
        frs_propose_overlapped_communication(advice);
        frs_propose_device_fixes(advice);
    }
    if ((err = advice->err ? advice->err : choose_fixes(advice)))
        return err;
    frs_vec_each(fix, &advice->fixes)
        name_obstacle(advice, fix);
    return advice->err ? advice->err : analysis->err;
}

int frs_advise_on_part(struct frs_advice *advice, struct frs_part *part)
{
    struct frs_analysis *analysis = advice->analysis;
    analysis->part = part;
    part->keeps_surroundings = part->keeps_peers = true;
    int err = frs_part_resolve(analysis->trace, part);
    err = err ? err : frs_open_sample(advice);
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
    frs_close_sample(advice);
}
