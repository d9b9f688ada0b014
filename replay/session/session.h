/* One replay: from the trace, through its runs, to the verdict. Call these in their order. */
#pragma once

#include "common/watcher.h"
#include "replay/session/runs.h"
#include "schedule/load/load.h"
#include "schedule/what_if/what_if.h"

enum {
    FRS_MOST_REPEATS = 1000
};

struct frs_replay {
    /* What was asked for. */
    struct frs_trace *trace; /* borrowed */
    struct frs_part part;
    struct frs_what_if *what_if; /* may be NULL */
    const char *baseline_path;   /* may be NULL */
    bool is_check;
    double tolerance_percent;
    struct frs_runs_options options;
    struct frs_watcher watcher;
    struct frs_replay_result result; /* at first with only `proxy`, `repeats` and `warn` */

    /* All zero at first. */
    char device[FRS_PRINT_BYTES];
    struct frs_schedule *original, *changed;
    struct frs_steps *steps;
    struct frs_predictor predictor;
    struct frs_reference reference;
    struct frs_effect *effects; /* of each change */
    struct frs_runs runs;
    int median_run;
    struct frs_times *times, *recorded_times, *baseline_times;
    bool has_finding;
};

/* `name` is "sim", or one that frs_target_open() takes. */
int frs_replay_choose_device(struct frs_replay *replay, const char *name);

/* Builds the schedule, fits the model, applies the what-if and reads the baseline. */
int frs_replay_prepare(struct frs_replay *replay);

/* Makes all the runs, and completes the result. Unless `output` is NULL, it gets the median run. */
int frs_replay_run(struct frs_replay *replay, const char *output);

/* For a check: 0 if it passes, 1 if there is a finding, and -ENODATA if it cannot tell. */
int frs_replay_verdict(const struct frs_replay *replay);

void frs_replay_free(struct frs_replay *replay);
