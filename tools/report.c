/* freshet report: where the time went, and why the GPU was idle. */
#include "analysis/report/report.h"
#include "tools/cli/command.h"
#include "tools/cli/input.h"

enum {
    ROWS_FOR_ONE_SCREEN = 3
};

static int run(const struct frs_args *args)
{
    struct frs_report_options options = {.section = frs_args_text(args, "section", NULL),
                                         .is_whole = frs_args_has(args, "whole")};
    struct frs_trace *trace = NULL;
    int err = frs_args_format(args, &options.format);
    options.top =
        options.format == FRS_FORMAT_TABLE && !options.section ? ROWS_FOR_ONE_SCREEN : INT64_MAX;
    if (!err)
        err = frs_args_int(args, "top", 1, INT64_MAX, &options.top);
    if (!err)
        err = frs_args_part(args, &options.part);
    if (!err)
        err = frs_open_for_analysis(args->operands, 1, &trace);
    if (!err)
        err = frs_report(trace, &options, stdout);
    if (!err)
        frs_say_caveats(trace);
    if (!err && !frs_trace_count(trace, FRS_TABLE_OPS))
        err = frs_fail(-ENODATA, "%s has no ops to report on", frs_trace_name(trace));
    frs_trace_close(trace);
    return err;
}

static const struct frs_option options[] = {
    {"top", 0, "N", "rows in each section (default: 3 in the whole table, else all)"},
    {"section", 0, "NAME", "only this section"},
    {"whole", 0, NULL, "include set-up, warm-up and tear-down"},
    FRS_OPTIONS_PART,
    FRS_OPTION_FORMAT,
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
