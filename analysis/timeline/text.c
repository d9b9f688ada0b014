/* Timelines for a terminal, and as rows. */
#include <string.h>
#include <wchar.h>

#include "analysis/output/text.h"
#include "analysis/timeline/model.h"

enum {
    COLUMNS_PER_TICK = 12
};

/* Cuts or pads by what a terminal shows, since a name need not be ASCII. */
static int draw_label(FILE *out, const char *label)
{
    char *safe = frs_text_escape(FRS_TEXT_TERMINAL, label);
    if (!safe)
        return frs_fail_memory();
    wchar_t wide[FRS_TEXT_LABEL_COLUMNS] = {0};
    size_t length = mbstowcs(wide, safe, FRS_TEXT_LABEL_COLUMNS - 1);
    free(safe);
    if (length == (size_t)-1)
        length = 0;
    while (wcswidth(wide, length) >= FRS_TEXT_LABEL_COLUMNS)
        length--;
    wide[length] = L'\0';
    fprintf(out, "%ls%*s", wide, FRS_TEXT_LABEL_COLUMNS - FRS_MAX(wcswidth(wide, length), 0), "");
    return 0;
}

/* A kernel's glyph is as high as its column is covered. Other kinds have two glyphs. */
static void draw_glyph(FILE *out, enum frs_block_kind kind, double cover, bool in_colour)
{
    static const char *const bars[FRS_COVER_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const struct frs_block_style *style = &frs_block_styles[kind];
    const char *glyph = kind == FRS_BLOCK_COMPUTE ? bars[frs_cover_level(cover) - 1]
                        : cover >= 0.5            ? style->full_glyph
                                                  : style->partial_glyph;
    if (in_colour)
        fprintf(out, "\033[%dm%s\033[0m", style->ansi_colour, glyph);
    else
        fputs(glyph, out);
}

static void draw_lane(FILE *out, const struct frs_timeline *timeline,
                      const struct frs_timeline_lane *lane, bool in_colour)
{
    int blanks = 0;
    for (int column = 0; column < timeline->view.columns; column++) {
        enum frs_block_kind kind;
        double cover = frs_column_cover(timeline, lane, column, &kind);
        if (cover == 0) {
            blanks++;
            continue;
        }
        fprintf(out, "%*s", blanks, "");
        blanks = 0;
        draw_glyph(out, kind, cover, in_colour);
    }
    putc('\n', out);
}

static void draw_axis(FILE *out, const struct frs_viewport *view)
{
    int64_t tick_ns = frs_tick_ns(view, COLUMNS_PER_TICK);
    int used = -FRS_TEXT_LABEL_COLUMNS;
    for (int64_t ns = 0; ns < view->length_ns; ns += tick_ns) {
        int column = (int)((double)ns / (double)view->length_ns * view->columns);
        struct frs_duration_text label = frs_duration(ns);
        if (column + (int)strlen(label.text) < view->columns)
            used += fprintf(out, "%*s^%s", column - used, "", ns ? label.text : "0");
    }
    putc('\n', out);
}

int frs_draw_text(FILE *out, const struct frs_timeline *timelines, size_t count, bool in_colour)
{
    unsigned kinds_used = 0;
    for (const struct frs_timeline *timeline = timelines; timeline < timelines + count;
         timeline++) {
        frs_text_write(out, FRS_TEXT_TERMINAL, timeline->title);
        fprintf(out, ": %s from %s\n", frs_duration(timeline->view.length_ns).text,
                frs_duration(timeline->view.start_ns).text);
        frs_vec_each(lane, &timeline->lanes) {
            int err = draw_label(out, lane->label);
            if (err)
                return err;
            draw_lane(out, timeline, lane, in_colour);
        }
        kinds_used |= timeline->kinds_used;
        fputs(timeline + 1 < timelines + count ? "\n" : "", out);
    }
    draw_axis(out, &timelines->view);
    const char *separator = "";
    for (int kind = 0; kind < FRS_BLOCK_COUNT; kind++) {
        if (!(kinds_used >> kind & 1))
            continue;
        fputs(separator, out);
        draw_glyph(out, kind, 1, in_colour);
        draw_glyph(out, kind, 0.25, in_colour);
        fprintf(out, " %s", frs_block_styles[kind].name);
        separator = "  ";
    }
    putc('\n', out);
    return 0;
}

static void list_lane(struct frs_table_writer *writer, const struct frs_timeline *timeline,
                      const struct frs_timeline_lane *lane)
{
    const struct frs_viewport *view = &timeline->view;
    for (int column = 0; column < view->columns; column++) {
        for (int kind = 0; kind < FRS_BLOCK_COUNT; kind++) {
            if (!lane->columns[column].ns[kind])
                continue;
            frs_cell_text(writer, timeline->title);
            frs_cell_text(writer, lane->label);
            frs_cell_int(writer, view->start_ns + frs_column_start_ns(view, column));
            frs_cell_int(writer, view->start_ns + frs_column_start_ns(view, column + 1));
            frs_cell_text(writer, frs_block_styles[kind].name);
            frs_cell_int(writer, lane->columns[column].ns[kind]);
        }
    }
}

int frs_list_columns(FILE *out, enum frs_format format, const struct frs_timeline *timelines,
                     size_t count)
{
    static const char *const names[] = {"trace", "lane", "start_ns", "end_ns", "kind", "busy_ns"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(out, format, names, FRS_COUNT(names), &writer);
    if (err)
        return err;
    for (size_t i = 0; i < count; i++) {
        frs_vec_each(lane, &timelines[i].lanes)
            list_lane(writer, &timelines[i], lane);
    }
    return frs_table_end(writer);
}
