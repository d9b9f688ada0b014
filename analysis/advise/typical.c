/*
 * Every process with work must spend its time in one loop, of as many steps as the others', and
 * slow steps must not count for much. The steps are cut into blocks, and of those that are steady
 * in every process, the one whose median is nearest to the whole run's is taken.
 */
#include "analysis/advise/typical.h"

#include <math.h>

#include "common/sort.h"
#include "schedule/what_if/predict.h"

enum {
    LEAST_STEPS = 12,
    /* Of a process. The host may run a thousand launches ahead, and must have time to. */
    LEAST_OPS = 10000,
};

struct step {
    struct frs_process_slice slice;
    int64_t ns; /* FRS_NULL unless it is steady, and directly follows the one before */
};

struct run {
    FRS_VEC(struct step) steps; /* none if its loop does not stand for it */
    size_t ops;
    int64_t step_ns, spread_ns;
};

/* Leaves the step 0 if the median is not what advice goes by. */
static int measure_step(struct frs_analysis *analysis, struct run *run)
{
    struct frs_reference reference;
    int err = frs_analysis_open_steps(analysis);
    struct frs_predictor predictor = {.original = analysis->schedule, .steps = analysis->steps};
    err = err ? err : frs_reference_init(&reference, &predictor);
    if (!err && reference.has_steps && !reference.skewed_mean_ns) {
        run->step_ns = reference.recorded.step_ns;
        run->spread_ns = reference.step_spread_ns;
    }
    return err;
}

static void widen(struct frs_bounds *bounds, struct frs_bounds other)
{
    *bounds = (struct frs_bounds){FRS_MIN(bounds->min, other.min), FRS_MAX(bounds->max, other.max)};
}

static int list_steps(const struct frs_analysis *analysis, const struct frs_loop *loop,
                      struct run *run)
{
    for (uint32_t i = loop->first_step; i < loop->first_step + loop->step_count; i++) {
        const struct frs_program_step *facts = &analysis->steps->steps.items[i];
        struct step step = {{FRS_NO_BOUNDS, FRS_NO_BOUNDS}, FRS_NULL};
        if (facts->phase == FRS_PHASE_STEADY && facts->follows_step)
            step.ns = analysis->step_times[i].end_ns - analysis->step_times[i].start_ns;
        for (uint32_t call = facts->first_call; call < facts->end_call; call++) {
            int64_t id = frs_schedule_call(analysis->schedule, call).id,
                    ns = frs_call_times(analysis, call).start_ns;
            widen(&step.slice.call_ids, (struct frs_bounds){id, id});
            widen(&step.slice.ns, (struct frs_bounds){ns, ns});
        }
        if (frs_vec_push(&run->steps, step))
            return -ENOMEM;
    }
    return 0;
}

static int survey(struct frs_trace *process, size_t number, void *runs)
{
    struct run *run = (struct run *)runs + number;
    struct frs_analysis analysis = {.trace = process};
    run->ops = frs_trace_count(process, FRS_TABLE_OPS);
    if (!run->ops)
        return 0;
    int err = measure_step(&analysis, run);
    for (size_t i = 0; !err && run->step_ns > 0 && i < analysis.steps->loops.count; i++)
        if (analysis.steps->loops.items[i].is_main)
            err = list_steps(&analysis, &analysis.steps->loops.items[i], run);
    frs_analysis_close(&analysis);
    return err;
}

static bool is_steady(const struct run *runs, size_t count, size_t first, size_t length)
{
    for (const struct run *run = runs; run < runs + count; run++)
        for (size_t i = first; run->ops && i < first + length; i++)
            if (run->steps.items[i].ns == FRS_NULL)
                return false;
    return true;
}

/* Leaves *best as it is if no block is steady. */
static int choose_block(const struct run *runs, size_t count, const struct run *slowest,
                        size_t length, size_t *best)
{
    int64_t *durations = calloc(length, sizeof *durations), least_ns = INT64_MAX;
    if (!durations)
        return frs_fail_memory();
    for (size_t first = 1; first + length <= slowest->steps.count; first += length) {
        if (!is_steady(runs, count, first, length))
            continue;
        for (size_t i = 0; i < length; i++)
            durations[i] = slowest->steps.items[first + i].ns;
        int64_t distance_ns = llabs(frs_quantile(durations, length, 0.5) - slowest->step_ns);
        *best = distance_ns < least_ns ? first : *best;
        least_ns = FRS_MIN(least_ns, distance_ns);
    }
    free(durations);
    return 0;
}

static int choose(const struct run *runs, size_t count, struct frs_typical_steps *out)
{
    const struct run *slowest = NULL;
    for (const struct run *run = runs; run < runs + count; run++) {
        if (!run->ops)
            continue;
        if (!run->steps.count || (slowest && run->steps.count != slowest->steps.count))
            return 0;
        slowest = !slowest || run->step_ns > slowest->step_ns ? run : slowest;
    }
    if (!slowest)
        return 0;
    size_t length = FRS_MAX(LEAST_OPS * slowest->steps.count / slowest->ops, LEAST_STEPS),
           first = SIZE_MAX;
    int err =
        2 * length > slowest->steps.count ? 0 : choose_block(runs, count, slowest, length, &first);
    if (err || first == SIZE_MAX)
        return err;
    *out = (struct frs_typical_steps){calloc(count, sizeof *out->slices), length,
                                      slowest->steps.count, slowest->step_ns, slowest->spread_ns};
    for (size_t number = 0; out->slices && number < count; number++) {
        struct frs_process_slice *slice = &out->slices[number];
        *slice = (struct frs_process_slice){FRS_NO_BOUNDS, FRS_NO_BOUNDS};
        for (size_t i = first; runs[number].ops && i < first + length; i++) {
            widen(&slice->call_ids, runs[number].steps.items[i].slice.call_ids);
            widen(&slice->ns, runs[number].steps.items[i].slice.ns);
        }
    }
    return out->slices ? 0 : frs_fail_memory();
}

int frs_find_typical_steps(struct frs_trace *trace, struct frs_typical_steps *out)
{
    size_t count = frs_process_count(trace);
    struct run *runs = calloc(count, sizeof *runs);
    *out = (struct frs_typical_steps){0};
    if (!runs)
        return frs_fail_memory();
    int err = frs_visit_processes(trace, &(struct frs_process_visitor){survey, .context = runs});
    err = err ? err : choose(runs, count, out);
    for (size_t i = 0; i < count; i++)
        frs_vec_free(&runs[i].steps);
    free(runs);
    return err;
}

int frs_confirm_typical_steps(const struct frs_typical_steps *typical,
                              struct frs_analysis *analysis, bool *out)
{
    struct run run = {0};
    int err = measure_step(analysis, &run);
    *out = fabs((double)run.step_ns - (double)typical->step_ns) <=
           FRS_RUN_NOISE * (double)typical->step_ns;
    return err;
}
