/* Timing budgets. Any slow machine can break one, so they run only on request. */
#include <string.h>

#include "analysis/gate/filter.h"
#include "analysis/gate/rules.h"
#include "analysis/output/text.h"
#include "common/glob.h"
#include "schema/names.h"

/* One run of an op, or one instance of a range. */
struct sample {
    int64_t ns;
    uint32_t name; /* in the budget's dictionary */
    uint32_t op;   /* which gives it its location */
    enum frs_disposition disposition;
};

struct samples {
    FRS_VEC(struct sample) list;
};

/* The ops of an instance of a range. It stands as the strongest of them does. */
struct span {
    struct frs_interval times; /* empty at first */
    uint32_t op;
    enum frs_disposition disposition;
};

struct sampler {
    const struct frs_policy *policy;
    const char *glob;
    struct frs_dictionary names;
    /* Of the trace at hand. */
    struct frs_analysis *analysis;
    struct samples *samples;
    struct span *spans;           /* for each range */
    struct frs_map chosen_shapes; /* whether the glob chooses each that has been met */
    struct span op;
};

static int add_sample(struct sampler *sampler, const char *name, int64_t ns,
                      const struct span *span)
{
    int64_t number = frs_dictionary_add(&sampler->names, name, strlen(name));
    struct sample sample = {ns, (uint32_t)number, span->op, span->disposition};
    return number < 0 ? frs_fail_memory() : frs_vec_push(&sampler->samples->list, sample);
}

static int widen(const struct frs_nested_range *range, void *context)
{
    const struct sampler *sampler = context;
    const struct span *op = &sampler->op;
    struct span *span = &sampler->spans[range - sampler->analysis->nesting->ranges];
    if (span->times.start_ns == 0 && span->times.end_ns == 0)
        *span = *op;
    span->times.start_ns = FRS_MIN(span->times.start_ns, op->times.start_ns);
    span->times.end_ns = FRS_MAX(span->times.end_ns, op->times.end_ns);
    if (op->disposition < span->disposition) {
        span->op = op->op;
        span->disposition = op->disposition;
    }
    return 0;
}

/* The name that findings give an op chooses it too. */
static int choose_op(struct sampler *sampler, uint32_t op, bool *is_chosen)
{
    struct frs_analysis *analysis = sampler->analysis;
    const struct frs_op_row *shape = frs_schedule_op(analysis->schedule, op).shape;
    int64_t known = frs_map_get(&sampler->chosen_shapes, (uintptr_t)shape, -1);
    *is_chosen = known == true;
    if (known >= 0)
        return 0;
    int err = frs_glob_chooses_op(sampler->glob, frs_trace_text(analysis->trace, shape->name),
                                  shape->kind, is_chosen);
    *is_chosen = *is_chosen || frs_glob_matches(sampler->glob, frs_op_name(analysis, op));
    return err ? err : frs_map_put(&sampler->chosen_shapes, (uintptr_t)shape, *is_chosen);
}

static int sample_op(struct sampler *sampler, uint32_t index)
{
    struct frs_analysis *analysis = sampler->analysis;
    struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, index);
    if (op.is_untimed)
        return 0;
    struct frs_violation violation = frs_violation(FRS_RULE_OVER_BUDGET, op.call, index);
    sampler->op = (struct span){frs_op_times(analysis, index), index,
                                frs_disposition_of(sampler->policy, analysis, &violation, NULL)};
    if (op.call != FRS_NONE)
        frs_walk_ranges_of_call(analysis, op.call, widen, sampler);
    bool is_chosen;
    int err = choose_op(sampler, index, &is_chosen);
    if (err || !is_chosen)
        return err;
    return add_sample(sampler, frs_op_name(analysis, index), op.duration_ns, &sampler->op);
}

static int take_samples(struct sampler *sampler)
{
    const struct frs_analysis *analysis = sampler->analysis;
    sampler->spans = calloc(analysis->nesting->count + 1, sizeof *sampler->spans);
    int err = sampler->spans ? 0 : frs_fail_memory();
    for (uint32_t index = 0; index < analysis->schedule->op_count && !err; index++)
        err = sample_op(sampler, index);
    for (size_t i = 0; i < analysis->nesting->count && !err; i++) {
        const struct span *span = &sampler->spans[i];
        const char *name = frs_range_name(analysis, &analysis->nesting->ranges[i]);
        int64_t ns = span->times.end_ns - span->times.start_ns;
        if (ns > 0 && frs_glob_matches(sampler->glob, name))
            err = add_sample(sampler, frs_range_pattern(name).text, ns, span);
    }
    free(sampler->spans);
    frs_map_free(&sampler->chosen_shapes);
    return err ? err : analysis->err;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->name != b->name)
        return FRS_COMPARE(a->name, b->name);
    if (a->disposition != b->disposition)
        return FRS_COMPARE(a->disposition, b->disposition);
    return a->ns != b->ns ? FRS_COMPARE(a->ns, b->ns) : FRS_COMPARE(a->op, b->op);
}

/*
 * Leaves one sample for each name, in order: the median of those that stand strongest. So what is
 * waived or outside the limits counts only if there is nothing else, and is then not reported.
 */
static int find_medians(struct sampler *sampler, struct frs_analysis *analysis,
                        struct samples *medians)
{
    sampler->analysis = analysis;
    sampler->samples = medians;
    int err = take_samples(sampler);
    frs_vec_sort(&medians->list, compare_samples);
    struct sample *list = medians->list.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < medians->list.count; first = end) {
        size_t strongest = 0;
        for (; end < medians->list.count && list[end].name == list[first].name; end++)
            strongest += list[end].disposition == list[first].disposition;
        list[kept++] = list[first + strongest / 2];
    }
    medians->list.count = kept;
    return err;
}

static void judge(struct frs_findings *findings, const struct sampler *sampler,
                  const struct sample *median, double limit_ns)
{
    uint32_t call = frs_schedule_op(findings->analysis->schedule, median->op).call;
    if ((double)median->ns > limit_ns)
        frs_findings_add(findings, frs_violation(FRS_RULE_OVER_BUDGET, call, median->op),
                         "%s takes a median %s on the device, over its budget of %s",
                         sampler->names.words.items[median->name].bytes,
                         frs_duration(median->ns).text, frs_duration((int64_t)limit_ns).text);
}

/* The new trace's names were numbered first, so each is its median's index. */
static int judge_growth(struct frs_findings *findings, struct sampler *sampler,
                        const struct samples *medians, struct frs_analysis *base, double growth)
{
    struct samples before = {0};
    int err = find_medians(sampler, base, &before);
    size_t compared = 0;
    frs_vec_each(old, &before.list) {
        if (err || old->name >= medians->list.count)
            break;
        const struct sample *median = &medians->list.items[old->name];
        /* The base has it only where it is waived or outside the limits. */
        if (old->disposition > median->disposition)
            continue;
        judge(findings, sampler, median, (double)old->ns * (1 + growth));
        compared++;
    }
    if (!err && compared == 0)
        frs_findings_doubt(findings, "nothing that matches the budget for '%s' is in the base too",
                           sampler->glob);
    frs_vec_free(&before.list);
    return err;
}

static int check_budget(struct frs_findings *findings, struct frs_analysis *base,
                        const struct frs_budget *budget)
{
    bool is_relative = budget->limit_ns == FRS_NULL;
    if (frs_trace_is_emulated(findings->analysis->trace) ||
        (is_relative && base && frs_trace_is_emulated(base->trace))) {
        frs_findings_doubt(findings,
                           "the budget for '%s' needs a GPU's times, which an emulated trace lacks",
                           budget->glob);
        return 0;
    }
    if (is_relative && !base)
        return frs_fail(-EINVAL,
                        "the budget for '%s' is relative, which needs diff and a trace as its "
                        "base: a baseline holds no times",
                        budget->glob);
    struct sampler sampler = {.policy = findings->policy, .glob = budget->glob};
    struct samples medians = {0};
    int err = find_medians(&sampler, findings->analysis, &medians);
    if (!err && medians.list.count == 0) {
        frs_findings_doubt(findings, "no range or kernel matches the budget for '%s'",
                           budget->glob);
    } else if (!err && is_relative) {
        err = judge_growth(findings, &sampler, &medians, base, budget->growth);
    } else if (!err) {
        frs_vec_each(median, &medians.list)
            judge(findings, &sampler, median, (double)budget->limit_ns);
    }
    frs_vec_free(&medians.list);
    frs_dictionary_free(&sampler.names);
    return err;
}

int frs_check_budgets(struct frs_findings *findings)
{
    int err = 0;
    frs_vec_each(budget, &findings->policy->budgets) {
        /* One file serves both commands, and check has nothing to be relative to. */
        bool applies = budget->limit_ns != FRS_NULL || findings->command == FRS_GATE_DIFF;
        if (!err && applies)
            err = check_budget(findings, findings->base, budget);
    }
    return err;
}
