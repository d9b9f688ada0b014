/* Runs a schedule on a real device: the executor as a child process, under the collector. */
#pragma once

#include <limits.h>

#include "replay/session/planning.h"

enum {
    FRS_REPLAYED_SETTINGS = 3
};

/* All zero can be ended. */
struct frs_runs {
    char folder[PATH_MAX / 2]; /* holds the plan and the runs' traces; empty until it is made */
    char *environment[FRS_REPLAYED_SETTINGS + 1];
    frs_launch_executor_fn *launch_executor;
    int count;
};

/* Plans, warns of what was adapted, and calibrates. End the runs whatever this returns. */
int frs_runs_begin(struct frs_runs *runs, const struct frs_runs_options *options,
                   struct frs_replay_result *result);
/* Runs the plan once more. */
int frs_runs_add(struct frs_runs *runs);
/* The trace of a run, counted from 0. */
int frs_runs_open(const struct frs_runs *runs, int run, struct frs_trace **trace);
void frs_runs_end(struct frs_runs *runs);
