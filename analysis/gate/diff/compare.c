/* Runs the comparison, and reports what differs in ranges, kernels, streams and settings. */
#include "analysis/gate/diff/compare.h"

#include <string.h>

const struct frs_fact *frs_counterpart(const struct frs_side *side, const struct frs_side *other,
                                       struct frs_fact_key key)
{
    key.step = side->steps[key.step];
    if (key.kind == FRS_FACT_AFTER)
        key.object = side->steps[key.object];
    return frs_outline_fact(other->outline, key);
}

bool frs_runs_pair_off(const struct frs_side *side, const struct frs_side *other, uint32_t step)
{
    const struct frs_step *facts = frs_side_step(side, step);
    return !side->changed[facts->scope] &&
           facts->runs == frs_side_step(other, side->steps[step])->runs;
}

bool frs_scope_is_fixed(const struct frs_side *side, uint32_t scope)
{
    return side->outline->scopes.items[scope].repeats ||
           frs_names_a_test(frs_outline_path(side->outline, scope));
}

bool frs_base_reaches(const struct frs_comparison *comparison, uint32_t run)
{
    const struct frs_run_of_step *facts = &comparison->outlined->runs.items[run];
    const struct frs_step *step =
        frs_side_step(&comparison->base, comparison->new.steps[facts->step]);
    return (step->runs == FRS_MANY || facts->ordinal < step->runs) &&
           (step->trips == FRS_MANY || facts->trip < step->trips);
}

bool frs_has_order(const struct frs_outline *outline, uint32_t from, uint32_t to, uint32_t min_back)
{
    for (uint32_t back = min_back; back <= FRS_MAX_BACK; back++) {
        if (frs_outline_fact(outline, (struct frs_fact_key){to, FRS_FACT_AFTER, from, back}))
            return true;
    }
    return false;
}

bool frs_order_is_kept(const struct frs_fact *ours, const struct frs_fact *theirs)
{
    return theirs &&
           (!theirs->missed || (theirs->held == ours->held && theirs->missed == ours->missed));
}

/* Only the outermost: the ranges inside a new one are new too. */
static void report_ranges(struct frs_findings *findings, const struct frs_side *side, size_t rule,
                          const char *verdict)
{
    for (size_t scope = 0; scope < side->outline->scopes.count; scope++) {
        uint32_t parent = frs_outline_parent(side->outline, scope);
        const char *path = frs_outline_path(side->outline, scope);
        if (side->scopes[scope] == FRS_NONE && parent != FRS_NONE &&
            side->scopes[parent] != FRS_NONE)
            frs_findings_add(
                findings,
                (struct frs_breach){.rule = rule, .call = FRS_NONE, .op = FRS_NONE, .range = path},
                "the range %s is %s", path, verdict);
    }
}

/* The key of a kernel's name among those of the scope that its own is compared as. */
static uint64_t kernel_key(const struct frs_side *side, uint32_t step, uint32_t name)
{
    uint32_t home = side->homes[frs_side_step(side, step)->scope];
    return (uint64_t)(home == FRS_NONE ? home : side->outline->scopes.items[home].path) << 32 |
           name;
}

static int list_kernels(const struct frs_side *side, struct frs_map *kernels)
{
    const struct frs_outline *outline = side->outline;
    int err = 0;
    for (size_t i = 0; i < outline->steps.count && !err; i++) {
        if (outline->steps.items[i].kind == FRS_STEP_KERNEL)
            err = frs_map_put(kernels, kernel_key(side, i, outline->steps.items[i].name), 1);
    }
    frs_vec_each(fact, &outline->facts) {
        if (fact->key.kind == FRS_FACT_CONTAINS && !err)
            err = frs_map_put(kernels, kernel_key(side, fact->key.step, fact->key.object), 1);
    }
    return err;
}

static void report_kernels(struct frs_findings *findings, const struct frs_map *kernels,
                           const struct frs_map *others, const struct frs_outline *outline,
                           size_t rule)
{
    frs_map_each(kernel, kernels) {
        uint32_t path = kernel->key >> 32;
        if (path != FRS_NONE && !frs_map_find(others, kernel->key))
            frs_findings_add(findings,
                             (struct frs_breach){.rule = rule,
                                                 .call = FRS_NONE,
                                                 .op = FRS_NONE,
                                                 .range = frs_outline_spell(outline, path)},
                             "the kernel %s is %s",
                             frs_outline_spell(outline, (uint32_t)kernel->key),
                             rule == FRS_RULE_ADDED_KERNEL ? "new" : "gone");
    }
}

static int compare_kernels(const struct frs_comparison *comparison)
{
    struct frs_map before = {0}, after = {0};
    int err = list_kernels(&comparison->base, &before);
    if (!err)
        err = list_kernels(&comparison->new, &after);
    report_kernels(comparison->findings, &after, &before, comparison->new.outline,
                   FRS_RULE_ADDED_KERNEL);
    report_kernels(comparison->findings, &before, &after, comparison->new.outline,
                   FRS_RULE_REMOVED_KERNEL);
    frs_map_free(&before);
    frs_map_free(&after);
    return err;
}

/* A step that ran once cannot show that its trait varies. */
static void compare_trait(const struct frs_comparison *comparison, uint32_t step,
                          enum frs_trait trait)
{
    const struct frs_outlined_trace *outlined = comparison->outlined;
    const struct frs_step *new = frs_side_step(&comparison->new, step);
    const struct frs_step *base = frs_side_step(&comparison->base, comparison->new.steps[step]);
    const char *now = frs_outline_spell(&outlined->outline, new->traits[trait]);
    const char *before = frs_outline_spell(&outlined->outline, base->traits[trait]);
    bool varies = strcmp(now, FRS_SEVERAL) == 0 || strcmp(before, FRS_SEVERAL) == 0;
    if (!*now || !*before || now == before || (varies && new->runs != base->runs))
        return;
    uint32_t run = outlined->by_step.members[outlined->by_step.starts[step]];
    bool is_priority = trait == FRS_TRAIT_PRIORITY;
    struct frs_breach breach = {.rule = is_priority ? FRS_RULE_CHANGED_PRIORITY
                                                    : FRS_RULE_CHANGED_FLAGS,
                                .call = outlined->runs.items[run].call,
                                .op = frs_run_op(outlined, run)};
    frs_findings_add(comparison->findings, breach, "work on %s has %s %s, where the base has %s",
                     frs_stream_name(outlined->analysis, frs_run_stream(outlined, run)).text,
                     is_priority ? "priority" : "the stream kind", now, before);
}

static void report_settings(struct frs_findings *findings, const struct frs_side *side,
                            const struct frs_side *other, const char *whose)
{
    frs_vec_each(fact, &side->outline->facts) {
        if (fact->key.kind == FRS_FACT_SETTING && !frs_counterpart(side, other, fact->key))
            frs_findings_add(findings, frs_breach(FRS_RULE_CHANGED_SETTING, FRS_NONE, FRS_NONE),
                             "%s is set only in %s",
                             frs_outline_spell(side->outline, fact->key.object), whose);
    }
}

static int compare_aligned(struct frs_comparison *comparison)
{
    struct frs_findings *findings = comparison->findings;
    const struct frs_side *base = &comparison->base, *new = &comparison->new;
    report_ranges(findings, new, FRS_RULE_NEW_RANGE, "new");
    report_ranges(findings, base, FRS_RULE_REMOVED_RANGE, "gone");
    if (base->outline->knows_settings && new->outline->knows_settings) {
        report_settings(findings, new, base, "the new run");
        report_settings(findings, base, new, "the base");
    }
    for (size_t step = 0; step < new->outline->steps.count; step++) {
        if (new->steps[step] != FRS_NONE) {
            compare_trait(comparison, step, FRS_TRAIT_PRIORITY);
            compare_trait(comparison, step, FRS_TRAIT_FLAGS);
        }
    }
    int err = compare_kernels(comparison);
    if (!err)
        err = frs_find_spared_waits(comparison);
    if (!err)
        err = frs_compare_calls(comparison);
    if (!err && frs_findings_want(findings, FRS_RULE_LOST_OVERLAP))
        err = frs_find_lost_overlap(comparison);
    if (!err)
        frs_find_lost_dependencies(comparison);
    return err;
}

static void free_side(struct frs_side *side)
{
    free(side->scopes);
    free(side->steps);
    free(side->homes);
    free(side->changed);
    free(side->guessed);
}

int frs_compare(const struct frs_outline *base, struct frs_outlined_trace *outlined,
                struct frs_findings *findings)
{
    struct frs_comparison comparison = {.base.outline = base,
                                        .new.outline = &outlined->outline,
                                        .outlined = outlined,
                                        .findings = findings};
    int err = frs_align(&comparison.base, &comparison.new);
    if (!err)
        err = compare_aligned(&comparison);
    free_side(&comparison.base);
    free_side(&comparison.new);
    frs_groups_free(&comparison.settled_by_source);
    frs_vec_free(&comparison.spared_calls);
    return err;
}
