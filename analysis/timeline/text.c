/* Pictures for a terminal, and as rows. */
#include <string.h>
#include <wchar.h>

#include "analysis/output/text.h"
#include "analysis/timeline/picture.h"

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

static void draw_glyph(FILE *out, enum frs_paint paint, bool is_full, bool in_colour)
{
    const struct frs_paint_style *style = &frs_paints[paint];
    const char *glyph = is_full ? style->full_glyph : style->partial_glyph;
    if (in_colour)
        fprintf(out, "\033[%dm%s\033[0m", style->ansi_colour, glyph);
    else
        fputs(glyph, out);
}

static void draw_lane(FILE *out, const struct frs_picture *picture,
                      const struct frs_picture_lane *lane, bool in_colour)
{
    int blanks = 0;
    for (int column = 0; column < picture->view.columns; column++) {
        enum frs_paint paint;
        double cover = frs_column_cover(picture, lane, column, &paint);
        if (cover == 0) {
            blanks++;
            continue;
        }
        fprintf(out, "%*s", blanks, "");
        blanks = 0;
        draw_glyph(out, paint, cover >= 0.5, in_colour);
    }
    putc('\n', out);
}

static void draw_axis(FILE *out, const struct frs_view *view)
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

int frs_draw_text(FILE *out, const struct frs_picture *pictures, size_t count, bool in_colour)
{
    unsigned paints_used = 0;
    for (const struct frs_picture *picture = pictures; picture < pictures + count; picture++) {
        frs_text_write(out, FRS_TEXT_TERMINAL, picture->title);
        fprintf(out, ": %s from %s\n", frs_duration(picture->view.length_ns).text,
                frs_duration(picture->view.start_ns).text);
        frs_vec_each(lane, &picture->lanes) {
            int err = draw_label(out, lane->label);
            if (err)
                return err;
            draw_lane(out, picture, lane, in_colour);
        }
        paints_used |= picture->paints_used;
        fputs(picture + 1 < pictures + count ? "\n" : "", out);
    }
    draw_axis(out, &pictures->view);
    const char *separator = "";
    for (int paint = 0; paint < FRS_PAINT_COUNT; paint++) {
        if (!(paints_used >> paint & 1))
            continue;
        fputs(separator, out);
        draw_glyph(out, paint, true, in_colour);
        draw_glyph(out, paint, false, in_colour);
        fprintf(out, " %s", frs_paints[paint].name);
        separator = "  ";
    }
    putc('\n', out);
    return 0;
}

static void list_lane(struct frs_table_writer *writer, const struct frs_picture *picture,
                      const struct frs_picture_lane *lane)
{
    const struct frs_view *view = &picture->view;
    for (int column = 0; column < view->columns; column++) {
        for (int paint = 0; paint < FRS_PAINT_COUNT; paint++) {
            if (!lane->columns[column].ns[paint])
                continue;
            frs_cell_text(writer, picture->title);
            frs_cell_text(writer, lane->label);
            frs_cell_int(writer, view->start_ns + frs_column_start_ns(view, column));
            frs_cell_int(writer, view->start_ns + frs_column_start_ns(view, column + 1));
            frs_cell_text(writer, frs_paints[paint].name);
            frs_cell_int(writer, lane->columns[column].ns[paint]);
        }
    }
}

int frs_list_columns(FILE *out, enum frs_format format, const struct frs_picture *pictures,
                     size_t count)
{
    static const char *const names[] = {"trace", "lane", "start_ns", "end_ns", "kind", "busy_ns"};
    struct frs_table_writer *writer;
    int err = frs_table_begin(out, format, names, FRS_COUNT(names), &writer);
    if (err)
        return err;
    for (size_t i = 0; i < count; i++) {
        frs_vec_each(lane, &pictures[i].lanes)
            list_lane(writer, &pictures[i], lane);
    }
    return frs_table_end(writer);
}
