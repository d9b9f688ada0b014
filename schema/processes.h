/*
 * A trace, one process at a time. Each is opened as a trace that has only that process's rows, so
 * code that reads a trace need not know. Ids and the numbers of texts are those of the whole.
 *
 * Tables that name no process, and the notes, are whole in each. A row that names a process, device
 * or stream which the trace lacks goes with the first process, so that none is lost.
 */
#pragma once

#include "schema/chunk/head.h"
#include "schema/trace.h"

/* At least 1. A process is numbered by its place in the table `processes`. */
static inline size_t frs_process_count(const struct frs_trace *trace)
{
    return FRS_MAX(frs_trace_count(trace, FRS_TABLE_PROCESSES), 1);
}

struct frs_process_visitor {
    /* On any thread. `process` is closed afterwards, unless it is the whole trace. */
    int (*visit)(struct frs_trace *process, size_t number, void *context);
    /* On the calling thread, in order. It must not read the trace's chunks. May be NULL. */
    int (*gather)(size_t number, void *context);
    void *context;
    int64_t process_id; /* 0 for all */
};

/* Visits the processes on all jobs (common/jobs.h). */
int frs_visit_processes(struct frs_trace *trace, const struct frs_process_visitor *visitor);

/* The trace that a process was opened from; any other trace is its own whole. */
const struct frs_trace *frs_trace_whole(const struct frs_trace *trace);

/* Of a column of a chunked table in the whole trace, without reading its rows. */
struct frs_bounds frs_column_bounds(const struct frs_trace *trace, enum frs_table table,
                                    int column);
