/*
 * A trace, one process at a time. Each is opened as a trace that has only that process's rows, so
 * code that reads a trace need not know. Ids and the numbers of texts are those of the whole.
 *
 * Tables that name no process, and the notes, may have the other processes' rows too. A row that
 * names a process, device or stream which the trace lacks goes with the first process, so that none
 * is lost.
 */
#pragma once

#include "schema/chunk/head.h"
#include "schema/trace.h"

/* The trace that some processes were opened from; any other trace is its own whole. */
struct frs_trace *frs_trace_whole(const struct frs_trace *trace);

/* How many visits a trace takes: at least 1. A process is numbered by its place in `processes`. */
static inline size_t frs_process_count(const struct frs_trace *trace)
{
    return frs_trace_whole(trace) == trace ? FRS_MAX(frs_trace_count(trace, FRS_TABLE_PROCESSES), 1)
                                           : 1;
}

/* Finds each row's process. The next three need that, and may then be called on any thread. */
int frs_trace_split(struct frs_trace *trace);
size_t frs_process_rows(const struct frs_trace *trace, size_t number, enum frs_table table);
/* What analysing the largest process takes, roughly. */
size_t frs_process_bytes(const struct frs_trace *trace);
/* Close *out whatever this returns, and before the whole. */
int frs_trace_open_processes(struct frs_trace *whole, const uint32_t *numbers, size_t count,
                             struct frs_trace **out);

/* A run of a process's calls, with their ops, and the ranges and other ops of that time. */
struct frs_process_slice {
    struct frs_bounds call_ids, ns;
};

/* As frs_trace_open_processes(), with only a slice of each. `slices` are by number, and borrowed.
 */
int frs_trace_open_slices(struct frs_trace *whole, const uint32_t *numbers, size_t count,
                          const struct frs_process_slice *slices, struct frs_trace **out);
bool frs_trace_is_sliced(const struct frs_trace *trace);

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

/* Of a column of a chunked table, without reading its rows. Other processes' may widen them. */
struct frs_bounds frs_column_bounds(const struct frs_trace *trace, enum frs_table table,
                                    int column);
bool frs_column_has_nulls(const struct frs_trace *trace, enum frs_table table, int column);
