/* A replay kept as a trace by -o, and read back by --baseline. */
#pragma once

#include "replay/session/result.h"

/* `measured` is the executor's trace of the median run; NULL for a simulation. */
int frs_baseline_write(const struct frs_replay_result *result, struct frs_trace *measured,
                       const char *path);

/* Fills in result->baseline. The caller frees *times, whatever this returns. */
int frs_baseline_read(const char *path, struct frs_replay_result *result, struct frs_times **times);
