/*
 * A profiler's cycles, or a capture window that opens again and again, record one process in
 * several windows, and nothing between them. The table `windows` lists them, and is loaded by
 * process and time. A process with no rows has one.
 */
#pragma once

#include "schema/trace.h"

/* The window, from 0, that a time lies in or follows. */
size_t frs_window_at(const struct frs_trace *trace, int64_t process_id, int64_t ns);

/* NULL if the process has no row for it. */
const struct frs_window_row *frs_window(const struct frs_trace *trace, int64_t process_id,
                                        size_t number);

/* Whether each window holds its ops' times, as a profiler's does. A capture window holds only the
 * calls. */
static inline bool frs_has_cycles(const struct frs_trace *trace)
{
    return frs_trace_count(trace, FRS_TABLE_WINDOWS) && !frs_trace_is_own(trace);
}
