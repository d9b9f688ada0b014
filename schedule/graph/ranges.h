/* Which ranges a call is in. Views, rules, what-ifs and --range all ask here. */
#pragma once

#include "schedule/graph/times.h"
#include "schema/nesting.h"

/* Who made a call and when, by row ids, so that it can be asked about before there is a graph. */
struct frs_call_origin {
    int64_t thread_id;
    int64_t parent_thread_id; /* the thread that handed it the work, or FRS_NULL */
    int64_t process_id;
    struct frs_interval time;
};

/* Of a call in a schedule, as recorded. */
static inline struct frs_call_origin frs_origin_of(const struct frs_schedule *schedule,
                                                   uint32_t call)
{
    const struct frs_thread_row *thread =
        &schedule->threads[frs_schedule_call(schedule, call).thread];
    uint32_t parent = frs_schedule_call(schedule, call).parent_thread;
    return (struct frs_call_origin){
        thread->id, parent == FRS_NONE ? FRS_NULL : schedule->threads[parent].id,
        thread->process_id, frs_times_of_call(schedule, frs_schedule_recorded(schedule), call)};
}

/* Anything but 0 ends the walk and is its result. */
typedef int frs_range_visitor(const struct frs_nested_range *range, void *context);

/*
 * Visits the ranges around a call on its own thread, innermost first; then those on its parent
 * thread; then those that cover its whole process.
 */
int frs_walk_ranges(const struct frs_nesting *nesting, struct frs_call_origin call,
                    frs_range_visitor *visit, void *context);
/* Only the last of those, from the latest to start. */
int frs_walk_process_ranges(const struct frs_nesting *nesting, struct frs_call_origin call,
                            frs_range_visitor *visit, void *context);

/* The ranges whose names match a glob. */
struct frs_range_filter {
    const struct frs_nesting *nesting;
    uint64_t *matches; /* a bit for each range */
    size_t match_count;
};

/* Free `matches` whatever this returns. */
int frs_range_filter_init(struct frs_range_filter *filter, struct frs_trace *trace,
                          const char *glob);
bool frs_range_filter_holds(const struct frs_range_filter *filter, struct frs_call_origin call);
