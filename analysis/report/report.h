/* freshet report: a conclusion, and the top rows of the views that back it. */
#pragma once

#include "analysis/output/table.h"
#include "analysis/sql/sql.h"
#include "schedule/load/load.h"

struct frs_report_options {
    enum frs_format format;
    const char *section; /* NULL for all */
    int64_t top;         /* rows a section */
    struct frs_part part;
    bool is_whole; /* with set-up, warm-up and tear-down */
};

/* It must be the first to query the opened trace, and narrows that trace's views to its focus. */
int frs_report(struct frs_trace *trace, const struct frs_report_options *options, FILE *out);
