/* Timelines as SVG, alone or in a page. Neither has a script, or loads anything. */
#include <string.h>

#include "analysis/output/text.h"
#include "analysis/timeline/model.h"

/* In pixels. A column is one wide. */
enum {
    LABELS = 190,
    MARGIN = 14,
    WIDTH = LABELS + FRS_SVG_COLUMNS + 2 * MARGIN,
    AXIS = 26,
    TITLE = 30,
    LANE = 26,
    BAR = 18,
    LEGEND = 44,
    CHARACTER = 7,
    COLUMNS_PER_TICK = 100,
};

static const char style[] =
    "<style>text{font:12px sans-serif;fill:#1d2430}.title{font-weight:bold;font-size:13px}"
    ".in{font-size:11px;pointer-events:none}.grid{stroke:#e3e6eb}"
    ".block{stroke:#fff;stroke-width:.6}.critical{stroke:#1d2430;stroke-width:1.3}"
    ".edge{stroke:#1d2430;stroke-opacity:.7;fill:none;marker-end:url(#tip)}"
    ".inferred{stroke-dasharray:3 2}</style>\n"
    "<marker id='tip' viewBox='0 0 6 6' refX='6' refY='3' markerWidth='5' markerHeight='5' "
    "orient='auto'><path d='M0 0L6 3L0 6z' fill='#1d2430'/></marker>\n";

static double x_of(const struct frs_viewport *view, int64_t ns)
{
    return LABELS + (double)ns / (double)view->length_ns * view->columns;
}

/* Writes as much of a text as fits a width, cut between characters. */
static void draw_text(FILE *out, const char *class, double x, int y, double width, const char *text)
{
    char shown[256];
    size_t length = strnlen(text, FRS_MIN((size_t)(width / CHARACTER), sizeof shown - 1));
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    snprintf(shown, sizeof shown, "%.*s", (int)length, text);
    fprintf(out, "<text class='%s' x='%.0f' y='%d'>", class, x, y);
    frs_text_write(out, FRS_TEXT_XML, shown);
    fputs("</text>\n", out);
}

/* A column is as high as it is covered. One path for each kind and height, with a stroke for each
 * run of columns. */
static void draw_columns(FILE *out, const struct frs_timeline *timeline,
                         const struct frs_timeline_lane *lane, int y)
{
    int looks[FRS_SVG_COLUMNS + 1] = {0};
    bool is_used[FRS_BLOCK_COUNT * FRS_COVER_LEVELS + 1] = {0};
    for (int column = 0; column < FRS_SVG_COLUMNS; column++) {
        enum frs_block_kind kind;
        double cover = frs_column_cover(timeline, lane, column, &kind);
        looks[column] = cover > 0 ? (int)kind * FRS_COVER_LEVELS + frs_cover_level(cover) : 0;
        is_used[looks[column]] = true;
    }
    for (int look = 1; look < (int)FRS_COUNT(is_used); look++) {
        if (!is_used[look])
            continue;
        double height = (double)BAR * ((look - 1) % FRS_COVER_LEVELS + 1) / FRS_COVER_LEVELS;
        fprintf(out, "<path stroke='%s' stroke-width='%.2f' shape-rendering='crispEdges' d='",
                frs_block_styles[(look - 1) / FRS_COVER_LEVELS].colour, height);
        for (int column = 0, first = 0; column < FRS_SVG_COLUMNS; column++) {
            if (looks[column] != look)
                first = column + 1;
            else if (looks[column + 1] != look)
                fprintf(out, "M%d %gh%d", LABELS + first, y + (LANE + BAR - height) / 2,
                        column + 1 - first);
        }
        fputs("'/>\n", out);
    }
}

static void draw_block(FILE *out, const struct frs_viewport *view,
                       const struct frs_timeline_block *block, int y)
{
    double x = x_of(view, block->time.start_ns);
    double width = x_of(view, block->time.end_ns) - x;
    fprintf(out, "<rect class='%s' x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'><title>",
            block->is_critical ? "critical" : "block", x, y + (LANE - BAR) / 2, width, BAR,
            frs_block_styles[block->kind].colour);
    frs_text_write(out, FRS_TEXT_XML, block->name);
    fprintf(out, ": %s</title></rect>\n",
            block->duration_ns == FRS_NULL ? "never ended" : frs_duration(block->duration_ns).text);
    if (width > 5 * CHARACTER)
        draw_text(out, "in", x + 3, y + LANE / 2 + 4, width - 3, block->name);
}

static void draw_arrow(FILE *out, const struct frs_viewport *view, const struct frs_arrow *arrow,
                       int top)
{
    int toward = arrow->to_lane > arrow->from_lane ? BAR / 2 : -BAR / 2;
    fprintf(out, "<path class='edge%s' d='M%.1f %dL%.1f %d'><title>%s</title></path>\n",
            arrow->is_inferred ? " inferred" : "", x_of(view, arrow->from_ns),
            top + (int)arrow->from_lane * LANE + LANE / 2, x_of(view, arrow->to_ns),
            top + (int)arrow->to_lane * LANE + LANE / 2 - toward,
            frs_word(&frs_reasons, arrow->reason));
}

static int height_of(const struct frs_timeline *timeline)
{
    return TITLE + (int)timeline->lanes.count * LANE;
}

static void draw_timeline(FILE *out, const struct frs_timeline *timeline, int top)
{
    char title[256];
    snprintf(title, sizeof title, "%s, from %s", timeline->title,
             frs_duration(timeline->view.start_ns).text);
    draw_text(out, "title", MARGIN, top + TITLE - 8, WIDTH,
              timeline->caption ? timeline->caption : title);
    int y = top + TITLE;
    frs_vec_each(lane, &timeline->lanes) {
        draw_text(out, "lane", MARGIN, y + LANE / 2 + 4, LABELS - MARGIN, lane->label);
        draw_columns(out, timeline, lane, y);
        frs_vec_each(block, &lane->blocks)
            draw_block(out, &timeline->view, block, y);
        y += LANE;
    }
    frs_vec_each(arrow, &timeline->arrows)
        draw_arrow(out, &timeline->view, arrow, top + TITLE);
}

static void draw_axis(FILE *out, const struct frs_viewport *view, int bottom)
{
    int64_t tick_ns = frs_tick_ns(view, COLUMNS_PER_TICK);
    for (int64_t ns = 0; ns <= view->length_ns; ns += tick_ns) {
        fprintf(out, "<path class='grid' d='M%.1f %dV%d'/>", x_of(view, ns), AXIS - 4, bottom);
        fprintf(out, "<text x='%.0f' y='%d' text-anchor='middle'>%s</text>\n", x_of(view, ns),
                AXIS - 9, ns ? frs_duration(ns).text : "0");
    }
}

static void draw_legend(FILE *out, unsigned kinds_used, int y)
{
    int x = MARGIN;
    for (int kind = 0; kind < FRS_BLOCK_COUNT; kind++) {
        if (!(kinds_used >> kind & 1))
            continue;
        fprintf(out, "<rect x='%d' y='%d' width='12' height='12' fill='%s'/>", x, y - 10,
                frs_block_styles[kind].colour);
        draw_text(out, "key", x + 16, y, WIDTH, frs_block_styles[kind].name);
        x += 30 + CHARACTER * (int)strlen(frs_block_styles[kind].name);
    }
    draw_text(out, "key", x + 8, y, WIDTH,
              "Outline: on the critical path. Arrow: a wait (dashed: inferred).");
}

void frs_draw_svg(FILE *out, const struct frs_timeline *timelines, size_t count)
{
    int bottom = AXIS;
    unsigned kinds_used = 0;
    for (size_t i = 0; i < count; i++) {
        bottom += height_of(&timelines[i]);
        kinds_used |= timelines[i].kinds_used;
    }
    fprintf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d'>\n%s"
        "<rect width='100%%' height='100%%' fill='#fff'/>\n",
        WIDTH, bottom + LEGEND, WIDTH, bottom + LEGEND, style);
    draw_axis(out, &timelines->view, bottom);
    int top = AXIS;
    for (size_t i = 0; i < count; i++) {
        draw_timeline(out, &timelines[i], top);
        top += height_of(&timelines[i]);
    }
    draw_legend(out, kinds_used, bottom + LEGEND - 16);
    fputs("</svg>\n", out);
}

void frs_draw_html(FILE *out, const struct frs_timeline *timelines, size_t count)
{
    fputs("<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n<title>", out);
    frs_text_write(out, FRS_TEXT_XML, timelines->title);
    fputs("</title>\n<style>body{margin:16px;font:14px sans-serif;color:#1d2430}"
          "svg{width:100%;min-width:900px;height:auto}</style>\n",
          out);
    frs_draw_svg(out, timelines, count);
    fputs("<p>Point at a block for its name and duration. To look closer, draw it again with "
          "<code>--from</code> and <code>--until</code>, or <code>--range</code>.</p>\n</html>\n",
          out);
}
