/* Timing budgets. Any slow machine can break one, so they run only on request. */
#include <string.h>

#include "analysis/gate/check/check.h"
#include "analysis/output/text.h"
#include "common/glob.h"

struct sample {
    int64_t name; /* in the budget's dictionary */
    int64_t ns;
};

struct samples {
    FRS_VEC(struct sample) list;
};

static int add_sample(struct samples *samples, struct frs_dictionary *names, const char *name,
                      int64_t ns)
{
    int64_t number = frs_dictionary_add(names, name, strlen(name));
    return number < 0 ? frs_fail_memory()
                      : frs_vec_push(&samples->list, (struct sample){number, ns});
}

struct widening {
    const struct frs_nesting *nesting;
    struct frs_interval *spans; /* for each range; empty at first */
    struct frs_interval op;
};

static int widen(const struct frs_nested_range *range, void *context)
{
    const struct widening *widening = context;
    struct frs_interval *span = &widening->spans[range - widening->nesting->ranges];
    if (span->start_ns == 0 && span->end_ns == 0)
        *span = widening->op;
    span->start_ns = FRS_MIN(span->start_ns, widening->op.start_ns);
    span->end_ns = FRS_MAX(span->end_ns, widening->op.end_ns);
    return 0;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return a->name != b->name ? FRS_COMPARE(a->name, b->name) : FRS_COMPARE(a->ns, b->ns);
}

/* An op's duration, or the span of the ops of one instance of a range. */
static int take_samples(struct frs_subject *subject, const char *glob, struct frs_dictionary *names,
                        struct samples *samples)
{
    struct frs_interval *spans = calloc(subject->nesting->count + 1, sizeof *spans);
    int err = spans ? 0 : frs_fail_memory();
    for (uint32_t index = 0; index < subject->schedule->op_count && !err; index++) {
        struct frs_scheduled_op op = frs_schedule_op(subject->schedule, index);
        if (!op.is_untimed && op.call != FRS_NONE)
            frs_walk_call_ranges(
                subject, op.call, widen,
                &(struct widening){subject->nesting, spans, frs_op_times(subject, index)});
        if (!op.is_untimed && frs_glob_matches(glob, frs_op_name(subject, index)))
            err = add_sample(samples, names, frs_op_name(subject, index), op.duration_ns);
    }
    for (size_t i = 0; i < subject->nesting->count && !err; i++) {
        const char *name = frs_range_name(subject, &subject->nesting->ranges[i]);
        if (spans[i].end_ns > spans[i].start_ns && frs_glob_matches(glob, name))
            err = add_sample(samples, names, frs_range_pattern(name).text,
                             spans[i].end_ns - spans[i].start_ns);
    }
    free(spans);
    return err;
}

/* By name. */
static int find_medians(struct frs_subject *subject, const char *glob, struct frs_dictionary *names,
                        struct frs_map *medians)
{
    struct samples samples = {0};
    int err = take_samples(subject, glob, names, &samples);
    frs_vec_sort(&samples.list, compare_samples);
    const struct sample *list = samples.list.items;
    for (size_t first = 0, end = 0; first < samples.list.count && !err; first = end) {
        while (end < samples.list.count && list[end].name == list[first].name)
            end++;
        err = frs_map_put(medians, list[first].name, list[(first + end) / 2].ns);
    }
    frs_vec_free(&samples.list);
    return err;
}

static int check_budget(struct frs_findings *findings, struct frs_subject *base,
                        const struct frs_budget *budget)
{
    bool is_relative = budget->limit_ns == FRS_NULL;
    if (is_relative && !base)
        return frs_fail(-EINVAL,
                        "the budget for '%s' is relative, which needs diff and a trace as its "
                        "base: a baseline holds no times",
                        budget->glob);
    struct frs_dictionary names = {0};
    struct frs_map medians = {0}, before = {0};
    int err = find_medians(findings->subject, budget->glob, &names, &medians);
    if (!err && is_relative)
        err = find_medians(base, budget->glob, &names, &before);
    if (!err && medians.count == 0)
        frs_findings_doubt(findings, "no range or kernel matches the budget for '%s'",
                           budget->glob);
    for (size_t number = 0; number < names.words.count && !err; number++) {
        int64_t median_ns = frs_map_get(&medians, number, 0);
        int64_t before_ns = frs_map_get(&before, number, FRS_NULL);
        double limit_ns =
            is_relative ? (double)before_ns * (1 + budget->growth) : (double)budget->limit_ns;
        const char *name = names.words.items[number].bytes;
        if (limit_ns >= 0 && (double)median_ns > limit_ns)
            frs_findings_add(findings, frs_breach(FRS_RULE_OVER_BUDGET, FRS_NONE, FRS_NONE),
                             "%s takes a median %s on the device, over its budget of %s", name,
                             frs_duration(median_ns).text, frs_duration((int64_t)limit_ns).text);
    }
    frs_map_free(&medians);
    frs_map_free(&before);
    frs_dictionary_free(&names);
    return err;
}

int frs_check_budgets(struct frs_findings *findings, struct frs_subject *base)
{
    int err = 0;
    frs_vec_each(budget, &findings->policy->budgets) {
        /* One file serves both commands, and check has nothing to be relative to. */
        bool applies = budget->limit_ns != FRS_NULL || findings->command == FRS_GATE_DIFF;
        if (!err && applies && frs_findings_want(findings, FRS_RULE_OVER_BUDGET))
            err = check_budget(findings, base, budget);
    }
    return err;
}
