#include "schema/windows.h"

#include "common/search.h"

/* The rows of earlier processes, and those of this one that begin by `ns`. */
static size_t count_before(const struct frs_trace *trace, int64_t process_id, int64_t ns)
{
    const struct frs_window_row *rows = frs_trace_rows(trace, FRS_TABLE_WINDOWS);
    return FRS_COUNT_LEADING(i, frs_trace_count(trace, FRS_TABLE_WINDOWS),
                             rows[i].process_id < process_id ||
                                 (rows[i].process_id == process_id && rows[i].start_ns <= ns));
}

size_t frs_window_at(const struct frs_trace *trace, int64_t process_id, int64_t ns)
{
    size_t first = count_before(trace, process_id, FRS_NULL);
    size_t end = count_before(trace, process_id, ns);
    return end > first ? end - first - 1 : 0;
}

const struct frs_window_row *frs_window(const struct frs_trace *trace, int64_t process_id,
                                        size_t number)
{
    const struct frs_window_row *rows = frs_trace_rows(trace, FRS_TABLE_WINDOWS);
    size_t index = count_before(trace, process_id, FRS_NULL) + number;
    bool exists = index < frs_trace_count(trace, FRS_TABLE_WINDOWS) &&
                  rows[index].process_id == process_id && rows[index].start_ns != FRS_NULL &&
                  rows[index].end_ns >= rows[index].start_ns;
    return exists ? &rows[index] : NULL;
}
