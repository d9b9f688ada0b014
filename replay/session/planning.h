/* The executor's plan, with what only the simulator can tell it. */
#pragma once

#include "replay/plan/plan.h"
#include "replay/session/result.h"

/* Runs the saved plan in a child process under the collector, with more NAME=VALUE, then NULL. */
typedef int frs_launch_executor_fn(const char *plan, const char *const *environment,
                                   const char *output);

struct frs_runs_options {
    frs_launch_executor_fn *launch_executor;
    struct frs_target target;
    bool has_footprint;
    bool times_copies;
    int64_t process_id; /* 0 if all are replayed */
    int64_t timeout_ns; /* 0 for the default */
};

/* Of result->schedule. Free the plan whatever this returns. */
int frs_make_plan(const struct frs_runs_options *options, const struct frs_replay_result *result,
                  struct frs_plan *plan);
