/* Rows of results, as an aligned table, as CSV, as a JSON array of objects or as HTML. */
#pragma once

#include <stdio.h>

#include "common/base.h"

enum frs_format {
    FRS_FORMAT_TABLE,
    FRS_FORMAT_CSV,
    FRS_FORMAT_JSON,
    FRS_FORMAT_HTML, /* for a page; --format does not offer it */
};

static inline bool frs_format_is_for_people(enum frs_format format)
{
    return format == FRS_FORMAT_TABLE || format == FRS_FORMAT_HTML;
}

struct frs_table_writer;

/* The names must outlast the writer. */
int frs_table_begin(FILE *out, enum frs_format format, const char *const *column_names,
                    size_t column_count, struct frs_table_writer **writer);

/* JSON only, between rows: the objects that follow have these members. */
void frs_table_change_columns(struct frs_table_writer *writer, const char *const *column_names,
                              size_t column_count);

/* Each adds the next cell; a row ends by itself. NULL, FRS_NULL and NaN are unknown. */
void frs_cell_text(struct frs_table_writer *writer, const char *text);
void frs_cell_int(struct frs_table_writer *writer, int64_t value);
void frs_cell_real(struct frs_table_writer *writer, double value);
/* "12.4 ms" in a table, and nanoseconds elsewhere. */
void frs_cell_duration(struct frs_table_writer *writer, int64_t ns);

/* Writes what is left and frees the writer. Returns the first failure since it began. */
int frs_table_end(struct frs_table_writer *writer);
