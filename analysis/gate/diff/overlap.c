/*
 * Lost overlap. The base's facts are laid over the new run's steps as if they were its only edges.
 * An edge of the new run that they do not imply orders work that used to be free.
 */
#include <string.h>

#include "analysis/gate/diff/compare.h"
#include "common/search.h"

enum {
    SEARCHES_PER_FACT = 8, /* in each class; later sightings take the verdict of the last search */
    MAX_BRIDGED_STEPS = 64,
    BUDGET = 20000000,
    BUDGET_PER_RUN = 20,
};

struct verdict {
    uint8_t searches;
    bool is_new;
};

struct finder {
    struct frs_comparison *comparison;
    FRS_VEC(struct frs_sighting) added; /* the edges into runs of steps that the base lacks */
    struct verdict (*verdicts)[FRS_CLASSES];
    struct frs_map blamed; /* calls already reported */
    int64_t budget;        /* of facts to follow, which keeps the whole linear */

    struct frs_map visited;
    FRS_VEC(uint64_t) stack; /* a step of the base, and the run that it stands at */
};

static bool applies(const struct finder *finder, const struct frs_fact *fact, uint32_t run,
                    bool only_sure)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_run_of_step *facts = &comparison->outlined->runs.items[run];
    uint32_t match = comparison->new.steps[facts->step];
    bool pairs = match == fact->key.step &&
                 frs_runs_pair_off(&comparison->new, &comparison->base, facts->step);
    uint8_t classes =
        pairs ? frs_class_bit(frs_side_step(&comparison->new, facts->step), facts->ordinal) : 0xff;
    return (fact->held & classes) && !(only_sure && (fact->missed & classes));
}

static int visit(struct finder *finder, uint32_t step, uint32_t run)
{
    uint64_t place = (uint64_t)step << 32 | run;
    if (frs_map_find(&finder->visited, place))
        return 0;
    int err = frs_map_put(&finder->visited, place, 1);
    return err ? err : frs_vec_push(&finder->stack, place);
}

/* 1 if the base's facts lead back from `run` to `source`, else 0; or an error. */
static int search(struct finder *finder, uint32_t source, uint32_t run, bool only_sure)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_side *base = &comparison->base;
    frs_map_free(&finder->visited);
    finder->stack.count = 0;
    int err = visit(finder, comparison->new.steps[comparison->outlined->runs.items[run].step], run);
    while (!err && finder->stack.count > 0) {
        uint64_t place = finder->stack.items[--finder->stack.count];
        const struct frs_step *step = frs_side_step(base, place >> 32);
        for (uint32_t i = 0; i < step->fact_count && !err; i++) {
            const struct frs_fact *fact = &base->outline->facts.items[step->first_fact + i];
            if (fact->key.kind != FRS_FACT_AFTER ||
                !applies(finder, fact, (uint32_t)place, only_sure))
                continue;
            /* A step that is gone still passes its order on, from where its successor stands. */
            uint32_t match = base->steps[fact->key.object];
            uint32_t earlier = match == FRS_NONE ? (uint32_t)place
                                                 : frs_run_back(comparison->outlined, match,
                                                                (uint32_t)place, fact->key.number);
            if (earlier == source || --finder->budget < 0)
                return 1;
            if (earlier != FRS_NONE && earlier > source)
                err = visit(finder, fact->key.object, earlier);
        }
    }
    return err;
}

/* Work that the base ran on one stream, in either order, was never free to overlap. */
static bool shared_a_stream(const struct frs_comparison *comparison, uint32_t from, uint32_t to)
{
    const struct frs_side *base = &comparison->base, *new = &comparison->new;
    uint32_t stream = frs_side_step(base, new->steps[from])->traits[FRS_TRAIT_STREAM];
    if (stream != frs_side_step(base, new->steps[to])->traits[FRS_TRAIT_STREAM])
        return false;
    return strcmp(frs_outline_spell(base->outline, stream), FRS_SEVERAL) != 0;
}

/* Whether the base says nothing either way: it was too short, or it did not count so far back. */
static bool is_untold(const struct frs_comparison *comparison, uint32_t source, uint32_t run)
{
    const struct frs_outlined_trace *outlined = comparison->outlined;
    const struct frs_run_of_step *from = &outlined->runs.items[source];
    uint32_t before = comparison->new.steps[from->step];
    uint32_t after = comparison->new.steps[outlined->runs.items[run].step];
    uint32_t back = frs_runs_before(outlined, from->step, run) - 1 - from->ordinal;
    uint8_t runs = frs_side_step(&comparison->base, before)->runs;
    if (!frs_base_reaches(comparison, source) || !frs_base_reaches(comparison, run))
        return true;
    if (runs < FRS_MANY || back < FRS_FAR_BACK)
        return back >= runs;
    return frs_side_step(&comparison->base, after)->runs == FRS_MANY ||
           frs_has_order(comparison->base.outline, before, after, FRS_FAR_BACK);
}

/* 1 if the edge is new, else 0; or an error. */
static int is_new_order(struct finder *finder, const struct frs_sighting *edge, uint32_t source)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_side *base = &comparison->base, *new = &comparison->new;
    const struct frs_run_of_step *runs = comparison->outlined->runs.items;
    if (is_untold(comparison, source, edge->run) ||
        shared_a_stream(comparison, runs[source].step, edge->key.step))
        return 0;
    const struct frs_step *step = frs_side_step(new, edge->key.step);
    if (new->changed[step->scope] &&
        frs_has_order(base->outline, new->steps[runs[source].step], new->steps[edge->key.step], 0))
        return 0;

    /* An edge that the base had in some of these runs is new if it is now in all. But a wait
     * that a poll spared may have hidden it in the others. */
    const struct frs_analysis *analysis = comparison->outlined->analysis;
    const struct frs_fact *ours = frs_outline_fact(new->outline, edge->key);
    const struct frs_fact *theirs = frs_counterpart(new, base, edge->key);
    uint8_t run_class = frs_class_bit(step, runs[edge->run].ordinal);
    bool is_now_always = theirs && frs_runs_pair_off(new, base, edge->key.step) &&
                         (theirs->held & theirs->missed & ~ours->missed & run_class) &&
                         !frs_polled_before(analysis, frs_run_node(comparison->outlined, source),
                                            runs[edge->run].call);
    int found = search(finder, source, edge->run, is_now_always);
    return found < 0 ? found : !found;
}

static int report(struct finder *finder, const struct frs_sighting *cause, uint32_t source,
                  uint32_t run)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_outlined_trace *outlined = comparison->outlined;
    struct frs_findings *findings = comparison->findings;
    uint32_t scope = frs_scope_of(outlined, frs_scope_range(outlined, cause->call));
    if (comparison->new.homes[scope] == FRS_NONE || frs_map_find(&finder->blamed, cause->call) ||
        frs_map_get(&findings->waived_calls, cause->call, FRS_RULE_LOST_OVERLAP) !=
            FRS_RULE_LOST_OVERLAP ||
        frs_polls_explain_order(comparison, source, run, cause->call))
        return 0;
    const bool *guessed = comparison->new.guessed;
    char detail[1200];
    snprintf(detail, sizeof detail, ": %s now waits for %s",
             frs_step_name(&comparison->new, outlined->runs.items[run].step),
             frs_step_name(&comparison->new, outlined->runs.items[source].step));
    struct frs_breach breach = {.rule = FRS_RULE_LOST_OVERLAP,
                                .call = cause->call,
                                .op = frs_run_op(outlined, run),
                                .detail = detail,
                                .is_mild = comparison->base.outline->is_blind ||
                                           guessed[outlined->runs.items[source].step] ||
                                           guessed[outlined->runs.items[run].step]};
    const char *how = cause->reason == FRS_REASON_STREAM   ? ", by sharing a stream,"
                      : cause->reason == FRS_REASON_LEGACY ? ", through the default stream,"
                                                           : "";
    frs_findings_add(findings, breach, "%s%s orders work that was free to overlap",
                     frs_call_name(outlined->analysis, cause->call), how);
    return breach.is_mild ? 0 : frs_map_put(&finder->blamed, cause->call, 1);
}

static size_t first_edge_into(const struct finder *finder, uint32_t run)
{
    return FRS_COUNT_LEADING(i, finder->added.count, finder->added.items[i].run < run);
}

/*
 * Judges the order from `source` to the edge's target, looking behind runs that the base lacks.
 * Returns 1 once one is found to be new, else 0; or an error.
 */
static int judge(struct finder *finder, const struct frs_sighting *edge,
                 const struct frs_sighting *cause, uint32_t source, int *allowance)
{
    const struct frs_comparison *comparison = finder->comparison;
    uint32_t step = comparison->outlined->runs.items[source].step;
    if (comparison->new.steps[step] != FRS_NONE) {
        int is_new = is_new_order(finder, edge, source);
        int err = is_new > 0 ? report(finder, cause, source, edge->run) : 0;
        return err ? err : is_new;
    }
    int result = 0;
    for (size_t i = first_edge_into(finder, source);
         i < finder->added.count && finder->added.items[i].run == source && !result &&
         --*allowance >= 0;
         i++) {
        const struct frs_sighting *earlier = &finder->added.items[i];
        result = judge(finder, edge, cause->reason == FRS_REASON_STREAM ? earlier : cause,
                       earlier->source, allowance);
    }
    return result;
}

static int judge_edge(const struct frs_sighting *edge, void *context)
{
    struct finder *finder = context;
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_side *new = &comparison->new;
    const struct frs_fact *fact = frs_outline_fact(new->outline, edge->key);
    if (new->steps[edge->key.step] == FRS_NONE ||
        frs_order_is_kept(fact, frs_counterpart(new, &comparison->base, edge->key)))
        return 0;
    const struct frs_run_of_step *run = &comparison->outlined->runs.items[edge->run];
    uint8_t run_class = frs_class_bit(frs_side_step(new, run->step), run->ordinal);
    struct verdict *verdict =
        &finder->verdicts[fact - new->outline->facts.items][__builtin_ctz(run_class)];
    bool is_bridged = new->steps[edge->key.object] == FRS_NONE;
    if (verdict->searches == SEARCHES_PER_FACT && (!verdict->is_new || !is_bridged))
        return verdict->is_new ? report(finder, edge, edge->source, edge->run) : 0;
    int result = judge(finder, edge, edge, edge->source, &(int){MAX_BRIDGED_STEPS});
    verdict->searches = FRS_MIN(verdict->searches + 1, SEARCHES_PER_FACT);
    verdict->is_new = result > 0;
    return FRS_MIN(result, 0);
}

static int keep_added(const struct frs_sighting *edge, void *context)
{
    struct finder *finder = context;
    const struct frs_side *new = &finder->comparison->new;
    uint32_t match = new->steps[edge->key.step];
    uint32_t home = new->homes[frs_side_step(new, edge->key.step)->scope];
    bool is_added = match == FRS_NONE && home != FRS_NONE;
    return is_added ? frs_vec_push(&finder->added, *edge) : 0;
}

static int compare_edges(const void *left, const void *right)
{
    const struct frs_sighting *a = left, *b = right;
    return a->run != b->run ? FRS_COMPARE(a->run, b->run) : FRS_COMPARE(b->source, a->source);
}

int frs_find_lost_overlap(struct frs_comparison *comparison)
{
    const struct frs_side *new = &comparison->new;
    bool has_added_steps = false, has_other_edges = false;
    frs_vec_each(fact, &new->outline->facts) {
        if (fact->key.kind == FRS_FACT_AFTER) {
            has_added_steps |= new->steps[fact->key.step] == FRS_NONE;
            has_other_edges |=
                !frs_order_is_kept(fact, frs_counterpart(new, &comparison->base, fact->key));
        }
    }
    if (!has_other_edges)
        return 0;
    struct finder finder = {.comparison = comparison,
                            .budget = BUDGET +
                                      BUDGET_PER_RUN * (int64_t)comparison->outlined->runs.count};
    finder.verdicts = calloc(new->outline->facts.count + 1, sizeof *finder.verdicts);
    int err = finder.verdicts ? 0 : frs_fail_memory();
    if (!err && has_added_steps)
        err = frs_sight_orders(comparison->outlined, keep_added, &finder);
    frs_vec_sort(&finder.added, compare_edges);
    if (!err)
        err = frs_sight_orders(comparison->outlined, judge_edge, &finder);
    if (finder.budget < 0)
        frs_findings_doubt(comparison->findings,
                           "the runs differ too much for every order to be compared");
    free(finder.verdicts);
    frs_vec_free(&finder.added);
    frs_vec_free(&finder.stack);
    frs_map_free(&finder.blamed);
    frs_map_free(&finder.visited);
    return err;
}
