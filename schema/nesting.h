/*
 * How ranges nest on each thread, worked out from their times. Only annotations and operators nest.
 * A range that was never closed lasts to the end of the trace.
 *
 * Two kinds of range cover every thread of their process: NVTX's start/end intervals, which may end
 * on another thread than they began on, and pytest's tests.
 */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "common/vec.h"
#include "schema/trace.h"

struct frs_nested_range {
    int64_t id;
    int64_t thread_id;
    int64_t start_ns;
    int64_t end_ns; /* FRS_MAX_TIME_NS if it was never closed */
    int32_t name;   /* for frs_trace_text(); -1 if it has none */
    int32_t parent; /* an index into `ranges`; -1 at the top */
    int32_t inputs; /* an index into `inputs`; -1 if they are not known */
    uint16_t depth; /* 0 at the top */
    enum frs_range_kind kind : 8;
};

/* Of an operator, as in its row. */
struct frs_range_inputs {
    int64_t shapes, types;
};

struct frs_process_range {
    int64_t process_id;
    const struct frs_nested_range *range;
    const struct frs_process_range *outlasting; /* the nearest before it that ends later, or NULL */
};

struct frs_nesting {
    /* Those that nest, by thread, then by start, a parent before its children. Then intervals. */
    struct frs_nested_range *ranges;
    size_t count, nested_count;
    int most_depth;
    FRS_VEC(uint32_t) annotations; /* the indices of all that are no operators */
    struct frs_range_inputs *inputs;
    struct frs_process_range *process_wide; /* by process, then by start */
    size_t process_wide_count;
    /* Where the last search ended, for each of a few classes of thread. Any thread may search. */
    atomic_size_t *hints;
};

static inline bool frs_has_operators(const struct frs_nesting *nesting)
{
    return nesting->annotations.count < nesting->count;
}

/* A pytest node id. */
static inline bool frs_names_a_test(const char *name)
{
    return name && strstr(name, ".py::");
}

/* PyTorch's profiler marks steps so. */
static inline bool frs_names_profiler_step(const char *name)
{
    return name && strncmp(name, "ProfilerStep#", strlen("ProfilerStep#")) == 0;
}

/* Built on first use, and owned by the trace. */
int frs_trace_nesting(struct frs_trace *trace, const struct frs_nesting **out);

/*
 * The innermost range of a thread around an interval, such as a call's; NULL if there is none. With
 * end_ns FRS_NULL, the one around start_ns.
 */
const struct frs_nested_range *frs_nesting_around(const struct frs_nesting *nesting,
                                                  int64_t thread_id, int64_t start_ns,
                                                  int64_t end_ns);

/* The innermost range from at_ns on, or NULL. Lowers *until_ns to when that next may change. */
const struct frs_nested_range *frs_nesting_at(const struct frs_nesting *nesting, int64_t thread_id,
                                              int64_t at_ns, int64_t *until_ns);

/* NULL at the top. */
static inline const struct frs_nested_range *
frs_nesting_parent(const struct frs_nesting *nesting, const struct frs_nested_range *range)
{
    return range->parent < 0 ? NULL : &nesting->ranges[range->parent];
}

/* The entry for a row of ranges; NULL if that does not nest. */
const struct frs_nested_range *frs_nesting_find(const struct frs_nesting *nesting,
                                                const struct frs_range_row *row);
