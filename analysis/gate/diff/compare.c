/* Runs the comparison, and reports what differs in ranges, kernels, streams and settings. */
#include "analysis/gate/diff/compare.h"

#include <string.h>

#include "analysis/gate/diff/coverage.h"
#include "analysis/gate/diff/moves.h"
#include "analysis/gate/diff/pairs.h"
#include "analysis/gate/diff/repeats.h"
#include "analysis/gate/diff/spared.h"
#include "analysis/gate/diff/summary.h"
#include "analysis/gate/rules.h"

bool frs_base_reaches(const struct frs_comparison *comparison, uint32_t run)
{
    const struct frs_item_run *facts = &comparison->full->runs.items[run];
    const struct frs_item *item =
        frs_side_item(&comparison->base, comparison->new.items[facts->item]);
    return (item->runs == FRS_MANY || facts->ordinal < item->runs) &&
           (item->trips == FRS_MANY || facts->trip < item->trips ||
            !frs_scopes_correspond(&comparison->new, &comparison->base, facts->item));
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
static void report_ranges(struct frs_findings *findings, const struct frs_diff_side *side,
                          size_t rule, const char *verdict)
{
    for (size_t scope = 0; scope < side->outline->scopes.count; scope++) {
        uint32_t parent = side->outline->scopes.items[scope].parent;
        const char *path = frs_outline_path(side->outline, scope);
        if (side->scopes[scope] == FRS_NONE && parent != FRS_NONE &&
            side->scopes[parent] != FRS_NONE)
            frs_findings_add(findings, frs_violation_in(rule, path), "the range %s is %s", path,
                             verdict);
    }
}

int frs_compare_ranges(struct frs_comparison *comparison)
{
    report_ranges(comparison->findings, &comparison->new, FRS_RULE_NEW_RANGE, "new");
    report_ranges(comparison->findings, &comparison->base, FRS_RULE_REMOVED_RANGE, "gone");
    frs_map_each(added, &comparison->full->added_paths) {
        const char *path = frs_outline_string(comparison->new.outline, added->key);
        if (comparison->new.scopes[added->value] != FRS_NONE)
            frs_findings_add(comparison->findings, frs_violation_in(FRS_RULE_NEW_RANGE, path),
                             "the range %s is new", path);
    }
    return 0;
}

/* By test or process, and by name. Its value is the path of the scope that it is compared in. */
static int list_kernel(const struct frs_diff_side *side, uint32_t item, uint32_t name,
                       struct frs_map *kernels)
{
    const struct frs_scope *scopes = side->outline->scopes.items;
    uint32_t home = side->homes[frs_side_item(side, item)->scope];
    if (home == FRS_NONE)
        return 0;
    return frs_map_put(kernels, (uint64_t)scopes[scopes[home].top].path << 32 | name,
                       scopes[home].path);
}

static int list_kernels(const struct frs_diff_side *side, struct frs_map *kernels)
{
    const struct frs_outline *outline = side->outline;
    int err = 0;
    for (size_t i = 0; i < outline->items.count && !err; i++) {
        if (outline->items.items[i].kind == FRS_ITEM_KERNEL)
            err = list_kernel(side, i, outline->items.items[i].name, kernels);
    }
    frs_vec_each(fact, &outline->facts) {
        if (fact->key.kind == FRS_FACT_CONTAINS && !err)
            err = list_kernel(side, fact->key.item, fact->key.object, kernels);
    }
    return err;
}

static void report_kernels(struct frs_findings *findings, const struct frs_map *kernels,
                           const struct frs_map *others, const struct frs_outline *outline,
                           size_t rule)
{
    frs_map_each(kernel, kernels) {
        if (!frs_map_find(others, kernel->key))
            frs_findings_add(
                findings, frs_violation_in(rule, frs_outline_string(outline, kernel->value)),
                "the kernel %s is %s", frs_outline_string(outline, (uint32_t)kernel->key),
                rule == FRS_RULE_ADDED_KERNEL ? "new" : "gone");
    }
}

int frs_compare_kernels(struct frs_comparison *comparison)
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

/* An item that ran once cannot show that its trait varies. */
static void compare_trait(const struct frs_comparison *comparison, uint32_t item,
                          enum frs_trait trait)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_item *new = frs_side_item(&comparison->new, item);
    const struct frs_item *base = frs_side_item(&comparison->base, comparison->new.items[item]);
    const char *now = frs_outline_string(&full->outline, new->traits[trait]);
    const char *before = frs_outline_string(&full->outline, base->traits[trait]);
    bool varies = strcmp(now, FRS_SEVERAL) == 0 || strcmp(before, FRS_SEVERAL) == 0;
    if (!*now || !*before || now == before || (varies && new->runs != base->runs))
        return;
    uint32_t run = full->by_item.members[full->by_item.starts[item]];
    bool is_priority = trait == FRS_TRAIT_PRIORITY;
    struct frs_violation violation = {.rule = is_priority ? FRS_RULE_CHANGED_PRIORITY
                                                          : FRS_RULE_CHANGED_FLAGS,
                                      .call = full->runs.items[run].call,
                                      .op = frs_run_op(full, run)};
    frs_findings_add(comparison->findings, violation, "work on %s has %s %s, where the base has %s",
                     frs_stream_name(full->analysis, frs_run_stream(full, run)).text,
                     is_priority ? "priority" : "the stream kind", now, before);
}

int frs_compare_traits(struct frs_comparison *comparison)
{
    for (size_t item = 0; item < comparison->new.outline->items.count; item++) {
        if (comparison->new.items[item] != FRS_NONE) {
            compare_trait(comparison, item, FRS_TRAIT_PRIORITY);
            compare_trait(comparison, item, FRS_TRAIT_FLAGS);
        }
    }
    return 0;
}

static void report_settings(struct frs_findings *findings, const struct frs_diff_side *side,
                            const struct frs_diff_side *other, const char *whose)
{
    frs_vec_each(fact, &side->outline->facts) {
        if (fact->key.kind == FRS_FACT_SETTING && side->items[fact->key.item] != FRS_NONE &&
            !frs_counterpart(side, other, fact->key))
            frs_findings_add(findings, frs_violation(FRS_RULE_CHANGED_SETTING, FRS_NONE, FRS_NONE),
                             "%s is set only in %s",
                             frs_outline_string(side->outline, fact->key.object), whose);
    }
}

int frs_compare_settings(struct frs_comparison *comparison)
{
    const struct frs_diff_side *base = &comparison->base, *new = &comparison->new;
    if (base->outline->knows_settings && new->outline->knows_settings) {
        report_settings(comparison->findings, new, base, "the new run");
        report_settings(comparison->findings, base, new, "the base");
    }
    return 0;
}

int frs_compare(const struct frs_outline *base, struct frs_full_outline *full,
                struct frs_findings *findings)
{
    struct frs_comparison comparison = {
        .base.outline = base, .new.outline = &full->outline, .full = full, .findings = findings};
    int err = frs_align(&comparison.base, &comparison.new);
    if (!err)
        err = frs_pair_workloads(&comparison);
    if (!err)
        err = frs_judge_coverage(&comparison);
    if (!err)
        err = frs_summarise(&comparison);
    if (!err)
        err = frs_find_spared_waits(&comparison);
    if (!err)
        err = frs_find_repeated_calls(&comparison);
    if (!err)
        err = frs_find_moved_collectives(&comparison);
    if (!err)
        err = frs_run_comparisons(findings, &comparison);
    frs_side_free(&comparison.base);
    frs_side_free(&comparison.new);
    free(comparison.pairs);
    frs_map_free(&comparison.replacing_syncs);
    frs_map_free(&comparison.causes);
    frs_map_free(&comparison.repeated_calls);
    frs_map_free(&comparison.needed_waits);
    frs_map_free(&comparison.races);
    frs_groups_free(&comparison.settled_by_source);
    frs_vec_free(&comparison.spared_calls);
    return err;
}
