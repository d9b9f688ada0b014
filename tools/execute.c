/* freshet execute: the child process that `freshet replay` runs under the collector. */
#include "replay/execute/execute.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tools/cli/command.h"

/* Exit handlers could wait for the very work that is stuck. */
static void give_up(const char *message)
{
    frs_say("%s", message);
    _exit(FRS_EXIT_ERROR);
}

static int run(const struct frs_args *args)
{
    /* No proxy may go on spinning once nobody is left to measure it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct frs_plan plan;
    int err = frs_plan_load(args->operands[0], &plan);
    if (!err)
        frs_execute(&plan, give_up);
    frs_plan_free(&plan);
    return err;
}

const struct frs_command frs_command_execute = {
    .name = "execute",
    .operands = "PLAN",
    .summary = "Run a plan that 'freshet replay' wrote",
    .min_operands = 1,
    .max_operands = 1,
    .is_hidden = true,
    .run = run,
};
