/*
 * What of a trace the views add up and explain: all of it, its steady steps, or a part that the
 * user chose. The graph stays whole, so a cause that lies outside the focus is still found.
 */
#pragma once

#include "analysis/context/time_set.h"
#include "schedule/graph/measures.h"
#include "schedule/load/load.h"

struct frs_analysis;

struct frs_focus {
    /* The time in which each device, by frs_device_slot(), counts as busy or idle. */
    struct frs_time_set *by_device;
    struct frs_time_set all;
    /* Both are empty until it is narrowed: see frs_focus_ops() and frs_focus_has_call(). */
    struct frs_op_list ops;
    uint64_t *calls;
    bool is_steady; /* it has only steady steps */
    bool is_in_range;
    int64_t process_id; /* 0 for all */
};

/* Each device from its first op to its last, which is the focus of an analysis as it is opened. */
int frs_focus_on_all(struct frs_analysis *analysis);

/*
 * Narrows it to a part, whose rank has been resolved. With `wants_steady`, only to the steady steps
 * in that, unless the part is a time window or has no such steps. Devices then share one span.
 */
int frs_focus_on(struct frs_analysis *analysis, const struct frs_part *part, bool wants_steady);
void frs_focus_clear(struct frs_analysis *analysis);

bool frs_focus_has_op(const struct frs_analysis *analysis, uint32_t op);
