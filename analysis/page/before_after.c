/* Timelines of one step before and after a change, on one axis. */
#include "analysis/context/main_loop.h"
#include "analysis/output/process_name.h"
#include "analysis/page/figures.h"
#include "analysis/page/html.h"
#include "analysis/timeline/model.h"

/* For each timeline. */
enum {
    MAX_BLOCKS = 1000,
    MAX_ARROWS = 200
};

struct side {
    const struct frs_analysis *analysis;
    struct frs_interval time;
    int64_t process_id; /* 0 for all */
    char caption[256];
};

static int draw_sides(FILE *out, const struct side *sides, size_t count)
{
    struct frs_viewport view = {.length_ns = 1,
                                .columns = FRS_SVG_COLUMNS,
                                .max_blocks = MAX_BLOCKS,
                                .max_arrows = MAX_ARROWS};
    for (size_t i = 0; i < count; i++)
        view.length_ns = FRS_MAX(view.length_ns, sides[i].time.end_ns - sides[i].time.start_ns);
    struct frs_timeline timelines[FRS_MOST_RUNS] = {0};
    int err = 0;
    for (size_t i = 0; !err && i < count; i++) {
        view.process_id = sides[i].process_id;
        view.start_ns = sides[i].time.start_ns;
        view.blank_ns = view.length_ns - (sides[i].time.end_ns - sides[i].time.start_ns);
        err = frs_timeline_make(sides[i].analysis, view, &timelines[i]);
        timelines[i].caption = sides[i].caption;
    }
    if (!err)
        frs_draw_svg(out, timelines, count);
    for (size_t i = 0; i < count; i++)
        frs_timeline_free(&timelines[i]);
    return err;
}

static struct side side_of_time(const struct frs_analysis *analysis, struct frs_interval time,
                                const char *label)
{
    struct side side = {analysis, .time = time};
    snprintf(side.caption, sizeof side.caption, "%s%s%s", label, *label ? ": " : "",
             frs_duration(time.start_ns == FRS_NULL ? FRS_NULL : time.end_ns - time.start_ns).text);
    return side;
}

/* With the lanes of all ranks, the two sides would not fit on one screen. */
static struct side side_of_step(const struct frs_analysis *analysis,
                                const struct frs_main_loop *main, const char *label)
{
    struct side side = side_of_time(analysis, analysis->step_times[main->typical], label);
    side.process_id = main->loop->process_id;
    const struct frs_process_row *process =
        frs_trace_row(analysis->trace, FRS_TABLE_PROCESSES, side.process_id);
    bool is_named = process && frs_trace_count(analysis->trace, FRS_TABLE_PROCESSES) > 1;
    size_t used = strlen(side.caption);
    char loop[32] = "";
    if (analysis->steps->loops.count > frs_trace_count(analysis->trace, FRS_TABLE_PROCESSES))
        snprintf(loop, sizeof loop, " of loop %u", (unsigned)main->loop->number);
    snprintf(side.caption + used, sizeof side.caption - used, " (step %u%s%s%s)",
             main->typical - main->loop->first_step + 1, loop, is_named ? " of " : "",
             is_named ? frs_process_name(analysis->trace, process).text : "");
    return side;
}

int frs_draw_typical_steps(FILE *out, const struct frs_drawn_runs *runs)
{
    struct frs_main_loop mains[FRS_MOST_RUNS];
    bool has_steps = true;
    for (size_t i = 0; i < runs->count; i++) {
        struct frs_analysis *analysis = runs->reports[i]->analysis;
        int err = frs_find_main_loop(analysis, &mains[i]);
        if (err || (err = frs_analysis_open_collectives(analysis)) || !analysis->focus.all.count)
            return err;
        has_steps &= mains[i].loop != NULL;
    }
    struct side sides[FRS_MOST_RUNS];
    for (size_t i = 0; i < runs->count; i++) {
        const struct frs_analysis *analysis = runs->reports[i]->analysis;
        const char *label = frs_run_label(runs, i);
        sides[i] = has_steps
                       ? side_of_step(analysis, &mains[i], label)
                       : side_of_time(analysis, frs_time_set_hull(&analysis->focus.all), label);
    }
    frs_html_element(out, "h2", "%s", has_steps ? "A typical step" : "Timeline");
    return draw_sides(out, sides, runs->count);
}

/* A run with a fix, as an analysis that can be drawn. It has no ranges, which are not simulated. */
static int simulate(struct frs_advice *advice, const struct frs_fix *fix, struct frs_analysis *out,
                    struct frs_simulation *run)
{
    static const struct frs_nesting no_ranges;
    struct frs_change changes[FRS_MOST_FIX_CHANGES];
    for (size_t i = 0; i < fix->change_count; i++)
        changes[i] = advice->changes.changes.items[fix->changes[i]];
    struct frs_what_if what_if = {{changes, fix->change_count, 0}};
    *out = (struct frs_analysis){.trace = advice->analysis->trace,
                                 .part = advice->analysis->part,
                                 .nesting = &no_ranges,
                                 .steps = advice->analysis->steps};
    int err =
        frs_what_if_apply(&advice->predictor, &what_if, FRS_ESTIMATE_LIKELY, NULL, &out->schedule);
    if (err || (err = frs_simulate(out->schedule, &advice->predictor.model, NULL, run)))
        return err;
    out->times = run->times;
    err = frs_ops_by_start(out->schedule, out->times, &out->by_start);
    return err ? err : frs_focus_on_all(out);
}

/* From the first to the last of the ops that the advice measures; FRS_NULL with none. */
static struct frs_interval measured_span(const struct frs_advice *advice,
                                         const struct frs_analysis *side)
{
    const struct frs_schedule *original = advice->analysis->schedule;
    struct frs_interval span = {FRS_NULL, FRS_NULL};
    frs_vec_each(op, &side->by_start) {
        uint32_t same = frs_schedule_find_op(original, frs_schedule_op(side->schedule, *op).id);
        uint32_t call = frs_schedule_op(original, same).call;
        if (call != FRS_NONE && !frs_is_measured(advice, call))
            continue;
        struct frs_interval time = frs_op_times(side, *op);
        span.start_ns = span.start_ns == FRS_NULL ? time.start_ns : span.start_ns;
        span.end_ns = FRS_MAX(span.end_ns, time.end_ns);
    }
    return span;
}

static int draw_fix(FILE *out, struct frs_advice *advice, struct frs_analysis *fixed)
{
    struct frs_analysis *analyses[] = {advice->analysis, fixed};
    static const char *const labels[] = {"Before, as recorded", "After, as simulated"};
    struct side sides[FRS_COUNT(analyses)];
    for (size_t i = 0; i < FRS_COUNT(analyses); i++) {
        struct frs_main_loop main;
        int err = frs_find_main_loop(analyses[i], &main);
        if (err)
            return err;
        sides[i] = main.loop && advice->reference.has_steps && !advice->reference.takes_mean
                       ? side_of_step(analyses[i], &main, labels[i])
                       : side_of_time(analyses[i], measured_span(advice, analyses[i]), labels[i]);
    }
    if (sides[0].time.start_ns == FRS_NULL || sides[1].time.start_ns == FRS_NULL)
        return 0;
    const struct frs_fix *fix = advice->fixes.items;
    frs_html_element(out, "h2", "The best fix, before and after");
    frs_html_element(out, "p", "%s: %s", frs_word(&frs_fix_kinds, fix->kind), fix->where);
    return draw_sides(out, sides, FRS_COUNT(sides));
}

int frs_draw_best_fix(FILE *out, struct frs_advice *advice)
{
    struct frs_analysis fixed;
    struct frs_simulation run = {0};
    int err = simulate(advice, advice->fixes.items, &fixed, &run);
    err = err ? err : draw_fix(out, advice, &fixed);
    fixed.steps = NULL; /* the recording's */
    frs_analysis_close(&fixed);
    frs_times_free(run.times);
    return err;
}
