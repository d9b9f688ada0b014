#include "analysis/output/sheet.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/output/text.h"
#include "common/error.h"

/* A table is aligned a page at a time, so that any number of rows takes bounded memory. */
enum {
    PAGE_ROWS = 10000
};

struct frs_sheet {
    FILE *out;
    enum frs_format format;
    const char *const *names;
    size_t column_count;
    size_t cell_count;
    bool has_rows;
    struct libscols_table *page;
    struct libscols_line *line;
    int err;
    bool has_text[]; /* for each column of a table */
};

static void fail(struct frs_sheet *sheet)
{
    sheet->err = frs_fail_memory();
}

static void begin_table(struct frs_sheet *sheet)
{
    sheet->page = scols_new_table();
    if (!sheet->page) {
        fail(sheet);
        return;
    }
    scols_table_set_stream(sheet->page, sheet->out);
    scols_table_set_termforce(sheet->page, SCOLS_TERMFORCE_NEVER);
    if (scols_table_set_column_separator(sheet->page, "  "))
        fail(sheet);
    scols_table_enable_noencoding(sheet->page, 1);
    for (size_t i = 0; i < sheet->column_count; i++) {
        char *name = frs_text_escape(FRS_TEXT_TERMINAL, sheet->names[i]);
        if (!name || !scols_table_new_column(sheet->page, name, 0, 0))
            fail(sheet);
        free(name);
    }
}

int frs_sheet_begin(FILE *out, enum frs_format format, const char *const *column_names,
                    size_t column_count, struct frs_sheet **sheet)
{
    *sheet = malloc(sizeof **sheet + column_count * sizeof(bool));
    if (!*sheet)
        return frs_fail_memory();
    **sheet = (struct frs_sheet){
        .out = out, .format = format, .names = column_names, .column_count = column_count};
    memset((*sheet)->has_text, 0, column_count * sizeof(bool));
    if (format == FRS_FORMAT_TABLE)
        begin_table(*sheet);
    if (format == FRS_FORMAT_JSON)
        putc('[', out);
    for (size_t i = 0; format == FRS_FORMAT_CSV && i < column_count; i++) {
        frs_text_write(out, FRS_TEXT_CSV, column_names[i]);
        putc(i + 1 < column_count ? ',' : '\n', out);
    }
    return 0;
}

void frs_sheet_change_columns(struct frs_sheet *sheet, const char *const *column_names,
                              size_t column_count)
{
    sheet->names = column_names;
    sheet->column_count = column_count;
    sheet->cell_count = 0;
}

static void print_page(struct frs_sheet *sheet)
{
    if (scols_table_get_nlines(sheet->page) && scols_print_table(sheet->page))
        fail(sheet);
    scols_table_remove_lines(sheet->page);
}

static void add_table_cell(struct frs_sheet *sheet, size_t column, const char *text, bool is_number)
{
    if (column == 0) {
        if (scols_table_get_nlines(sheet->page) == PAGE_ROWS)
            print_page(sheet);
        sheet->line = scols_table_new_line(sheet->page, NULL);
    }
    char *safe = frs_text_escape(FRS_TEXT_TERMINAL, text);
    if (!sheet->line || !safe || scols_line_set_data(sheet->line, column, safe))
        fail(sheet);
    free(safe);
    /* Only a column of nothing but numbers is aligned to the right. */
    sheet->has_text[column] |= text && !is_number;
    if (text)
        scols_column_set_flags(scols_table_get_column(sheet->page, column),
                               sheet->has_text[column] ? 0 : SCOLS_FL_RIGHT);
}

static void add_cell(struct frs_sheet *sheet, const char *text, bool is_number)
{
    if (sheet->err)
        return;
    bool is_first = !sheet->has_rows;
    sheet->has_rows = true;
    size_t column = sheet->cell_count++ % sheet->column_count;
    bool ends_row = column + 1 == sheet->column_count;
    if (sheet->format == FRS_FORMAT_TABLE) {
        add_table_cell(sheet, column, text, is_number);
        return;
    }
    bool is_json = sheet->format == FRS_FORMAT_JSON;
    if (is_json) {
        if (column == 0)
            fputs(is_first ? "\n{" : ",\n{", sheet->out);
        frs_text_write(sheet->out, FRS_TEXT_JSON, sheet->names[column]);
        fputs(": ", sheet->out);
    }
    if (is_number)
        fputs(text, sheet->out);
    else
        frs_text_write(sheet->out, is_json ? FRS_TEXT_JSON : FRS_TEXT_CSV, text);
    if (is_json)
        fputs(ends_row ? "}" : ", ", sheet->out);
    else
        putc(ends_row ? '\n' : ',', sheet->out);
}

void frs_sheet_text(struct frs_sheet *sheet, const char *text)
{
    add_cell(sheet, text, false);
}

void frs_sheet_int(struct frs_sheet *sheet, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    add_cell(sheet, value == FRS_NULL ? NULL : text, value != FRS_NULL);
}

void frs_sheet_real(struct frs_sheet *sheet, double value)
{
    if (!isfinite(value)) {
        const char *infinity = value > 0 ? "Inf" : "-Inf";
        add_cell(sheet, isnan(value) ? NULL : infinity, false);
        return;
    }
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    /* Programs get the number exactly; people get it without the noise in its last digits. */
    if (sheet->format != FRS_FORMAT_TABLE && strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    if (!strpbrk(text, ".e"))
        memcpy(strchr(text, '\0'), ".0", sizeof ".0");
    add_cell(sheet, text, true);
}

void frs_sheet_duration(struct frs_sheet *sheet, int64_t ns)
{
    if (sheet->format == FRS_FORMAT_TABLE)
        add_cell(sheet, frs_duration(ns).text, true);
    else
        frs_sheet_int(sheet, ns);
}

int frs_sheet_end(struct frs_sheet *sheet)
{
    if (sheet->format == FRS_FORMAT_TABLE && !sheet->err)
        print_page(sheet);
    if (sheet->format == FRS_FORMAT_JSON)
        fputs(sheet->has_rows ? "\n]\n" : "]\n", sheet->out);
    int err = sheet->err;
    if (!err && (fflush(sheet->out) || ferror(sheet->out)))
        err = frs_fail_errno("cannot write the results");
    scols_unref_table(sheet->page);
    free(sheet);
    return err;
}
