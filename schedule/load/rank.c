/* Finds the process that a user chose, by its id or by its rank. */
#include <inttypes.h>

#include "schedule/load/load.h"

/* A rank's data loaders inherit its number, but have no stream. */
static int find_rank(const struct frs_trace *trace, int64_t rank, int64_t *process_id)
{
    const struct frs_stream_row *streams = frs_trace_rows(trace, FRS_TABLE_STREAMS);
    int64_t found = 0;
    for (size_t i = 0; i < frs_trace_count(trace, FRS_TABLE_STREAMS); i++) {
        const struct frs_process_row *process =
            frs_trace_row(trace, FRS_TABLE_PROCESSES, streams[i].process_id);
        if (!process || process->rank != rank || (*process_id && *process_id != process->id))
            continue;
        if (found && found != process->id)
            return frs_fail(-EINVAL,
                            "processes %" PRId64 " and %" PRId64 " of %s both have rank %" PRId64
                            "; choose one with --process",
                            found, process->id, frs_trace_name(trace), rank);
        found = process->id;
    }
    if (!found)
        return frs_fail(-ENOENT,
                        "%s has no rank %" PRId64 "%s; the table processes lists its ranks",
                        frs_trace_name(trace), rank, *process_id ? " in that process" : "");
    *process_id = found;
    return 0;
}

int frs_part_resolve(const struct frs_trace *trace, struct frs_part *part)
{
    if (part->process_id && !frs_trace_row(trace, FRS_TABLE_PROCESSES, part->process_id))
        return frs_fail(-ENOENT, "%s has no process with the id %" PRId64, frs_trace_name(trace),
                        part->process_id);
    int err = part->has_rank ? find_rank(trace, part->rank, &part->process_id) : 0;
    part->has_rank = false;
    return err;
}
