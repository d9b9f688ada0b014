/* The results of report, advise and diff, each as one HTML page that leads with its conclusion. */
#pragma once

#include "analysis/advise/fix.h"
#include "analysis/gate/findings.h"
#include "analysis/report/report.h"

/* The report and the advice are of the same part of one trace. */
int frs_write_report_page(FILE *out, const struct frs_report *report, struct frs_advice *advice);
int frs_write_advice_page(FILE *out, const struct frs_report *report, struct frs_advice *advice);

/* `base` is NULL for a baseline. Neither trace may have been queried yet. */
int frs_write_diff_page(FILE *out, const struct frs_findings *findings, const char *base_name,
                        struct frs_trace *base);
