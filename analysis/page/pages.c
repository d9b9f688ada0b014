#include "analysis/page/pages.h"

#include "analysis/advise/print.h"
#include "analysis/page/figures.h"
#include "analysis/page/html.h"

enum {
    ROWS_OF_A_SECTION = 10
};

static const char fix_colour[] = "#0072b2", range_colour[] = "#a9cfe5", now_colour[] = "#8a8f98";

struct conclusion {
    FILE *out;
    const char *tag; /* of the next sentence */
};

static int write_sentence(sqlite3_stmt *row, void *context)
{
    struct conclusion *conclusion = context;
    frs_html_element(conclusion->out, conclusion->tag, "%s", sqlite3_column_text(row, 0));
    conclusion->tag = "p";
    return 0;
}

static int write_loss(sqlite3_stmt *row, void *out)
{
    frs_html_element(out, "p class='caveat'", "%s", sqlite3_column_text(row, 0));
    return 0;
}

/* A page is read far from the terminal that these were printed on. */
static int write_losses(FILE *out, const struct frs_report *report)
{
    sqlite3_stmt *statement;
    int err = frs_db_prepare(report->db,
                             "SELECT DISTINCT message FROM notes WHERE kind IN ('problem', "
                             "'dropped', 'warning') AND message NOT NULL LIMIT 16",
                             &statement);
    return err ? err : frs_db_each(statement, write_loss, out);
}

static int write_conclusion(FILE *out, const struct frs_report *report, const char *first_tag)
{
    sqlite3_stmt *statement;
    int err = frs_db_prepare(report->db, "SELECT * FROM temp.report_conclusion", &statement);
    err = err ? err : frs_db_each(statement, write_sentence, &(struct conclusion){out, first_tag});
    return err ? err : write_losses(out, report);
}

static void write_best_fix(FILE *out, const char *tag, const struct frs_advice *advice)
{
    const struct frs_fix *fix = advice->fixes.items;
    if (!advice->fixes.count)
        frs_html_element(out, tag, "None of the fixes that Freshet knows %s.",
                         advice->has_times ? "gains more than the noise between runs" : "applies");
    else if (!advice->has_times)
        frs_html_element(out, tag, "The trace's structure shows %zu fix%s to try.",
                         advice->fixes.count, advice->fixes.count > 1 ? "es" : "");
    else
        frs_html_element(
            out, tag,
            "The best fix, %s, would take %s from %s to about %s (%s to %s), by simulation.",
            frs_word(&frs_fix_kinds, fix->kind),
            advice->reference.takes_mean  ? "the mean step"
            : advice->reference.has_steps ? "a step"
                                          : "the steady state",
            frs_duration(advice->reference.plain.step_ns).text, frs_duration(fix->step_ns).text,
            frs_duration(fix->low_ns).text, frs_duration(fix->high_ns).text);
}

/* The bar is solid up to the low end of the range, and pale across it. */
static void write_prediction(FILE *out, const struct frs_advice *advice, const struct frs_fix *fix,
                             double longest_ns)
{
    if (!advice->has_times)
        return;
    fputs("<td class='number'>", out);
    frs_html_element(out, "div", "%s, %.0f%% less", frs_duration(fix->step_ns).text,
                     100 * (1 - (double)fix->step_ns / (double)advice->reference.plain.step_ns));
    frs_html_element(out, "div class='note'", "%s to %s", frs_duration(fix->low_ns).text,
                     frs_duration(fix->high_ns).text);
    fputs("</td><td class='bars'><div class='stack'>", out);
    frs_html_bar(out, fix_colour, (double)fix->low_ns / longest_ns, NULL);
    frs_html_bar(out, range_colour, (double)(fix->high_ns - fix->low_ns) / longest_ns,
                 "the range of the prediction");
    fputs("</div></td>", out);
}

static void write_fix(FILE *out, struct frs_advice *advice, const struct frs_fix *fix,
                      double longest_ns)
{
    fputs("<tr><td>", out);
    if (fix == &advice->combined) {
        frs_html_element(out, "b", "Together: %s", frs_combined_fixes(advice));
    } else {
        frs_html_element(out, "b", "%td. %s: %s", fix - advice->fixes.items + 1,
                         frs_word(&frs_fix_kinds, fix->kind), fix->where);
        frs_html_element(out, "div", "%s", fix->action);
    }
    if (fix->is_unchecked)
        frs_html_element(out, "div class='note'", FRS_UNCHECKED_FIX);
    frs_html_element(out, "code", "freshet replay TRACE --device sim %s",
                     frs_fix_options(advice, fix));
    fputs("</td>", out);
    write_prediction(out, advice, fix, longest_ns);
    fputs("</tr>\n", out);
}

static void write_fixes(FILE *out, struct frs_advice *advice)
{
    if (advice->caveat)
        frs_html_element(out, "p class='caveat'", "%s", advice->caveat);
    if (!advice->fixes.count)
        return;
    int64_t now_ns = advice->reference.plain.step_ns, longest_ns = FRS_MAX(now_ns, 1);
    frs_vec_each(fix, &advice->fixes)
        longest_ns = FRS_MAX(longest_ns, fix->high_ns);
    fputs("<table class='wide'>\n", out);
    if (advice->has_times) {
        fputs("<tr>", out);
        frs_html_element(out, "td", "As it is, by simulation. It was recorded at %s.",
                         frs_duration(advice->reference.recorded.step_ns).text);
        frs_html_element(out, "td class='number'", "%s", frs_duration(now_ns).text);
        fputs("<td class='bars'>", out);
        frs_html_bar(out, now_colour, (double)now_ns / (double)longest_ns, NULL);
        fputs("</td></tr>\n", out);
    }
    frs_vec_each(fix, &advice->fixes)
        write_fix(out, advice, fix, (double)longest_ns);
    if (advice->combined.change_count)
        write_fix(out, advice, &advice->combined, (double)longest_ns);
    fputs("</table>\n", out);
}

/* An emulated trace gets none: a picture of its times would be taken for a GPU's. */
static int draw_figures(FILE *out, const struct frs_drawn_runs *runs, struct frs_advice *advice)
{
    for (size_t i = 0; i < runs->count; i++)
        if (frs_trace_is_emulated(runs->reports[i]->analysis->trace))
            return 0;
    int err = 0;
    for (size_t i = 0; !err && i < runs->count; i++)
        err = frs_views_open_whole(runs->reports[i]->views);
    err = err ? err : frs_draw_step_times(out, runs);
    if (err || (err = frs_draw_breakdown(out, runs)))
        return err;
    return advice && advice->fixes.count ? frs_draw_best_fix(out, advice)
                                         : frs_draw_typical_steps(out, runs);
}

int frs_write_report_page(FILE *out, const struct frs_report *report, struct frs_advice *advice)
{
    frs_html_begin(out, "freshet report: %s", frs_trace_name(report->analysis->trace));
    int err = write_conclusion(out, report, "h1");
    if (advice->fixes.count)
        write_best_fix(out, "p", advice);
    err = err ? err : draw_figures(out, &(struct frs_drawn_runs){{report}, 1}, advice);
    if (advice->fixes.count) {
        frs_html_element(out, "h2", "What to change");
        write_fixes(out, advice);
    }
    fputs("<details><summary>The report's tables</summary>\n", out);
    struct frs_report_layout tables = {.format = FRS_FORMAT_HTML, .top = ROWS_OF_A_SECTION};
    err = err ? err : frs_report_print(report, &tables, out);
    fputs("</details>\n", out);
    frs_html_end(out);
    return err ? err : advice->err;
}

int frs_write_advice_page(FILE *out, const struct frs_report *report, struct frs_advice *advice)
{
    frs_html_begin(out, "freshet advise: %s", frs_trace_name(report->analysis->trace));
    write_best_fix(out, "h1", advice);
    int err = write_conclusion(out, report, "p");
    write_fixes(out, advice);
    err = err ? err : draw_figures(out, &(struct frs_drawn_runs){{report}, 1}, advice);
    frs_html_end(out);
    return err ? err : advice->err;
}

int frs_write_diff_page(FILE *out, const struct frs_findings *findings, const char *base_name,
                        struct frs_trace *base)
{
    struct frs_trace *traces[FRS_MOST_RUNS] = {base, findings->analysis->trace};
    struct frs_report reports[FRS_MOST_RUNS];
    struct frs_drawn_runs runs = {0};
    frs_html_begin(out, "base: %s, new: %s", base_name, frs_trace_name(traces[1]));
    int err = frs_findings_write(findings, FRS_FINDINGS_HTML, out);
    for (size_t i = base ? 0 : 1; !err && i < FRS_MOST_RUNS; i++) {
        err = frs_report_open(traces[i], (struct frs_part){0}, false, &reports[i]);
        runs.reports[runs.count++] = &reports[i];
    }
    if (!base && !frs_trace_is_emulated(traces[1]))
        frs_html_element(out, "p class='note'",
                         "A baseline has no timeline, so what follows is of the new run alone.");
    err = err ? err : draw_figures(out, &runs, NULL);
    frs_html_end(out);
    return err;
}
