/* Tests calls for belonging to a range whose name matches a glob. Private to this folder. */
#pragma once

#include "schedule/graph/store.h"
#include "schedule/graph/times.h"

struct frs_range_span {
    int64_t owner; /* a thread's id, or minus a process's */
    int64_t start_ns, end_ns;
};

struct frs_range_filter {
    const struct frs_schedule *schedule;
    FRS_VEC(struct frs_range_span) spans; /* by owner, then by start */
};

/* Free filter->spans whatever this returns. It is empty if no range matches. */
int frs_range_filter_init(struct frs_range_filter *filter, const struct frs_schedule *schedule,
                          const char *glob);
bool frs_range_filter_holds(const struct frs_range_filter *filter, uint32_t call,
                            const struct frs_call_shape *shape, struct frs_interval time);
