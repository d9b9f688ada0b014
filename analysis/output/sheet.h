/* Rows of results, written as an aligned table, as CSV or as a JSON array of objects. */
#pragma once

#include <stdio.h>

#include "common/base.h"

enum frs_format {
    FRS_FORMAT_TABLE,
    FRS_FORMAT_CSV,
    FRS_FORMAT_JSON
};

struct frs_sheet;

/* The names must outlast the sheet. */
int frs_sheet_begin(FILE *out, enum frs_format format, const char *const *column_names,
                    size_t column_count, struct frs_sheet **sheet);

/* JSON only, between rows: the objects that follow have these members. */
void frs_sheet_change_columns(struct frs_sheet *sheet, const char *const *column_names,
                              size_t column_count);

/* Each adds the next cell; a row ends by itself. NULL, FRS_NULL and NaN are unknown. */
void frs_sheet_text(struct frs_sheet *sheet, const char *text);
void frs_sheet_int(struct frs_sheet *sheet, int64_t value);
void frs_sheet_real(struct frs_sheet *sheet, double value);
/* "12.4 ms" in a table, and nanoseconds elsewhere. */
void frs_sheet_duration(struct frs_sheet *sheet, int64_t ns);

/* Writes what is left and frees the sheet. Returns the first failure since it began. */
int frs_sheet_end(struct frs_sheet *sheet);
