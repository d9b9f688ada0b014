/* freshet report: a conclusion, and the top rows of the views that back it. */
#pragma once

#include "analysis/explain/views.h"
#include "analysis/output/table.h"
#include "analysis/sql/sql.h"
#include "schedule/load/load.h"

/* All last as long as the trace. */
struct frs_report {
    sqlite3 *db; /* with the views of sections.sql */
    struct frs_views *views;
    struct frs_analysis *analysis; /* their `whole`: see frs_views_open_whole() */
};

/*
 * It must be the first to query the opened trace, and narrows that trace's views to the part.
 * `is_whole` keeps set-up, warm-up and tear-down.
 */
int frs_report_open(struct frs_trace *trace, struct frs_part part, bool is_whole,
                    struct frs_report *out);

struct frs_report_layout {
    enum frs_format format; /* HTML has only the sections */
    const char *section;    /* NULL for all */
    int64_t top;            /* rows a section */
};

int frs_report_print(const struct frs_report *opened, const struct frs_report_layout *options,
                     FILE *out);
