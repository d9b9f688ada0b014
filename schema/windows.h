/*
 * A profiler that runs in cycles records one process in several windows, and sees nothing between
 * them. The table `windows` lists them by process and time. A process with no rows has one.
 */
#pragma once

#include "schema/trace.h"

/* The window, from 0, that a time lies in or follows. */
size_t frs_window_at(const struct frs_trace *trace, int64_t process_id, int64_t ns);

/* NULL if the process has no row for it. */
const struct frs_window_row *frs_window(const struct frs_trace *trace, int64_t process_id,
                                        size_t number);

/* How much of an interval lies between windows. */
int64_t frs_unrecorded_ns(const struct frs_trace *trace, int64_t process_id, int64_t from_ns,
                          int64_t to_ns);
