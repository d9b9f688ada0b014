#include "analysis/gate/check/samples.h"

#include <string.h>

#include "schema/names.h"

/* The ops of an instance of a range. It is reported, or steady, if any of them is. */
struct span {
    struct frs_interval times;
    struct frs_budget_sample first; /* `is_range` once it has an op */
};

struct sampler {
    struct frs_findings *findings;
    struct frs_analysis *analysis;
    const char *glob;
    struct frs_dictionary *names;
    struct frs_budget_samples *out;
    struct span *spans;           /* for each range */
    struct frs_map chosen_shapes; /* whether the glob chooses each that has been met */
    struct frs_map processes;     /* by id */
    struct span op;
};

int frs_compare_sample_names(const void *left, const void *right)
{
    const struct frs_budget_sample *a = left, *b = right;
    if (a->process != b->process)
        return FRS_COMPARE(a->process, b->process);
    return a->name != b->name ? FRS_COMPARE(a->name, b->name) : (int)a->is_range - (int)b->is_range;
}

static int compare_standings(const struct frs_budget_sample *a, const struct frs_budget_sample *b)
{
    return a->disposition != b->disposition ? FRS_COMPARE(a->disposition, b->disposition)
                                            : (int)b->is_steady - (int)a->is_steady;
}

static int compare_samples(const void *left, const void *right)
{
    const struct frs_budget_sample *a = left, *b = right;
    int order = frs_compare_sample_names(a, b);
    order = order ? order : compare_standings(a, b);
    return order ? order : a->ns != b->ns ? FRS_COMPARE(a->ns, b->ns) : FRS_COMPARE(a->op, b->op);
}

static int add_sample(struct sampler *sampler, const char *name, struct frs_budget_sample sample)
{
    int64_t number = frs_dictionary_add(sampler->names, name, strlen(name));
    sample.name = (uint32_t)number;
    return number < 0 ? frs_fail_memory() : frs_vec_push(&sampler->out->list, sample);
}

static int widen(const struct frs_nested_range *range, void *context)
{
    const struct sampler *sampler = context;
    const struct span *op = &sampler->op;
    struct span *span = &sampler->spans[range - sampler->analysis->nesting->ranges];
    if (!span->first.is_range)
        *span = *op;
    span->times.start_ns = FRS_MIN(span->times.start_ns, op->times.start_ns);
    span->times.end_ns = FRS_MAX(span->times.end_ns, op->times.end_ns);
    if (compare_standings(&op->first, &span->first) < 0)
        span->first = op->first;
    span->first.is_range = true;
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

/* Processes with no rank are numbered by their first op. */
static int identify(struct sampler *sampler, struct frs_scheduled_op op, int64_t *process)
{
    const struct frs_analysis *analysis = sampler->analysis;
    int64_t id = frs_process_of_device(analysis->schedule, op.device);
    if ((*process = frs_map_get(&sampler->processes, id, FRS_NULL)) != FRS_NULL)
        return 0;
    const struct frs_process_row *row = frs_trace_row(analysis->trace, FRS_TABLE_PROCESSES, id);
    bool is_rank =
        row && row->rank >= 0 && frs_trace_count(analysis->trace, FRS_TABLE_PROCESSES) > 1;
    *process = is_rank ? row->rank : -1 - (int64_t)sampler->processes.count;
    return frs_map_put(&sampler->processes, id, *process);
}

static int sample_op(struct sampler *sampler, uint32_t index)
{
    struct frs_analysis *analysis = sampler->analysis;
    struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, index);
    if (op.is_untimed)
        return 0;
    struct frs_violation violation = frs_violation(FRS_RULE_OVER_BUDGET, op.call, index);
    struct frs_budget_sample sample = {
        .disposition = frs_disposition_of(sampler->findings, analysis, &violation, NULL),
        .is_steady = op.call == FRS_NONE || frs_judged_phase(analysis, op.call) == FRS_PHASE_STEADY,
        .ns = op.duration_ns,
        .op = index};
    bool is_chosen = false;
    int err = identify(sampler, op, &sample.process);
    sampler->op = (struct span){frs_op_times(analysis, index), sample};
    frs_walk_ranges_of_call(analysis, op.call, widen, sampler);
    err = err ? err : choose_op(sampler, index, &is_chosen);
    return err || !is_chosen ? err : add_sample(sampler, frs_op_name(analysis, index), sample);
}

/* 0 unless the range has ops and matches. */
static uint64_t key_of(const struct sampler *sampler, size_t index)
{
    const char *name =
        frs_range_name(sampler->analysis, &sampler->analysis->nesting->ranges[index]);
    const struct span *span = &sampler->spans[index];
    if (span->times.end_ns <= span->times.start_ns || !frs_glob_matches(sampler->glob, name))
        return 0;
    return frs_hash_mix(frs_hash_bytes(name, strlen(name)), span->first.process) | 1;
}

static int sample_ranges(struct sampler *sampler)
{
    const struct frs_nesting *nesting = sampler->analysis->nesting;
    bool is_base = sampler->analysis != sampler->findings->analysis;
    struct frs_map counts = {0};
    int err = 0;
    for (size_t i = 0; i < nesting->count && !err; i++) {
        uint64_t key = key_of(sampler, i);
        err = frs_map_put(&counts, key, frs_map_get(&counts, key, 0) + 1);
    }
    for (size_t i = 0; i < nesting->count && !err; i++) {
        uint64_t key = key_of(sampler, i);
        if (!key)
            continue;
        const char *name = frs_range_name(sampler->analysis, &nesting->ranges[i]);
        struct frs_name pattern = frs_range_pattern(name);
        struct frs_budget_sample sample = sampler->spans[i].first;
        sample.ns = sampler->spans[i].times.end_ns - sampler->spans[i].times.start_ns;
        bool recurs = frs_map_get(&counts, key, 0) > 1;
        err = add_sample(sampler, recurs || is_base ? name : pattern.text, sample);
        if (!err && is_base && strcmp(name, pattern.text) != 0)
            err = add_sample(sampler, pattern.text, sample);
    }
    frs_map_free(&counts);
    return err;
}

int frs_take_samples(struct frs_findings *findings, struct frs_analysis *analysis, const char *glob,
                     struct frs_dictionary *names, struct frs_budget_samples *out)
{
    struct sampler sampler = {
        findings, analysis, glob,
        names,    out,      .spans = calloc(analysis->nesting->count + 1, sizeof(struct span))};
    int err = sampler.spans ? 0 : frs_fail_memory();
    for (uint32_t index = 0; index < analysis->schedule->op_count && !err; index++)
        err = sample_op(&sampler, index);
    if (!err)
        err = sample_ranges(&sampler);
    frs_vec_sort(&out->list, compare_samples);
    free(sampler.spans);
    frs_map_free(&sampler.chosen_shapes);
    frs_map_free(&sampler.processes);
    return err ? err : analysis->err;
}
