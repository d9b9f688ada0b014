/* freshet check: finds mistakes in one run. */
#include "analysis/gate/check/check.h"
#include "analysis/gate/namesakes.h"
#include "tools/cli/findings.h"
#include "tools/cli/input.h"
#include "tools/cli/policy.h"

static int run(const struct frs_args *args)
{
    struct frs_policy policy;
    struct frs_analysis analysis = {0};
    struct frs_findings findings = {
        .command = FRS_GATE_CHECK, .policy = &policy, .analysis = &analysis};
    int err = frs_policy_from_args(args, findings.command, &policy);
    if (!err)
        err = frs_check_findings_options(args);
    if (!err)
        err = frs_args_duration(args, "hang-after", &policy.hang_ns);
    if (!err)
        err = frs_open_for_analysis(args->operands, args->operand_count, &analysis.trace);
    if (!err)
        err = frs_check(&findings);
    for (int i = 0; !err && i < args->operand_count; i++)
        frs_doubt_namesakes(&findings, args->operands[i], args->operands);
    int status = err ? err : frs_conclude(args, &findings);
    frs_findings_free(&findings);
    frs_analysis_close(&analysis);
    frs_trace_close(analysis.trace);
    frs_policy_free(&policy);
    return status;
}

const struct frs_command frs_command_check = {
    .name = "check",
    .operands = "TRACE...",
    .summary = "Find scheduling mistakes in a trace",
    .description =
        "Rules: hang, race, failed-launch, unrecorded-wait, host-sync, default-stream, "
        "pageable-copy, needless-wait, over-budget and, off by default, any-default-stream. What "
        "only slows set-up or warm-up is a note. Several traces are the ranks of one run.\n"
        "Exit status: 0 no error found, 1 an error found, 2 cannot tell.",
    .options =
        (const struct frs_option[]){
            FRS_OPTIONS_POLICY,
            {"no-sync-in", 0, "GLOB", "in these ranges, any blocking call is a host-sync"},
            {"sql", 0, "NAME=QUERY", "add a rule: the query must return no rows"},
            {"hang-after", 0, "TIME", "how long a call must have been open to count as hung"},
            FRS_OPTION_JOBS,
            FRS_OPTIONS_FINDINGS,
            {0}},
    .min_operands = 1,
    .max_operands = -1,
    .run = run,
};
