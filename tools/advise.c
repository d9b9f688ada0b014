/* freshet advise: says what to change first, and what it will gain. */
#include "analysis/advise/advise.h"
#include "analysis/advise/print.h"
#include "tools/cli/input.h"

static int run(const struct frs_args *args)
{
    struct frs_part part = {0};
    struct frs_analysis analysis = {.part = &part};
    struct frs_advice advice = {.analysis = &analysis};
    enum frs_format format;
    int err = frs_args_format(args, &format);
    err = err ? err : frs_args_part(args, &part);
    part.keeps_surroundings = part.keeps_peers = true;
    err = err ? err : frs_open_for_analysis(args->operands, 1, &analysis.trace);
    err = err ? err : frs_part_resolve(analysis.trace, &part);
    err = err ? err : frs_analysis_open(&analysis);
    if (!err && !analysis.by_start.count)
        err = frs_fail(-ENODATA, "%s%s has no timed ops to advise on",
                       frs_part_narrows(&part) ? "that part of " : "",
                       frs_trace_name(analysis.trace));
    err = err ? err : frs_advise(&advice);
    err = err ? err : frs_advice_print(&advice, format, stdout);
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
    .options = (const struct frs_option[]){FRS_OPTIONS_PART, FRS_OPTION_FORMAT, {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
