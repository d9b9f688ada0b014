#include "analysis/gate/diff/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/gate/diff/pairs.h"

enum {
    SHOWN_OPS = 5,
    SHOWN_RANGES = 3,
};
/* A time must move by this share of a step to be worth a row. */
#define MIN_SHARE 0.01

static const struct {
    enum frs_measure_kind kind;
    enum frs_unit unit;
    const char *figure;
} figures[] = {
    {FRS_MEASURE_STEP_NS, FRS_UNIT_NS, "time"},
    {FRS_MEASURE_BUSY_NS, FRS_UNIT_NS, "GPU busy"},
    {FRS_MEASURE_LAUNCHES, FRS_UNIT_COUNT, "launches"},
    {FRS_MEASURE_STALLS, FRS_UNIT_COUNT, "syncs"},
    {FRS_MEASURE_UPLOADED, FRS_UNIT_BYTES, "uploaded"},
    {FRS_MEASURE_DOWNLOADED, FRS_UNIT_BYTES, "downloaded"},
    {FRS_MEASURE_FAULTED, FRS_UNIT_BYTES, "faulted in"},
    {FRS_MEASURE_FAULTED_BACK, FRS_UNIT_BYTES, "faulted back"},
};

static bool has_times(const struct frs_comparison *comparison)
{
    return comparison->base.outline->has_times && comparison->new.outline->has_times;
}

static struct frs_contrast contrast_of(const struct frs_comparison *comparison, uint32_t workload,
                                       enum frs_measure_kind kind, uint32_t name)
{
    return (struct frs_contrast){.base = frs_base_measure(comparison, workload, kind, name),
                                 .new = frs_new_measure(comparison, workload, kind, name)};
}

static double distance(struct frs_contrast contrast)
{
    return fabs(contrast.new.typical - contrast.base.typical);
}

/* FRS_NONE if no two can be compared. */
static uint32_t choose_workload(const struct frs_comparison *comparison)
{
    uint32_t best = FRS_NONE;
    double best_score = -1;
    for (uint32_t workload = 0; workload < comparison->new.outline->workloads.count; workload++) {
        if (!comparison->pairs[workload].is_comparable)
            continue;
        double score = 0;
        for (size_t i = 0; i < FRS_COUNT(figures); i++) {
            struct frs_contrast contrast =
                contrast_of(comparison, workload, figures[i].kind, FRS_NONE);
            if (distance(contrast) > 0 && (figures[i].unit != FRS_UNIT_NS || has_times(comparison)))
                score += distance(contrast) / FRS_MAX(contrast.base.typical, contrast.new.typical);
        }
        /* Another loop is shown only if it has changed much more. */
        score += comparison->new.outline->workloads.items[workload].is_main ? 0.5 : 0;
        best = score > best_score ? workload : best;
        best_score = FRS_MAX(score, best_score);
    }
    comparison->findings->contrasts.change = best_score;
    return best;
}

static void name_subject(const struct frs_outline *outline, uint32_t workload,
                         struct frs_contrasts *contrasts)
{
    const struct frs_workload *facts = &outline->workloads.items[workload];
    const char *process = frs_outline_string(outline, outline->scopes.items[facts->top].process);
    const char *what = facts->kind == FRS_WORKLOAD_TEST    ? frs_outline_path(outline, facts->top)
                       : facts->kind == FRS_WORKLOAD_WHOLE ? "the whole run"
                       : facts->is_main                    ? "a step"
                                                           : "a step of a lesser loop";
    snprintf(contrasts->subject, sizeof contrasts->subject, "%.500s%s%.40s", what,
             *process ? " of " : "", process);
}

/* With no times, an op's launches stand in for them. */
static struct frs_contrast contrast_of_named(const struct frs_comparison *comparison,
                                             uint32_t workload, enum frs_measure_kind kind,
                                             uint32_t name)
{
    struct frs_contrast contrast = contrast_of(comparison, workload, kind, name);
    contrast.unit = kind == FRS_MEASURE_EAGER ? FRS_UNIT_COUNT : FRS_UNIT_NS;
    contrast.figure = kind == FRS_MEASURE_RANGE_NS ? "host time of"
                      : kind == FRS_MEASURE_OP_NS  ? "GPU time of"
                                                   : "launches of";
    contrast.name = frs_outline_string(comparison->new.outline, name);
    return contrast;
}

static int compare_contrasts(const void *left, const void *right)
{
    const struct frs_contrast *a = left, *b = right;
    return distance(*a) != distance(*b) ? FRS_COMPARE(distance(*b), distance(*a))
                                        : strcmp(a->name, b->name);
}

/* Those whose spreads do not overlap, the furthest apart first. */
static int add_movers(struct frs_comparison *comparison, uint32_t workload,
                      enum frs_measure_kind kind, size_t most)
{
    struct frs_contrasts *contrasts = &comparison->findings->contrasts;
    size_t first = contrasts->rows.count;
    double least =
        kind == FRS_MEASURE_EAGER
            ? 0
            : MIN_SHARE *
                  frs_new_measure(comparison, workload, FRS_MEASURE_STEP_NS, FRS_NONE).typical;
    int err = 0;
    for (int is_base = 0; is_base < 2; is_base++) {
        const struct frs_outline *outline =
            is_base ? comparison->base.outline : comparison->new.outline;
        frs_measures_each(measure, outline, is_base ? comparison->pairs[workload].base : workload)
        {
            if (err || measure->kind != kind)
                continue;
            struct frs_contrast contrast =
                contrast_of_named(comparison, workload, kind, measure->name);
            bool is_apart =
                contrast.new.low > contrast.base.high || contrast.new.high < contrast.base.low;
            if (is_apart && distance(contrast) > least && is_base == (contrast.new.high == 0))
                err = frs_vec_push(&contrasts->rows, contrast);
        }
    }
    if (contrasts->rows.count > first)
        qsort(contrasts->rows.items + first, contrasts->rows.count - first,
              sizeof *contrasts->rows.items, compare_contrasts);
    contrasts->rows.count = FRS_MIN(contrasts->rows.count, first + most);
    return err;
}

int frs_summarise(struct frs_comparison *comparison)
{
    struct frs_contrasts *contrasts = &comparison->findings->contrasts;
    uint32_t workload = choose_workload(comparison);
    if (workload == FRS_NONE)
        return 0;
    name_subject(comparison->new.outline, workload, contrasts);
    int err = 0;
    for (size_t i = 0; i < FRS_COUNT(figures) && !err; i++) {
        struct frs_contrast contrast = contrast_of(comparison, workload, figures[i].kind, FRS_NONE);
        contrast.figure = figures[i].figure;
        contrast.unit = figures[i].unit;
        bool is_empty = contrast.base.high == 0 && contrast.new.high == 0;
        if (contrast.unit == FRS_UNIT_NS ? has_times(comparison) && !is_empty
                                         : contrast.unit == FRS_UNIT_COUNT || !is_empty)
            err = frs_vec_push(&contrasts->rows, contrast);
    }
    if (err || !has_times(comparison))
        return err ? err : add_movers(comparison, workload, FRS_MEASURE_EAGER, SHOWN_OPS);
    err = add_movers(comparison, workload, FRS_MEASURE_OP_NS, SHOWN_OPS);
    return err ? err : add_movers(comparison, workload, FRS_MEASURE_RANGE_NS, SHOWN_RANGES);
}
