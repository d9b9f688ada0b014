/* One `freshet replay`: from the trace, through its runs, to the verdict. */
#pragma once

#include "common/outfile.h"
#include "tools/cli/progress.h"
#include "tools/replay/runs.h"
#include "tools/replay/selection.h"

enum {
    FRS_MOST_REPEATS = 1000
};

struct frs_replay {
    /* What was asked for. */
    const char *trace_path;
    const char *baseline_path; /* may be NULL */
    enum frs_format format;
    bool is_check;
    bool says_device; /* since the user named none */
    double tolerance_percent;
    char device[FRS_PRINT_BYTES];
    struct frs_runs_options options;
    struct frs_selection selection;
    struct frs_replay_result result; /* at first with only its device, proxy and repeats */

    /* All zero at first. */
    struct frs_trace *trace;
    struct frs_schedule *schedule;
    struct frs_model model;
    struct frs_runs runs;
    struct frs_progress progress;
    int median_run;
    struct frs_times *times, *baseline_times;
};

/* Makes all the runs. `output` may be NULL; else it gets the median run, and is ended. */
int frs_replay_run(struct frs_replay *replay, struct frs_outfile *output);

/* Judges and prints the result. Returns the exit status, or a negative errno. */
int frs_replay_conclude(struct frs_replay *replay);

void frs_replay_free(struct frs_replay *replay);
