/*
 * A steady op is not compared if it is in a process or a test that the base lacks, or in a step
 * that the trace's edge cut; or if it is a kernel of a name that is new, in a loop or an outermost
 * range that is new too. A kernel that joins a known loop is compared, with the work around it. But
 * where most of a loop's kernels are gone and most of those it has are new, it is another loop.
 */
#include "analysis/gate/diff/coverage.h"

#include <inttypes.h>

#include "analysis/gate/diff/pairs.h"

/* Beyond this share, too little is left for a verdict. */
#define MOST 0.5
#define NEARLY_ALL 0.9

static uint64_t name_key(const struct frs_outline *outline, uint32_t item, uint32_t name)
{
    return (uint64_t)frs_scope_of_item(outline, item)->root << 32 | name;
}

/* By root and name, every kernel that a process runs. */
static int list_names(const struct frs_outline *outline, struct frs_map *names)
{
    int err = 0;
    for (uint32_t item = 0; item < outline->items.count && !err; item++)
        err = frs_map_put(names, name_key(outline, item, outline->items.items[item].name), 1);
    frs_vec_each(fact, &outline->facts) {
        if (!err && fact->key.kind == FRS_FACT_CONTAINS)
            err = frs_map_put(names, name_key(outline, fact->key.item, fact->key.object), 1);
    }
    return err;
}

/* The share of a workload's kernel launches beyond `factor` times those of the other. */
static double share_beyond(const struct frs_outline *ours, uint32_t workload,
                           const struct frs_outline *theirs, uint32_t other, double factor)
{
    double all = 0, beyond = 0;
    frs_measures_each(measure, ours, workload)
    {
        if (!frs_counts_kernel(ours, measure))
            continue;
        double own = frs_launches_of(ours, workload, measure->name);
        double allowed = factor * frs_launches_of(theirs, other, measure->name);
        all += measure->spread.typical;
        beyond += own > allowed ? measure->spread.typical * (1 - allowed / own) : 0;
    }
    return all > 0 ? beyond / all : 0;
}

/* The share of a workload that is another program's; 0 unless that is most of it. */
static double share_replaced(const struct frs_comparison *comparison, uint32_t workload)
{
    const struct frs_outline *base = comparison->base.outline, *new = comparison->new.outline;
    struct frs_workload_pair pair = comparison->pairs[workload];
    if (pair.base == FRS_NONE)
        return 0;
    /* Where the steps are not alike, only the names can be compared. */
    double added =
        share_beyond(new, workload, base, pair.base, pair.is_comparable ? pair.ratio : 1e18);
    double gone =
        share_beyond(base, pair.base, new, workload, pair.is_comparable ? 1 / pair.ratio : 1e18);
    return added > MOST && gone > MOST ? added : 0;
}

struct tally {
    double ops, uncompared;
    double in_new_tests, replaced;
};

static bool is_in_new_outermost_range(const struct frs_comparison *comparison,
                                      const struct frs_item_run *run)
{
    const struct frs_diff_side *new = &comparison->new;
    const struct frs_scope *scope = frs_scope_of_item(new->outline, run->item);
    return new->homes[frs_side_item(new, run->item)->scope] == scope->root &&
           (new->items[scope->first_item] == FRS_NONE ||
            frs_is_in_added_range(comparison->full, run->call));
}

static void tally_runs(const struct frs_comparison *comparison, const struct frs_map *known,
                       const double *replaced, struct tally *tally)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_diff_side *new = &comparison->new;
    frs_vec_each(run, &full->runs) {
        const struct frs_item *item = frs_side_item(new, run->item);
        uint32_t workload = full->call_workloads[run->call];
        if (!frs_item_is_work(item) || workload == FRS_NONE)
            continue;
        double ops = frs_schedule_call(full->analysis->schedule, run->call).op_count;
        uint32_t root = new->scopes[new->outline->scopes.items[item->scope].root];
        bool is_unknown = item->kind == FRS_ITEM_KERNEL &&
                          !frs_map_find(known, (uint64_t)root << 32 | item->name);
        bool is_alone = new->homes[item->scope] == FRS_NONE;
        tally->ops += ops;
        tally->in_new_tests += is_alone && root != FRS_NONE ? ops : 0;
        tally->replaced += replaced[workload] * ops;
        if (is_alone || (is_unknown && (comparison->pairs[workload].base == FRS_NONE ||
                                        is_in_new_outermost_range(comparison, run))))
            tally->uncompared += ops;
        else
            tally->uncompared += replaced[workload] * ops;
    }
}

static void tally_cut_steps(const struct frs_full_outline *full, struct tally *tally)
{
    for (uint32_t call = 0; call < full->analysis->schedule->call_count; call++) {
        if (frs_phase_of_call(full->analysis->steps, call) == FRS_PHASE_PARTIAL &&
            full->call_workloads[call] == FRS_NONE) {
            tally->ops += frs_schedule_call(full->analysis->schedule, call).op_count;
            tally->uncompared += frs_schedule_call(full->analysis->schedule, call).op_count;
        }
    }
}

static void doubt_processes(struct frs_findings *findings, const struct frs_diff_side *side,
                            const char *lacking)
{
    uint32_t first = FRS_NONE, count = 0;
    frs_vec_each(item, &side->outline->items) {
        if (item->kind == FRS_ITEM_START && side->scopes[item->scope] == FRS_NONE &&
            side->outline->scopes.items[item->scope].parent == FRS_NONE)
            first = count++ ? first : item->scope;
    }
    if (count == 0)
        return;
    const char *name =
        frs_outline_string(side->outline, side->outline->scopes.items[first].process);
    char more[48] = "";
    if (count > 1)
        snprintf(more, sizeof more, " or %" PRIu32 " more", count - 1);
    frs_findings_doubt(findings, "%s has no work of %s%s, so that was not compared", lacking,
                       *name ? name : "a process", more);
}

/* A run that ends early does nothing wrong, and must not pass for that. */
static bool lacks_main_loop(const struct frs_comparison *comparison, const struct frs_map *names)
{
    const struct frs_outline *base = comparison->base.outline, *new = comparison->new.outline;
    for (uint32_t workload = 0; workload < base->workloads.count; workload++) {
        const struct frs_workload *facts = &base->workloads.items[workload];
        uint32_t root = comparison->base.scopes[facts->top];
        if (!facts->is_main || facts->kind == FRS_WORKLOAD_TEST || root == FRS_NONE)
            continue;
        double all = 0, gone = 0;
        frs_measures_each(measure, base, workload)
        {
            double launches = frs_counts_kernel(base, measure) ? measure->spread.typical : 0;
            all += launches;
            gone += frs_map_find(names, (uint64_t)root << 32 | measure->name) ? 0 : launches;
        }
        bool has_loop = false;
        frs_vec_each(other, &new->workloads)
            has_loop |= other->top == root && other->kind == FRS_WORKLOAD_LOOP;
        if (gone > all * (facts->kind == FRS_WORKLOAD_LOOP && !has_loop ? MOST : NEARLY_ALL))
            return true;
    }
    return false;
}

static void conclude(struct frs_comparison *comparison, struct tally tally,
                     const struct frs_map *new_names)
{
    struct frs_findings *findings = comparison->findings;
    findings->contrasts.ops = (int64_t)tally.ops;
    findings->contrasts.compared_ops = (int64_t)(tally.ops - tally.uncompared + 0.5);
    findings->has_other_base |= tally.replaced > MOST * tally.ops;
    size_t doubts = findings->doubts.count;
    doubt_processes(findings, &comparison->base, "the new run");
    doubt_processes(findings, &comparison->new, "the base");
    if (findings->doubts.count > doubts)
        return;
    /* A new test is no regression, as long as there are old ones. */
    double judged = tally.ops - tally.in_new_tests;
    if (tally.uncompared - tally.in_new_tests > MOST * judged || (judged == 0 && tally.ops > 0))
        frs_findings_doubt(findings,
                           "only %" PRId64 "%% of the new run could be compared with the base; if "
                           "it is the same program, save a new baseline",
                           100 * findings->contrasts.compared_ops / findings->contrasts.ops);
    else if (lacks_main_loop(comparison, new_names))
        frs_findings_doubt(findings, "most of the base's work is missing from the new run; if that "
                                     "is intended, save a new baseline");
}

int frs_judge_coverage(struct frs_comparison *comparison)
{
    const struct frs_outline *new = comparison->new.outline;
    struct frs_map base_names = {0}, new_names = {0};
    double *replaced = calloc(new->workloads.count + 1, sizeof *replaced);
    int err = replaced ? list_names(comparison->base.outline, &base_names) : frs_fail_memory();
    if (!err && !(err = list_names(new, &new_names))) {
        for (uint32_t workload = 0; workload < new->workloads.count; workload++)
            replaced[workload] = share_replaced(comparison, workload);
        struct tally tally = {0};
        tally_runs(comparison, &base_names, replaced, &tally);
        tally_cut_steps(comparison->full, &tally);
        conclude(comparison, tally, &new_names);
    }
    free(replaced);
    frs_map_free(&base_names);
    frs_map_free(&new_names);
    return err;
}
