/* freshet report: where the time went, and why the GPU was idle. */
#include "analysis/report/report.h"
#include "analysis/advise/advise.h"
#include "analysis/page/pages.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"

enum {
    ROWS_FOR_ONE_SCREEN = 3
};

struct page {
    struct frs_report report;
    struct frs_part part;
};

/* A run that cannot be simulated, such as one that hung, still gets its page. */
static int write_page(void *context, FILE *out)
{
    struct page *page = context;
    struct frs_analysis analysis = {.trace = page->report.analysis->trace};
    struct frs_advice advice = {.analysis = &analysis};
    int err = frs_advise_on_part(&advice, &page->part);
    if (err) {
        frs_say("the page has no advice: %s", frs_error_message());
        advice.fixes.count = 0;
    }
    err = frs_write_report_page(out, &page->report, &advice);
    frs_advice_free(&advice);
    frs_analysis_close(&analysis);
    return err;
}

static int run(const struct frs_args *args)
{
    struct frs_report_layout layout = {.section = frs_args_text(args, "section", NULL)};
    struct page page = {0};
    struct frs_trace *trace = NULL;
    int err = frs_args_format(args, &layout.format);
    layout.top =
        layout.format == FRS_FORMAT_TABLE && !layout.section ? ROWS_FOR_ONE_SCREEN : INT64_MAX;
    err = err ? err : frs_args_int(args, "top", 1, INT64_MAX, &layout.top);
    err = err ? err : frs_args_part(args, &page.part);
    err = err ? err : frs_output_check_page(args);
    err = err ? err : frs_open_for_analysis(args->operands, 1, &trace);
    err = err ? err : frs_report_open(trace, page.part, frs_args_has(args, "whole"), &page.report);
    err = err ? err : frs_report_print(&page.report, &layout, stdout);
    if (!err)
        frs_say_caveats(trace);
    if (!err && !frs_trace_count(trace, FRS_TABLE_OPS))
        err = frs_fail(-ENODATA, "%s has no ops to report on", frs_trace_name(trace));
    err = err ? err : frs_output_write(args, "output", write_page, &page);
    frs_trace_close(trace);
    return err;
}

static const struct frs_option options[] = {
    {"top", 0, "N", "rows in each section (default: 3 in the whole table, else all)"},
    {"section", 0, "NAME", "only this section"},
    {"whole", 0, NULL, "include set-up, warm-up and tear-down"},
    FRS_OPTIONS_PART,
    FRS_OPTION_JOBS,
    FRS_OPTION_FORMAT,
    FRS_OPTION_PAGE,
    FRS_OPTION_FORCE,
    {0},
};

const struct frs_command frs_command_report = {
    .name = "report",
    .operands = "TRACE",
    .summary = "Show where the time went, and why the GPU was idle",
    .description =
        "It is about the program's steady steps, if it has any and no time is chosen.\n"
        "Sections: in_flight, steps, devices, idle, critical_path, host, kernels, sequences, "
        "copies, streams, ranges, operators, "
        "blocking_calls, launch_bound, outlier_step, collectives. Each rests on a SQL view; "
        "'freshet query TRACE .tables' lists them.",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
