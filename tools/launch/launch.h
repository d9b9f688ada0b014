/* Runs a program under a collector in this process. */
#pragma once

#include "tools/cli/command.h"
#include "tracer/collector/collector.h"

struct frs_launch {
    char *const *argv;              /* argv[0] is looked up in PATH */
    const char *const *environment; /* more NAME=VALUE for the program, then NULL; may be NULL */
    const char *output;             /* may hold %p and the like */
    bool overwrite;
    const char *source;                          /* for meta; NULL is "freshet" */
    const struct frs_recording_options *options; /* NULL records everything */
    bool summarize;                              /* say what was recorded, on standard error */
};

/*
 * Returns once the program has ended and the trace is finished, with *wait_status as waitpid()
 * gives it. Signals are passed on meanwhile. If the program cannot be started, that is the error,
 * no file is left and *wait_status is -1. A trace that could not be written is an error too.
 */
int frs_launch(const struct frs_launch *launch, int *wait_status);
