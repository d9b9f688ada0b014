#include "analysis/output/table.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/output/json.h"
#include "analysis/output/text.h"
#include "common/error.h"

/* A table is aligned a page at a time, so that any number of rows takes bounded memory. */
enum {
    PAGE_ROWS = 10000
};

struct frs_table_writer {
    FILE *out;
    enum frs_format format;
    const char *const *names;
    size_t column_count;
    size_t cell_count;
    struct frs_json_writer json;
    struct libscols_table *page;
    struct libscols_line *line;
    int err;
    bool has_text[]; /* for each column of a table */
};

static void fail(struct frs_table_writer *writer)
{
    writer->err = frs_fail_memory();
}

static void begin_table(struct frs_table_writer *writer)
{
    writer->page = scols_new_table();
    if (!writer->page) {
        fail(writer);
        return;
    }
    scols_table_set_stream(writer->page, writer->out);
    scols_table_set_termforce(writer->page, SCOLS_TERMFORCE_NEVER);
    if (scols_table_set_column_separator(writer->page, "  "))
        fail(writer);
    scols_table_enable_noencoding(writer->page, 1);
    for (size_t i = 0; i < writer->column_count; i++) {
        char *name = frs_text_escape(FRS_TEXT_TERMINAL, writer->names[i]);
        if (!name || !scols_table_new_column(writer->page, name, 0, 0))
            fail(writer);
        free(name);
    }
}

int frs_table_begin(FILE *out, enum frs_format format, const char *const *column_names,
                    size_t column_count, struct frs_table_writer **writer)
{
    *writer = malloc(sizeof **writer + column_count * sizeof(bool));
    if (!*writer)
        return frs_fail_memory();
    **writer = (struct frs_table_writer){.out = out,
                                         .format = format,
                                         .names = column_names,
                                         .column_count = column_count,
                                         .json.out = out};
    memset((*writer)->has_text, 0, column_count * sizeof(bool));
    if (format == FRS_FORMAT_TABLE)
        begin_table(*writer);
    if (format == FRS_FORMAT_JSON)
        frs_json_begin_array(&(*writer)->json, NULL, true);
    for (size_t i = 0; format == FRS_FORMAT_CSV && i < column_count; i++) {
        frs_text_write(out, FRS_TEXT_CSV, column_names[i]);
        putc(i + 1 < column_count ? ',' : '\n', out);
    }
    return 0;
}

void frs_table_change_columns(struct frs_table_writer *writer, const char *const *column_names,
                              size_t column_count)
{
    writer->names = column_names;
    writer->column_count = column_count;
    writer->cell_count = 0;
}

static void print_page(struct frs_table_writer *writer)
{
    if (scols_table_get_nlines(writer->page) && scols_print_table(writer->page))
        fail(writer);
    scols_table_remove_lines(writer->page);
}

static void add_table_cell(struct frs_table_writer *writer, size_t column, const char *text,
                           bool is_number)
{
    if (column == 0) {
        if (scols_table_get_nlines(writer->page) == PAGE_ROWS)
            print_page(writer);
        writer->line = scols_table_new_line(writer->page, NULL);
    }
    char *safe = frs_text_escape(FRS_TEXT_TERMINAL, text);
    if (!writer->line || !safe || scols_line_set_data(writer->line, column, safe))
        fail(writer);
    free(safe);
    /* Only a column of nothing but numbers is aligned to the right. */
    writer->has_text[column] |= text && !is_number;
    if (text)
        scols_column_set_flags(scols_table_get_column(writer->page, column),
                               writer->has_text[column] ? 0 : SCOLS_FL_RIGHT);
}

static void write_html_cell(FILE *out, const char *tag, const char *text, bool is_number)
{
    fprintf(out, "<%s%s>", tag, is_number ? " class='number'" : "");
    frs_text_write(out, FRS_TEXT_XML, text);
    fprintf(out, "</%s>", tag);
}

/* As in a terminal, a table with no rows is left out. */
static void add_html_cell(struct frs_table_writer *writer, size_t column, const char *text,
                          bool is_number)
{
    if (writer->cell_count == 1) {
        fputs("<table>\n<tr>", writer->out);
        for (size_t i = 0; i < writer->column_count; i++)
            write_html_cell(writer->out, "th", writer->names[i], false);
    }
    fputs(column ? "" : "</tr>\n<tr>", writer->out);
    write_html_cell(writer->out, "td", text, is_number);
}

static void add_cell(struct frs_table_writer *writer, const char *text, bool is_number)
{
    if (writer->err)
        return;
    size_t column = writer->cell_count++ % writer->column_count;
    bool ends_row = column + 1 == writer->column_count;
    if (writer->format == FRS_FORMAT_TABLE) {
        add_table_cell(writer, column, text, is_number);
        return;
    }
    if (writer->format == FRS_FORMAT_HTML) {
        add_html_cell(writer, column, text, is_number);
        return;
    }
    bool is_json = writer->format == FRS_FORMAT_JSON;
    if (is_json && column == 0)
        frs_json_begin_object(&writer->json, NULL, false);
    if (is_json)
        frs_json_put_key(&writer->json, writer->names[column]);
    if (is_number)
        fputs(text, writer->out);
    else
        frs_text_write(writer->out, is_json ? FRS_TEXT_JSON : FRS_TEXT_CSV, text);
    if (!is_json)
        putc(ends_row ? '\n' : ',', writer->out);
    else if (ends_row)
        frs_json_end(&writer->json);
}

void frs_cell_text(struct frs_table_writer *writer, const char *text)
{
    add_cell(writer, text, false);
}

void frs_cell_int(struct frs_table_writer *writer, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    add_cell(writer, value == FRS_NULL ? NULL : text, value != FRS_NULL);
}

void frs_cell_real(struct frs_table_writer *writer, double value)
{
    if (!isfinite(value)) {
        const char *infinity = value > 0 ? "Inf" : "-Inf";
        add_cell(writer, isnan(value) ? NULL : infinity, false);
        return;
    }
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    /* Programs get the number exactly; people get it without the noise in its last digits. */
    if (!frs_format_is_for_people(writer->format) && strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    if (!strpbrk(text, ".e"))
        memcpy(strchr(text, '\0'), ".0", sizeof ".0");
    add_cell(writer, text, true);
}

void frs_cell_duration(struct frs_table_writer *writer, int64_t ns)
{
    if (frs_format_is_for_people(writer->format))
        add_cell(writer, frs_duration(ns).text, true);
    else
        frs_cell_int(writer, ns);
}

int frs_table_end(struct frs_table_writer *writer)
{
    if (writer->format == FRS_FORMAT_TABLE && !writer->err)
        print_page(writer);
    if (writer->format == FRS_FORMAT_HTML && writer->cell_count)
        fputs("</tr>\n</table>\n", writer->out);
    while (writer->json.depth > 0)
        frs_json_end(&writer->json);
    int err = writer->err;
    if (!err && (fflush(writer->out) || ferror(writer->out)))
        err = frs_fail_errno("cannot write the results");
    scols_unref_table(writer->page);
    free(writer);
    return err;
}
