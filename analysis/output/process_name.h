/* What to call a process among several. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "schema/trace.h"

struct frs_process_name {
    char text[96];
};

/* "rank 3"; with no rank "node7 pid 4711", "pid 4711" or "process 2". */
static inline struct frs_process_name frs_process_name(const struct frs_trace *trace,
                                                       const struct frs_process_row *process)
{
    struct frs_process_name name;
    const char *host = frs_trace_text(trace, process->host);
    if (process->rank != FRS_NULL)
        snprintf(name.text, sizeof name.text, "rank %" PRId64, process->rank);
    else if (process->pid != FRS_NULL)
        snprintf(name.text, sizeof name.text, "%.64s%spid %" PRId64, host ? host : "",
                 host ? " " : "", process->pid);
    else
        snprintf(name.text, sizeof name.text, "process %" PRId64, process->id);
    return name;
}
