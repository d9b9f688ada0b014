/* freshet advise: says what to change first, and what it will gain. */
#include "analysis/advise/advise.h"
#include "analysis/advise/print.h"
#include "analysis/page/pages.h"
#include "tools/cli/input.h"
#include "tools/cli/output.h"

static int write_page(void *context, FILE *out)
{
    struct frs_advice *advice = context;
    struct frs_report report;
    int err = frs_report_open(advice->whole, *advice->analysis->part, false, &report);
    return err ? err : frs_write_advice_page(out, &report, advice);
}

static int run(const struct frs_args *args)
{
    struct frs_part part = {0};
    struct frs_analysis analysis = {0};
    struct frs_advice advice = {.analysis = &analysis};
    enum frs_format format;
    int err = frs_args_format(args, &format);
    err = err ? err : frs_args_part(args, &part);
    err = err ? err : frs_output_check_page(args);
    err = err ? err : frs_open_for_analysis(args->operands, 1, &analysis.trace);
    err = err ? err : frs_advise_on_part(&advice, &part);
    err = err ? err : frs_advice_print(&advice, format, stdout);
    err = err ? err : frs_output_write(args, "output", write_page, &advice);
    if (!err && advice.has_times)
        frs_say_caveats(analysis.trace);
    frs_advice_free(&advice);
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
    return err;
}

const struct frs_command frs_command_advise = {
    .name = "advise",
    .operands = "TRACE",
    .summary = "Say what to change first, and what it will gain",
    .description = "Simulates the fixes that apply to the program's steady state, and ranks them. "
                   "Each comes with the step time after it, a range for that, and the options of "
                   "'freshet replay --device sim' that reproduce it.",
    .options = (const struct frs_option[]){FRS_OPTIONS_PART,
                                           FRS_OPTION_JOBS,
                                           FRS_OPTION_FORMAT,
                                           FRS_OPTION_PAGE,
                                           FRS_OPTION_FORCE,
                                           {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
