/* A bar for each step of a run's main loop. */
#include <math.h>

#include "analysis/context/main_loop.h"
#include "analysis/output/process_name.h"
#include "analysis/page/figures.h"
#include "analysis/page/html.h"
#include "analysis/timeline/model.h"

/* In pixels. */
enum {
    WIDTH = 1200,
    LEFT = 70,
    RIGHT = 120,
    TOP = 20,
    PLOT = 130,
    BOTTOM = 22,
    WIDEST_BAR = 90,
    LABELLED_BAR = 62,
    MOST_BARS = (WIDTH - LEFT - RIGHT) / 4,
    TICKS = 4,
};

/* One step can take a thousand times as long, and would flatten the others. */
enum {
    MOST_MEDIANS_OF_SCALE = 3
};

static const char steady_colour[] = "#0072b2", other_colour[] = "#c3c8d0";

struct chart {
    FILE *out;
    const struct frs_analysis *analysis;
    struct frs_main_loop main;
    int64_t top_ns;
};

static int64_t duration_of(const struct chart *chart, uint32_t step)
{
    return chart->analysis->step_times[step].end_ns - chart->analysis->step_times[step].start_ns;
}

/* Of all the loop's steady steps, as its median is, whatever the focus. */
static int64_t longest_steady_ns(const struct chart *chart)
{
    const struct frs_loop *loop = chart->main.loop;
    int64_t longest_ns = 0;
    for (uint32_t step = loop->first_step; step < loop->first_step + loop->step_count; step++)
        if (chart->analysis->steps->steps.items[step].phase == FRS_PHASE_STEADY)
            longest_ns = FRS_MAX(longest_ns, duration_of(chart, step));
    return longest_ns;
}

static double y_of(const struct chart *chart, int64_t ns)
{
    return TOP + PLOT * (1 - fmin((double)ns / (double)chart->top_ns, 1));
}

static void draw_axis(const struct chart *chart)
{
    int64_t tick_ns =
        frs_tick_ns(&(struct frs_viewport){.length_ns = chart->top_ns, .columns = TICKS}, 1);
    for (int64_t ns = 0; ns <= chart->top_ns; ns += tick_ns)
        fprintf(chart->out,
                "<path stroke='#e3e6eb' d='M%d %.1fH%d'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n",
                LEFT, y_of(chart, ns), WIDTH - RIGHT, LEFT - 6, y_of(chart, ns) + 4,
                ns ? frs_duration(ns).text : "0");
}

static void draw_bar(const struct chart *chart, uint32_t step, double x, double width,
                     bool is_numbered)
{
    FILE *out = chart->out;
    int64_t ns = duration_of(chart, step);
    uint32_t number = step - chart->main.loop->first_step + 1;
    double y = y_of(chart, ns);
    fprintf(out,
            "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'>"
            "<title>step %u, %s: %s</title></rect>\n",
            x + 0.1 * width, y, 0.8 * width, TOP + PLOT - y,
            frs_focus_has_step(chart->analysis, step) ? steady_colour : other_colour, number,
            frs_word(&frs_phases, chart->analysis->steps->steps.items[step].phase),
            frs_duration(ns).text);
    if (ns > chart->top_ns)
        fprintf(out, "<path stroke='#fff' stroke-width='3' d='M%.1f %dl%.1f -5'/>\n", x, TOP + 12,
                width);
    if (width >= LABELLED_BAR)
        fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='middle'>%s</text>\n", x + width / 2,
                fmin(y, y_of(chart, chart->main.median_ns)) - 5, frs_duration(ns).text);
    if (is_numbered)
        fprintf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%u</text>\n", x + width / 2,
                TOP + PLOT + 15, number);
}

static void write_caption(const struct chart *chart, const char *label, uint32_t steps_per_bar)
{
    const struct frs_trace *trace = chart->analysis->trace;
    const struct frs_loop *loop = chart->main.loop;
    const struct frs_process_row *process =
        frs_trace_row(trace, FRS_TABLE_PROCESSES, loop->process_id);
    char whose[160] = "", grouping[80] = "";
    if (process && frs_trace_count(trace, FRS_TABLE_PROCESSES) > 1)
        snprintf(whose, sizeof whose, " of %s%s", frs_process_name(trace, process).text,
                 chart->analysis->focus.process_id ? "" : ", whose steps are longest");
    if (steps_per_bar > 1)
        snprintf(grouping, sizeof grouping, " Each bar is the slowest of %u.", steps_per_bar);
    if (loop->steady_count == 1)
        frs_html_element(chart->out, "p", "%s%s1 steady step%s: %s.%s", label, *label ? ": " : "",
                         whose, frs_duration(chart->main.median_ns).text, grouping);
    else
        frs_html_element(chart->out, "p", "%s%s%u steady steps%s: median %s, slowest %s.%s", label,
                         *label ? ": " : "", loop->steady_count, whose,
                         frs_duration(chart->main.median_ns).text,
                         frs_duration(longest_steady_ns(chart)).text, grouping);
}

/* Returns whether any bar is grey or broken. */
static bool draw_chart(const struct chart *chart, const char *label)
{
    const struct frs_loop *loop = chart->main.loop;
    uint32_t per_bar = (loop->step_count + MOST_BARS - 1) / MOST_BARS;
    uint32_t bars = (loop->step_count + per_bar - 1) / per_bar;
    double width = fmin((double)(WIDTH - LEFT - RIGHT) / bars, WIDEST_BAR);
    bool needs_note = false;
    write_caption(chart, label, per_bar);
    if (loop->step_count == 1)
        return false;
    fprintf(chart->out, "<svg viewBox='0 0 %d %d'>\n", WIDTH, TOP + PLOT + BOTTOM);
    draw_axis(chart);
    for (uint32_t bar = 0; bar < bars; bar++) {
        uint32_t slowest = loop->first_step + bar * per_bar;
        uint32_t end = FRS_MIN(slowest + per_bar, loop->first_step + loop->step_count);
        for (uint32_t step = slowest; step < end; step++)
            slowest = duration_of(chart, step) > duration_of(chart, slowest) ? step : slowest;
        needs_note |= !frs_focus_has_step(chart->analysis, slowest) ||
                      duration_of(chart, slowest) > chart->top_ns;
        draw_bar(chart, slowest, LEFT + bar * width, width,
                 bar % (uint32_t)ceil(LABELLED_BAR / width) == 0);
    }
    double y = y_of(chart, chart->main.median_ns);
    fprintf(chart->out,
            "<path stroke='#1d2430' stroke-dasharray='4 3' d='M%d %.1fH%d'/>"
            "<text x='%d' y='%.1f'>median %s</text>\n</svg>\n",
            LEFT, y, WIDTH - RIGHT, WIDTH - RIGHT + 6, y + 4,
            frs_duration(chart->main.median_ns).text);
    return needs_note;
}

int frs_draw_step_times(FILE *out, const struct frs_drawn_runs *runs)
{
    struct chart charts[FRS_MOST_RUNS];
    int64_t longest_ns = 0;
    for (size_t i = 0; i < runs->count; i++) {
        charts[i] = (struct chart){.out = out, .analysis = runs->reports[i]->analysis};
        int err = frs_find_main_loop(runs->reports[i]->analysis, &charts[i].main);
        if (err)
            return err;
        if (charts[i].main.loop)
            longest_ns =
                FRS_MAX(longest_ns, FRS_MIN(longest_steady_ns(&charts[i]),
                                            MOST_MEDIANS_OF_SCALE * charts[i].main.median_ns));
    }
    if (!longest_ns)
        return 0;
    frs_html_element(out, "h2", "Step times");
    bool needs_note = false;
    for (size_t i = 0; i < runs->count; i++) {
        charts[i].top_ns = longest_ns + longest_ns / 8;
        if (charts[i].main.loop)
            needs_note |= draw_chart(&charts[i], frs_run_label(runs, i));
        else
            frs_html_element(out, "p", "%s: no loop was found.", frs_run_label(runs, i));
    }
    if (needs_note)
        frs_html_element(out, "p class='note'",
                         "Grey steps are warm-up, cut by the trace's edge, or outside the part "
                         "chosen. A bar with a break is longer than the scale.");
    return 0;
}
