/*
 * Workloads pair within a pair of processes or tests, by the ops that they share, the most alike
 * first. Two main loops pair even if they share nothing.
 *
 * An unmarked step is whatever repeats, and that may be one iteration in one run and ten in the
 * other, if only one of them logs every tenth time. The kernels that both launch tell how the two
 * relate.
 */
#include "analysis/gate/diff/pairs.h"

#include <string.h>

struct candidate {
    double likeness;
    uint32_t base, new;
};

static bool counts_op(const struct frs_measure *measure)
{
    return measure->kind == FRS_MEASURE_EAGER || measure->kind == FRS_MEASURE_GRAPHED;
}

bool frs_counts_kernel(const struct frs_outline *outline, const struct frs_measure *measure)
{
    const char *name = frs_outline_string(outline, measure->name);
    return counts_op(measure) && strncmp(name, "memcpy", 6) != 0 && strcmp(name, "memset") != 0;
}

double frs_launches_of(const struct frs_outline *outline, uint32_t workload, uint32_t name)
{
    return frs_outline_measure(outline, workload, FRS_MEASURE_EAGER, name).typical +
           frs_outline_measure(outline, workload, FRS_MEASURE_GRAPHED, name).typical;
}

struct frs_spread frs_new_measure(const struct frs_comparison *comparison, uint32_t workload,
                                  enum frs_measure_kind kind, uint32_t name)
{
    return frs_outline_measure(comparison->new.outline, workload, kind, name);
}

struct frs_spread frs_base_measure(const struct frs_comparison *comparison, uint32_t workload,
                                   enum frs_measure_kind kind, uint32_t name)
{
    return frs_outline_measure(comparison->base.outline, comparison->pairs[workload].base, kind,
                               name);
}

/* The share of one workload's ops whose names the other has too. */
static double share_in(const struct frs_outline *ours, uint32_t workload,
                       const struct frs_outline *theirs, uint32_t other)
{
    double all = 0, shared = 0;
    frs_measures_each(measure, ours, workload)
    {
        if (!counts_op(measure))
            continue;
        all += measure->spread.typical;
        shared += frs_launches_of(theirs, other, measure->name) > 0 ? measure->spread.typical : 0;
    }
    return all > 0 ? shared / all : 0;
}

/* 0 if they are not to be paired. */
static double likeness_of(const struct frs_outline *base, uint32_t before,
                          const struct frs_outline *new, uint32_t after)
{
    double kept = share_in(base, before, new, after), known = share_in(new, after, base, before);
    bool are_main = base->workloads.items[before].is_main && new->workloads.items[after].is_main;
    return (FRS_MAX(kept, known) >= 0.5 ? kept + known : 0) + (are_main ? 0.25 : 0);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->likeness != b->likeness)
        return FRS_COMPARE(b->likeness, a->likeness);
    return a->base != b->base ? FRS_COMPARE(a->base, b->base) : FRS_COMPARE(a->new, b->new);
}

static int compare_reals(const void *left, const void *right)
{
    return FRS_COMPARE(*(const double *)left, *(const double *)right);
}

/*
 * The median over the shared kernels, which a kernel that is added or removed does not move. Of
 * two middle values it is the one nearer to 1.
 */
static int find_ratio(const struct frs_comparison *comparison, uint32_t workload, double *ratio)
{
    const struct frs_outline *new = comparison->new.outline;
    FRS_VEC(double) ratios = {0};
    int err = 0;
    frs_measures_each(measure, new, workload)
    {
        double before = frs_launches_of(comparison->base.outline, comparison->pairs[workload].base,
                                        measure->name);
        if (!err && frs_counts_kernel(new, measure) && before > 0)
            err = frs_vec_push(&ratios, frs_launches_of(new, workload, measure->name) / before);
    }
    frs_vec_sort(&ratios, compare_reals);
    double lower = ratios.count ? ratios.items[(ratios.count - 1) / 2] : 1;
    double upper = ratios.count ? ratios.items[ratios.count / 2] : 1;
    *ratio = lower * upper < 1 ? upper : lower;
    frs_vec_free(&ratios);
    return err;
}

static int pair(struct frs_comparison *comparison, struct candidate candidate)
{
    const struct frs_workload *base = &comparison->base.outline->workloads.items[candidate.base];
    const struct frs_workload *new = &comparison->new.outline->workloads.items[candidate.new];
    struct frs_workload_pair *result = &comparison->pairs[candidate.new];
    result->base = candidate.base;
    result->is_comparable = base->kind == new->kind;
    int err = find_ratio(comparison, candidate.new, &result->ratio);
    result->scale = base->name != FRS_NONE && new->name != FRS_NONE ? 1 : result->ratio;
    return err;
}

int frs_pair_workloads(struct frs_comparison *comparison)
{
    const struct frs_outline *base = comparison->base.outline, *new = comparison->new.outline;
    FRS_VEC(struct candidate) candidates = {0};
    struct frs_groups by_top = {0};
    bool *is_taken = calloc(base->workloads.count + 1, sizeof *is_taken);
    comparison->pairs = calloc(new->workloads.count + 1, sizeof *comparison->pairs);
    int err =
        is_taken && comparison->pairs ? frs_group_workloads(base, &by_top) : frs_fail_memory();
    for (uint32_t after = 0; after < new->workloads.count && !err; after++) {
        comparison->pairs[after].base = FRS_NONE;
        uint32_t top = comparison->new.scopes[new->workloads.items[after].top];
        if (top == FRS_NONE)
            continue;
        for (uint32_t i = by_top.starts[top]; i < by_top.starts[top + 1] && !err; i++) {
            uint32_t before = by_top.members[i];
            struct candidate candidate = {likeness_of(base, before, new, after), before, after};
            err = candidate.likeness > 0 ? frs_vec_push(&candidates, candidate) : 0;
        }
    }
    frs_vec_sort(&candidates, compare_candidates);
    frs_vec_each(candidate, &candidates) {
        if (!err && !is_taken[candidate->base] &&
            comparison->pairs[candidate->new].base == FRS_NONE) {
            is_taken[candidate->base] = true;
            err = pair(comparison, *candidate);
        }
    }
    frs_vec_free(&candidates);
    frs_groups_free(&by_top);
    free(is_taken);
    return err;
}
