/* freshet report: a conclusion, and the top rows of the views that back it. */
#pragma once

#include "analysis/output/sheet.h"
#include "analysis/sql/sql.h"

struct frs_report_options {
    enum frs_format format;
    const char *section; /* NULL for all */
    int64_t top;         /* rows a section */
};

struct frs_report_section {
    const char *name;
    const char *title; /* heads its first column in a table */
    const char *sql;
    bool is_whole; /* short by nature, and misleading if cut to the top rows */
};

/* Ends with {0}. */
extern const struct frs_report_section frs_report_sections[];

/* A query that gives the conclusion, a sentence a row. It needs duration(). */
extern const char frs_conclusion_sql[];

int frs_report(struct frs_trace *trace, const struct frs_report_options *options, FILE *out);
