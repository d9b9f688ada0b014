#include "analysis/explain/activities.h"

#include <string.h>

/* For each range, out->analysis->activities has twice the index of the range that names it, plus
 * PART. */
enum {
    PART = 1,      /* of a step, rather than around one */
    NOTHING = -2,  /* no range names it */
    BACKWARD = -1, /* an operator of autograd's */
    MARK = -4,     /* a step's own range, until it is passed */
};

static int64_t duration_of(const struct frs_nested_range *range)
{
    return range->end_ns - range->start_ns;
}

/* What a range outside any other is compared with: the main loop's step, or else all the work. */
static int64_t whole_ns(struct frs_derivation *out)
{
    const struct frs_analysis *analysis = out->analysis;
    int64_t ns = 0;
    frs_vec_each(loop, &analysis->steps->loops) {
        struct frs_step_time time = {0};
        if (loop->is_main && !out->err)
            out->err = frs_loop_time(analysis->steps, loop - analysis->steps->loops.items,
                                     analysis->step_times, &time);
        ns = FRS_MAX(ns, time.median_ns);
    }
    return ns ? ns : frs_time_set_length(&analysis->focus.all);
}

static int32_t activity_of_operator(const char *name, int32_t index, int32_t outer)
{
    if (!name || strncmp(name, "aten::", strlen("aten::")) == 0)
        return outer;
    return strstr(name, "autograd::") || strstr(name, "Backward") ? BACKWARD : 2 * index + PART;
}

static int find_activities(struct frs_derivation *out)
{
    struct frs_analysis *analysis = out->analysis;
    const struct frs_nesting *nesting = analysis->nesting;
    int err = frs_analysis_open_steps(analysis);
    if (err)
        return err;
    int32_t *activities = out->analysis->activities =
        calloc(nesting->count + 1, sizeof *activities);
    if (!activities)
        return frs_fail_memory();
    for (size_t i = 0; nesting->count && i < analysis->steps->steps.count; i++)
        if (analysis->steps->steps.items[i].mark)
            activities[analysis->steps->steps.items[i].mark - nesting->ranges] = MARK;
    int64_t step_ns = whole_ns(out);
    for (int32_t i = 0; i < (int32_t)FRS_MIN(nesting->nested_count, INT32_MAX / 2); i++) {
        const struct frs_nested_range *range = &nesting->ranges[i];
        const struct frs_nested_range *parent = frs_nesting_parent(nesting, range);
        int32_t outer = parent ? activities[range->parent] : NOTHING;
        int64_t around_ns = parent ? FRS_MIN(duration_of(parent), step_ns) : step_ns;
        if (activities[i] == MARK)
            activities[i] = NOTHING;
        else if (outer & PART)
            activities[i] = outer;
        else if (range->kind == FRS_RANGE_OPERATOR)
            activities[i] =
                activity_of_operator(frs_trace_text(analysis->trace, range->name), i, outer);
        else
            activities[i] = 2 * i + (duration_of(range) < around_ns / 10 * 9 ? PART : 0);
    }
    return out->err;
}

int64_t frs_name_activity(struct frs_derivation *out, const struct frs_segment *segment)
{
    if (!segment->range && !segment->parent_range)
        return FRS_NULL;
    if (!out->analysis->activities && !out->err)
        out->err = find_activities(out);
    if (out->err)
        return FRS_NULL;
    const struct frs_nested_range *ranges = out->analysis->nesting->ranges;
    int32_t own = segment->range ? out->analysis->activities[segment->range - ranges] : NOTHING;
    int32_t parent =
        segment->parent_range ? out->analysis->activities[segment->parent_range - ranges] : NOTHING;
    int32_t activity = (parent & PART) || own == NOTHING ? parent : own;
    if (activity < 0)
        return activity == BACKWARD ? frs_derived_string(out, "backward") : FRS_NULL;
    return frs_derived_text(out, ranges[activity / 2].name);
}
