/* The rules that compare what a step does in all: its bytes, page faults, graphs and launches. */
#include <string.h>

#include "analysis/gate/diff/pairs.h"
#include "analysis/gate/rules.h"

/* Less growth than this may be another batch size, or other data. */
enum {
    MANY_TIMES_THE_BYTES = 2,
    MIN_MORE_BYTES = 64 << 10,
    MIN_MORE_LAUNCHES = 8,
};
#define MANY_TIMES_THE_LAUNCHES 1.5

/* Whether an op of a steady call is what a finding is about. */
typedef bool op_test(const struct frs_comparison *comparison, uint32_t workload, uint32_t op,
                     const void *context);

struct sentence {
    char text[256];
};

/* Reports each op that passes the test, in the workloads that have something to be said of them. */
static void report_ops(const struct frs_comparison *comparison, size_t rule,
                       const struct sentence *sentences, op_test *test, const void *context)
{
    const struct frs_full_outline *full = comparison->full;
    for (uint32_t index = 0; index < full->analysis->schedule->op_count; index++) {
        struct frs_scheduled_op op = frs_schedule_op(full->analysis->schedule, index);
        uint32_t workload = op.call == FRS_NONE ? FRS_NONE : full->call_workloads[op.call];
        if (workload != FRS_NONE && sentences[workload].text[0] &&
            test(comparison, workload, index, context))
            frs_findings_add(comparison->findings, frs_violation(rule, op.call, index), "%s",
                             sentences[workload].text);
    }
}

static const char *step_of(const struct frs_comparison *comparison, uint32_t workload)
{
    static const char *const words[] = {[FRS_WORKLOAD_LOOP] = "a step",
                                        [FRS_WORKLOAD_TEST] = "the test",
                                        [FRS_WORKLOAD_WHOLE] = "the run"};
    return words[comparison->new.outline->workloads.items[workload].kind];
}

/* Whether there are bytes where there were none, or far more. It sets the sentence if so. */
static bool has_more_bytes(const struct frs_comparison *comparison, uint32_t workload,
                           enum frs_measure_kind kind, const char *verb, struct sentence *sentence)
{
    struct frs_workload_pair pair = comparison->pairs[workload];
    double now = frs_new_measure(comparison, workload, kind, FRS_NONE).typical;
    double before = frs_base_measure(comparison, workload, kind, FRS_NONE).typical;
    /* A step that holds more work may copy more. */
    double allowed = before * FRS_MAX(pair.ratio, 1);
    if (now == 0 ||
        (before > 0 && (now <= MANY_TIMES_THE_BYTES * allowed || now < allowed + MIN_MORE_BYTES)))
        return false;
    snprintf(sentence->text, sizeof sentence->text, "%s now %s %s, where in the base it %s %s",
             step_of(comparison, workload), verb, frs_amount(now, FRS_UNIT_BYTES).text, verb,
             before > 0 ? frs_amount(before, FRS_UNIT_BYTES).text : "nothing");
    return true;
}

/* By top scope, whether the base has an op of this name there at all. */
static int list_tops_with(const struct frs_outline *base, const char *name, struct frs_map *tops)
{
    int err = 0;
    for (uint32_t item = 0; item < base->items.count && !err; item++) {
        const struct frs_item *facts = &base->items.items[item];
        /* A graph's copies are not listed. */
        if (facts->kind == FRS_ITEM_GRAPH ||
            strcmp(frs_outline_string(base, facts->name), name) == 0)
            err = frs_map_put(tops, frs_scope_of_item(base, item)->top, true);
    }
    return err;
}

/* Where the steps cannot be compared, a copy is still new if the base has none like it. */
static void judge_uncounted(const struct frs_comparison *comparison, uint32_t workload,
                            enum frs_measure_kind kind, const char *verb,
                            const struct frs_map *tops, struct sentence *sentence)
{
    uint32_t top = comparison->new.scopes[comparison->new.outline->workloads.items[workload].top];
    double now = frs_new_measure(comparison, workload, kind, FRS_NONE).typical;
    if (top != FRS_NONE && now > 0 && !frs_map_find(tops, top))
        snprintf(sentence->text, sizeof sentence->text, "%s now %s %s, where the base %s nothing",
                 step_of(comparison, workload), verb, frs_amount(now, FRS_UNIT_BYTES).text, verb);
}

static bool is_copy_in(const struct frs_comparison *comparison, uint32_t workload, uint32_t op,
                       const void *direction)
{
    (void)workload;
    const struct frs_op_row *shape =
        frs_schedule_op(comparison->full->analysis->schedule, op).shape;
    return shape->kind == FRS_OP_MEMCPY && shape->direction == *(const int64_t *)direction;
}

static int compare_direction(struct frs_comparison *comparison, int64_t direction)
{
    bool is_up = direction == FRS_DIRECTION_HTOD;
    enum frs_measure_kind kind = is_up ? FRS_MEASURE_UPLOADED : FRS_MEASURE_DOWNLOADED;
    const char *verb = is_up ? "uploads" : "downloads";
    size_t count = comparison->new.outline->workloads.count;
    struct sentence *sentences = calloc(count + 1, sizeof *sentences);
    struct frs_map tops = {0};
    int err = sentences ? list_tops_with(comparison->base.outline,
                                         is_up ? "memcpy HtoD" : "memcpy DtoH", &tops)
                        : frs_fail_memory();
    for (uint32_t workload = 0; workload < count && !err; workload++) {
        if (comparison->pairs[workload].is_comparable)
            has_more_bytes(comparison, workload, kind, verb, &sentences[workload]);
        else
            judge_uncounted(comparison, workload, kind, verb, &tops, &sentences[workload]);
    }
    if (!err)
        report_ops(comparison, FRS_RULE_NEW_COPY, sentences, is_copy_in, &direction);
    frs_map_free(&tops);
    free(sentences);
    return err;
}

int frs_compare_copies(struct frs_comparison *comparison)
{
    int err = compare_direction(comparison, FRS_DIRECTION_HTOD);
    return err ? err : compare_direction(comparison, FRS_DIRECTION_DTOH);
}

int frs_compare_faults(struct frs_comparison *comparison)
{
    const struct frs_outline *base = comparison->base.outline;
    for (uint32_t workload = 0; workload < comparison->new.outline->workloads.count; workload++) {
        struct frs_workload_pair pair = comparison->pairs[workload];
        struct sentence sentence;
        if (pair.base == FRS_NONE || base->is_version_1 ||
            !(has_more_bytes(comparison, workload, FRS_MEASURE_FAULTED, "faults in", &sentence) ||
              has_more_bytes(comparison, workload, FRS_MEASURE_FAULTED_BACK, "faults back",
                             &sentence)))
            continue;
        uint32_t call = frs_map_get(&comparison->full->first_faults, workload, FRS_NONE);
        struct frs_violation violation =
            frs_violation(FRS_RULE_NEW_PAGE_FAULTS, call,
                          frs_schedule_call(comparison->full->analysis->schedule, call).first_op);
        frs_findings_add(comparison->findings, violation, "page faults on managed memory: %s",
                         sentence.text);
    }
    return 0;
}

/* How many launches of one name a step has moved out of graphs. */
static double count_ungraphed(const struct frs_comparison *comparison, uint32_t workload,
                              uint32_t name)
{
    struct frs_workload_pair pair = comparison->pairs[workload];
    double graphed = frs_base_measure(comparison, workload, FRS_MEASURE_GRAPHED, name).typical;
    double eager = frs_base_measure(comparison, workload, FRS_MEASURE_EAGER, name).typical;
    double still = frs_new_measure(comparison, workload, FRS_MEASURE_GRAPHED, name).typical;
    double now = frs_new_measure(comparison, workload, FRS_MEASURE_EAGER, name).typical;
    if (!pair.is_comparable)
        return graphed > 0 && still == 0 ? now : 0;
    double moved = FRS_MIN(graphed * pair.scale - still, now - eager * pair.scale);
    return moved > 0 && moved >= 0.5 * FRS_MIN(graphed * pair.scale, 1) ? moved : 0;
}

/* A graph that was traced as one op does not say what is in it: a step has fewer, and launches
 * more. */
static double count_from_opaque(const struct frs_comparison *comparison, uint32_t workload)
{
    struct frs_workload_pair pair = comparison->pairs[workload];
    double graphs =
        frs_base_measure(comparison, workload, FRS_MEASURE_OPAQUE_GRAPHS, FRS_NONE).typical;
    double still =
        frs_new_measure(comparison, workload, FRS_MEASURE_OPAQUE_GRAPHS, FRS_NONE).typical;
    double more =
        frs_new_measure(comparison, workload, FRS_MEASURE_LAUNCHES, FRS_NONE).typical -
        pair.scale * frs_base_measure(comparison, workload, FRS_MEASURE_LAUNCHES, FRS_NONE).typical;
    bool has_fewer = pair.is_comparable ? still <= graphs * pair.scale - 0.5 : still == 0;
    return graphs > 0 && has_fewer && more >= 1 ? more : 0;
}

/* At the first steady launch of a workload whose kernel left a graph; with `any`, of any kernel. */
static void report_ungraphed(const struct frs_comparison *comparison, uint32_t workload, bool any,
                             double count)
{
    const struct frs_full_outline *full = comparison->full;
    for (uint32_t call = 0; call < full->analysis->schedule->call_count; call++) {
        uint32_t run = full->call_runs[call];
        if (full->call_workloads[call] != workload || run == FRS_NONE)
            continue;
        const struct frs_item *item = &full->outline.items.items[full->runs.items[run].item];
        if (item->kind != FRS_ITEM_KERNEL ||
            (!any && count_ungraphed(comparison, workload, item->name) == 0))
            continue;
        frs_findings_add(comparison->findings,
                         frs_violation(FRS_RULE_LOST_GRAPH, call, frs_run_op(full, run)),
                         "%s now launches %s kernels one by one that ran in a graph, first %s",
                         step_of(comparison, workload), frs_amount(count, FRS_UNIT_COUNT).text,
                         frs_outline_string(&full->outline, item->name));
        return;
    }
}

int frs_compare_graphs(struct frs_comparison *comparison)
{
    const struct frs_outline *new = comparison->new.outline;
    for (uint32_t workload = 0; workload < new->workloads.count; workload++) {
        if (comparison->pairs[workload].base == FRS_NONE)
            continue;
        double named = 0, opaque = count_from_opaque(comparison, workload);
        frs_measures_each(measure, new, workload)
        {
            if (measure->kind == FRS_MEASURE_EAGER && frs_counts_kernel(new, measure))
                named += count_ungraphed(comparison, workload, measure->name);
        }
        if (named + opaque > 0)
            report_ungraphed(comparison, workload, named == 0, FRS_MAX(named, opaque));
    }
    return 0;
}

int frs_compare_launches(struct frs_comparison *comparison)
{
    const struct frs_outline *new = comparison->new.outline;
    for (uint32_t workload = 0; workload < new->workloads.count; workload++) {
        struct frs_workload_pair pair = comparison->pairs[workload];
        if (!pair.is_comparable)
            continue;
        double now = frs_new_measure(comparison, workload, FRS_MEASURE_LAUNCHES, FRS_NONE).typical;
        double before =
            frs_base_measure(comparison, workload, FRS_MEASURE_LAUNCHES, FRS_NONE).typical;
        double allowed = before * FRS_MAX(pair.scale, 1);
        const struct frs_workload *facts = &new->workloads.items[workload];
        if (now >= MANY_TIMES_THE_LAUNCHES * allowed && now >= allowed + MIN_MORE_LAUNCHES)
            frs_findings_add(comparison->findings,
                             frs_violation_in(FRS_RULE_MORE_LAUNCHES,
                                              facts->name == FRS_NONE
                                                  ? frs_outline_path(new, facts->top)
                                                  : frs_outline_string(new, facts->name)),
                             "%s now makes %s launches, where in the base it makes %s",
                             step_of(comparison, workload), frs_amount(now, FRS_UNIT_COUNT).text,
                             frs_amount(before, FRS_UNIT_COUNT).text);
    }
    return 0;
}
