/*
 * Timing budgets. Any slow machine can break one, so they run only on request. Each holds for the
 * median of each name in each process.
 *
 * A percentage compares two noisy runs, so growth must also stand out from the noise: the ranges in
 * which the two true medians probably lie must be that far apart. A glob that matches hundreds of
 * names would still find a few by chance, so there the growth must be large, or matter to the
 * whole.
 */
#include <math.h>
#include <string.h>

#include "analysis/gate/check/samples.h"
#include "analysis/gate/rules.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/search.h"

/* The PyTorch profiler rounds to this. */
#define RESOLUTION_NS FRS_NS_PER_US
/* Times the limit. In a single step, a small kernel may take twice as long beside another. */
#define FAR_OVER 1.5
#define FAR_OVER_IN_FEW_STEPS 4
#define SHARE_THAT_MATTERS 0.01

enum {
    MIN_STEPS_FOR_SPREAD = 3
};

/* The samples of one name that count: what is waived, or not steady, does only if nothing else is.
 */
struct group {
    const struct frs_budget_sample *samples; /* by time */
    size_t count;
    size_t end; /* of all the name's samples, in their list */
};

struct judge {
    struct frs_findings *findings;
    const struct frs_budget *budget;
    struct frs_dictionary names;
    struct frs_budget_samples new, base;
    bool has_many_names;
};

static struct group group_at(const struct frs_budget_samples *all, size_t first)
{
    struct group group = {&all->list.items[first], 0, first};
    for (; group.end < all->list.count &&
           frs_compare_sample_names(&all->list.items[group.end], group.samples) == 0;
         group.end++)
        group.count += all->list.items[group.end].disposition == group.samples->disposition &&
                       all->list.items[group.end].is_steady == group.samples->is_steady;
    return group;
}

static const struct frs_budget_sample *median_of(struct group group)
{
    return &group.samples[group.count / 2];
}

static void report(const struct judge *judge, struct group group, double limit_ns, bool is_sure)
{
    const struct frs_budget_sample *median = median_of(group);
    struct frs_findings *findings = judge->findings;
    struct frs_violation violation =
        frs_violation(FRS_RULE_OVER_BUDGET,
                      frs_schedule_op(findings->analysis->schedule, median->op).call, median->op);
    violation.is_named = strcmp(judge->budget->glob, "*") != 0;
    violation.at_most_warns = !is_sure;
    frs_findings_add(findings, violation,
                     "%s takes a median %s on the device, over its budget of %s%s",
                     judge->names.words.items[median->name].bytes, frs_duration(median->ns).text,
                     frs_duration((int64_t)limit_ns).text,
                     is_sure ? "" : ", in too few steps to tell from noise");
}

/* One end of the range that holds a quantile about nine times in ten. `side` is -1 or 1. */
static double bound_of(struct group group, double share, int side)
{
    double count = (double)group.count;
    double position = share * (count - 1) + side * 1.65 * sqrt(count * share * (1 - share));
    return (double)group.samples[(size_t)FRS_MIN(FRS_MAX(round(position), 0), count - 1)].ns;
}

/* A kernel that runs at two sizes may have its median between them, so the quartiles count too. */
static bool stands_out(struct group new, struct group base, double growth)
{
    for (int quarter = 1; quarter <= 3; quarter++) {
        if (bound_of(new, quarter / 4.0, -1) >
            bound_of(base, quarter / 4.0, 1) * (1 + growth) + RESOLUTION_NS)
            return true;
    }
    return false;
}

/* The runs in one step are slow or fast together, so it takes several steps to show the noise. */
static bool has_known_spread(const struct frs_analysis *analysis, struct group group)
{
    const struct frs_schedule *schedule = analysis->schedule;
    uint32_t call = frs_schedule_op(schedule, group.samples->op).call;
    uint32_t step = call == FRS_NONE ? FRS_NONE : frs_step_of_call(analysis->steps, call);
    return step != FRS_NONE && group.count >= MIN_STEPS_FOR_SPREAD &&
           analysis->steps->loops.items[analysis->steps->steps.items[step].loop].steady_count >=
               MIN_STEPS_FOR_SPREAD;
}

static double span_ns(const struct frs_analysis *analysis)
{
    const struct frs_op_list *ops = &analysis->by_start;
    return (double)(frs_op_times(analysis, ops->items[ops->count - 1]).end_ns -
                    frs_op_times(analysis, ops->items[0]).start_ns);
}

static void judge_growth(const struct judge *judge, struct group new, struct group base)
{
    const struct frs_findings *findings = judge->findings;
    double limit_ns = (double)median_of(base)->ns * (1 + judge->budget->growth);
    double over_ns = (double)median_of(new)->ns - limit_ns;
    if (over_ns <= 0 || !stands_out(new, base, judge->budget->growth))
        return;
    bool has_spread =
        has_known_spread(findings->analysis, new) && has_known_spread(findings->base, base);
    /* These include waiting, for the host or for other ranks. */
    bool is_noisy = new.samples->is_range ||
                    frs_schedule_op(findings->analysis->schedule, new.samples->op).is_collective;
    bool is_sure = !judge->has_many_names || has_spread || !is_noisy;
    bool is_far = is_sure && (double)median_of(new)->ns >
                                 limit_ns * (has_spread ? FAR_OVER : FAR_OVER_IN_FEW_STEPS);
    bool matters = over_ns * (double)new.count > SHARE_THAT_MATTERS *span_ns(findings->analysis);
    if (!judge->has_many_names || is_far || matters)
        report(judge, new, limit_ns, is_sure);
}

/* Returns whether the base has the name too, other than where it is waived or outside the limits.
 */
static bool judge_group(const struct judge *judge, struct group group)
{
    if (judge->budget->limit_ns != FRS_NULL) {
        if (median_of(group)->ns > judge->budget->limit_ns)
            report(judge, group, (double)judge->budget->limit_ns, true);
        return true;
    }
    const struct frs_budget_sample *all = judge->base.list.items;
    size_t first = FRS_COUNT_LEADING(i, judge->base.list.count,
                                     frs_compare_sample_names(&all[i], group.samples) < 0);
    if (first == judge->base.list.count || frs_compare_sample_names(&all[first], group.samples) ||
        all[first].disposition > group.samples->disposition)
        return false;
    judge_growth(judge, group, group_at(&judge->base, first));
    return true;
}

static int judge_budget(struct judge *judge)
{
    struct frs_findings *findings = judge->findings;
    const char *glob = judge->budget->glob;
    int err = frs_take_samples(findings, findings->analysis, glob, &judge->names, &judge->new);
    judge->has_many_names = judge->names.words.count > 1;
    if (!err && judge->budget->limit_ns == FRS_NULL)
        err = frs_take_samples(findings, findings->base, glob, &judge->names, &judge->base);
    bool has_judged = false;
    for (size_t first = 0; !err && first < judge->new.list.count;) {
        struct group group = group_at(&judge->new, first);
        has_judged |= judge_group(judge, group);
        first = group.end;
    }
    if (!err && judge->new.list.count == 0)
        frs_findings_lack(findings, "no range or kernel matches the budget for '%s'", glob);
    if (!err && !has_judged && judge->budget->limit_ns == FRS_NULL &&
        (judge->new.list.count || findings->is_of_one_process))
        frs_findings_lack(findings, "nothing that matches the budget for '%s' is in the base too",
                          glob);
    return err;
}

static int check_budget(struct frs_findings *findings, const struct frs_budget *budget)
{
    bool is_relative = budget->limit_ns == FRS_NULL;
    /* One file serves both commands, and check has nothing to be relative to. */
    if (is_relative && findings->command == FRS_GATE_CHECK) {
        frs_findings_add(findings, frs_violation_in(FRS_RULE_UNUSED_POLICY, NULL),
                         "the budget for '%s' is a percentage, which only diff can judge",
                         budget->glob);
        return 0;
    }
    if (frs_trace_is_emulated(findings->analysis->trace) ||
        (is_relative && findings->base && frs_trace_is_emulated(findings->base->trace))) {
        frs_findings_doubt(findings,
                           "the budget for '%s' needs a GPU's times, which an emulated trace lacks",
                           budget->glob);
        return 0;
    }
    if (is_relative && !findings->base)
        return frs_fail(-EINVAL,
                        "the budget for '%s' is relative, which needs diff and a trace as its "
                        "base: a baseline holds no times",
                        budget->glob);
    struct judge judge = {.findings = findings, .budget = budget};
    int err = judge_budget(&judge);
    frs_vec_free(&judge.new.list);
    frs_vec_free(&judge.base.list);
    frs_dictionary_free(&judge.names);
    return err;
}

int frs_check_budgets(struct frs_findings *findings)
{
    int err = 0;
    for (size_t i = 0; i < findings->policy->budgets.count && !err; i++)
        err = check_budget(findings, &findings->policy->budgets.items[i]);
    return err;
}
