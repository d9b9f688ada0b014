/* freshet report: a conclusion, and the top rows of the views that back it. */
#pragma once

#include "analysis/output/table.h"
#include "analysis/sql/sql.h"

struct frs_report_options {
    enum frs_format format;
    const char *section; /* NULL for all */
    int64_t top;         /* rows a section */
};

/* Once for each opened trace. */
int frs_report(struct frs_trace *trace, const struct frs_report_options *options, FILE *out);
