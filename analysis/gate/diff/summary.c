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
/* The mean step is worth one if it has moved this share of a step further than the median. */
#define MIN_SKEW 0.05

static const struct {
    enum frs_measure_kind kind;
    enum frs_unit unit;
    const char *figure;
} figures[] = {
    {FRS_MEASURE_STEP_NS, FRS_UNIT_NS, "time"},
    {FRS_MEASURE_MEAN_STEP_NS, FRS_UNIT_NS, "mean time"},
    {FRS_MEASURE_BUSY_NS, FRS_UNIT_NS, "GPU busy"},
    {FRS_MEASURE_LAUNCHES, FRS_UNIT_COUNT, "launches"},
    {FRS_MEASURE_STALLS, FRS_UNIT_COUNT, "syncs"},
    {FRS_MEASURE_COLLECTIVES, FRS_UNIT_COUNT, "collectives"},
    {FRS_MEASURE_COMMUNICATED, FRS_UNIT_BYTES, "communicated"},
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

/*
 * As a share. A time counts without the change in its collectives: a rank that only waits longer
 * for another is not the one that changed.
 */
static double change_of(const struct frs_comparison *comparison, uint32_t workload,
                        enum frs_measure_kind kind, enum frs_unit unit)
{
    struct frs_contrast contrast = contrast_of(comparison, workload, kind, FRS_NONE);
    double most = FRS_MAX(contrast.base.typical, contrast.new.typical);
    if (most <= 0 || (unit == FRS_UNIT_NS && !has_times(comparison)))
        return 0;
    if (unit == FRS_UNIT_NS) {
        struct frs_contrast waits =
            contrast_of(comparison, workload, FRS_MEASURE_COLLECTIVE_NS, FRS_NONE);
        contrast.new.typical -= waits.new.typical - waits.base.typical;
    }
    return distance(contrast) / most;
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
        for (size_t i = 0; i < FRS_COUNT(figures); i++)
            score += change_of(comparison, workload, figures[i].kind, figures[i].unit);
        /* Another loop is shown only if it has changed much more. */
        score += comparison->new.outline->workloads.items[workload].is_main ? 0.5 : 0;
        best = score > best_score ? workload : best;
        best_score = FRS_MAX(score, best_score);
    }
    comparison->findings->contrasts.change = best_score;
    return best;
}

/* A loop other than the main one is known by its mark, or else by the first line that it runs. */
static struct frs_name name_loop(const struct frs_full_outline *full, uint32_t workload)
{
    struct frs_name name = {"a step of another loop"};
    uint32_t mark = full->outline.workloads.items[workload].name;
    if (mark != FRS_NONE) {
        snprintf(name.text, sizeof name.text, "a step of %s",
                 frs_outline_string(&full->outline, mark));
        return name;
    }
    for (uint32_t call = 0; call < full->analysis->schedule->call_count; call++) {
        const char *site =
            full->call_workloads[call] == workload ? frs_call_site(full->analysis, call) : NULL;
        if (!site)
            continue;
        const char *slash = strrchr(site, '/');
        snprintf(name.text, sizeof name.text, "a step at %s", slash ? slash + 1 : site);
        break;
    }
    return name;
}

static void name_subject(const struct frs_full_outline *full, uint32_t workload,
                         struct frs_contrasts *contrasts)
{
    const struct frs_outline *outline = &full->outline;
    const struct frs_workload *facts = &outline->workloads.items[workload];
    const char *process = frs_outline_string(outline, outline->scopes.items[facts->top].process);
    struct frs_name loop = facts->is_main ? (struct frs_name){"a step"} : name_loop(full, workload);
    const char *what = facts->kind == FRS_WORKLOAD_TEST    ? frs_outline_path(outline, facts->top)
                       : facts->kind == FRS_WORKLOAD_WHOLE ? "the whole run"
                                                           : loop.text;
    snprintf(contrasts->subject, sizeof contrasts->subject, "%.500s%s%.40s", what,
             *process ? " of " : "", process);
}

typedef FRS_VEC(struct frs_contrast) contrast_list;

static void add_spread(struct frs_spread *sum, struct frs_spread more)
{
    *sum = (struct frs_spread){sum->typical + more.typical, frs_add_capped(sum->low, more.low),
                               frs_add_capped(sum->high, more.high)};
}

/*
 * A row for each name as people see it, so kernels that differ only in template arguments are
 * added up. With no times, an op's launches stand in for them.
 */
static int list_named(struct frs_comparison *comparison, uint32_t workload,
                      enum frs_measure_kind kind, contrast_list *rows)
{
    struct frs_contrast row = {.figure = kind == FRS_MEASURE_RANGE_NS ? "host time of"
                                         : kind == FRS_MEASURE_OP_NS  ? "GPU time of"
                                                                      : "launches of",
                               .unit = kind == FRS_MEASURE_EAGER ? FRS_UNIT_COUNT : FRS_UNIT_NS};
    struct frs_map numbers = {0}; /* by the address of a name */
    int err = 0;
    for (int is_base = 0; is_base < 2; is_base++) {
        const struct frs_outline *outline =
            is_base ? comparison->base.outline : comparison->new.outline;
        frs_measures_each(measure, outline, is_base ? comparison->pairs[workload].base : workload)
        {
            if (err || measure->kind != kind)
                continue;
            struct frs_name name;
            snprintf(name.text, sizeof name.text, "%s", frs_outline_string(outline, measure->name));
            frs_drop_hashes(name.text);
            if (!(row.name = frs_findings_keep(comparison->findings, name.text)))
                continue;
            size_t number = frs_map_get(&numbers, (uintptr_t)row.name, (int64_t)rows->count);
            if (number == rows->count &&
                (frs_vec_push(rows, row) ||
                 frs_map_put(&numbers, (uintptr_t)row.name, (int64_t)number)))
                err = -ENOMEM;
            else
                add_spread(is_base ? &rows->items[number].base : &rows->items[number].new,
                           measure->spread);
        }
    }
    frs_map_free(&numbers);
    return err;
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
    double least =
        kind == FRS_MEASURE_EAGER
            ? 0
            : MIN_SHARE *
                  frs_new_measure(comparison, workload, FRS_MEASURE_STEP_NS, FRS_NONE).typical;
    contrast_list rows = {0};
    int err = list_named(comparison, workload, kind, &rows);
    frs_vec_sort(&rows, compare_contrasts);
    frs_vec_each(row, &rows) {
        bool is_apart = row->new.low > row->base.high || row->new.high < row->base.low;
        if (!err && most > 0 && is_apart && distance(*row) > least) {
            err = frs_vec_push(&comparison->findings->contrasts.rows, *row);
            most--;
        }
    }
    frs_vec_free(&rows);
    return err;
}

static bool tells_nothing(const struct frs_comparison *comparison, uint32_t workload,
                          enum frs_measure_kind kind)
{
    struct frs_contrast own = contrast_of(comparison, workload, kind, FRS_NONE);
    struct frs_contrast median = contrast_of(comparison, workload, FRS_MEASURE_STEP_NS, FRS_NONE);
    if (own.base.high == 0 && own.new.high == 0)
        return kind != FRS_MEASURE_STALLS;
    return kind == FRS_MEASURE_MEAN_STEP_NS &&
           fabs(own.new.typical - own.base.typical - (median.new.typical - median.base.typical)) <=
               MIN_SKEW * median.base.typical;
}

int frs_summarise(struct frs_comparison *comparison)
{
    struct frs_contrasts *contrasts = &comparison->findings->contrasts;
    uint32_t workload = choose_workload(comparison);
    if (workload == FRS_NONE)
        return 0;
    name_subject(comparison->full, workload, contrasts);
    int err = 0;
    for (size_t i = 0; i < FRS_COUNT(figures) && !err; i++) {
        struct frs_contrast contrast = contrast_of(comparison, workload, figures[i].kind, FRS_NONE);
        contrast.figure = figures[i].figure;
        contrast.unit = figures[i].unit;
        if (!tells_nothing(comparison, workload, figures[i].kind) &&
            (contrast.unit != FRS_UNIT_NS || has_times(comparison)))
            err = frs_vec_push(&contrasts->rows, contrast);
    }
    if (err || !has_times(comparison))
        return err ? err : add_movers(comparison, workload, FRS_MEASURE_EAGER, SHOWN_OPS);
    err = add_movers(comparison, workload, FRS_MEASURE_OP_NS, SHOWN_OPS);
    return err ? err : add_movers(comparison, workload, FRS_MEASURE_RANGE_NS, SHOWN_RANGES);
}
