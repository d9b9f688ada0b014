/* Shows how far long work is: as a bar on a terminal, and a line now and then elsewhere. */
#pragma once

#include <signal.h>

#include "common/base.h"

enum {
    FRS_PROGRESS_SIGNALS = 3
};

struct frs_progress {
    const char *verb;
    bool is_terminal;
    bool is_shown;
    bool defers_signals;
    int64_t next_ns;
    struct sigaction old_actions[FRS_PROGRESS_SIGNALS];
};

void frs_progress_begin(struct frs_progress *progress, const char *verb);

/* For work with temporary files: a signal that would end the program waits for its clean-up. */
void frs_progress_defer_signals(struct frs_progress *progress);

/* `fraction` is from 0 to 1, and `context` the progress. -EINTR once asked to stop. */
int frs_progress_step(double fraction, void *context);

/* Clears the bar. If the program was asked to stop, it ends here, by that signal. */
void frs_progress_end(struct frs_progress *progress);

/* A step for the work on a trace's processes, which begins at 0 and ends at 1. It has no context.
 */
int frs_show_analysis(double fraction, void *unused);
