#include "analysis/explain/activities.h"

#include <string.h>

#include "common/search.h"

/* An activity is twice the index of the range that names it, plus PART; or one of the others. */
enum {
    PART = 1,      /* of a step, rather than around one */
    NOTHING = -2,  /* no range names it */
    BACKWARD = -1, /* an operator of autograd's */
    MARK = -4,     /* a step's own range, until it is passed */
};

/* What a thread does from then on. */
struct frs_activity_change {
    int64_t thread_id, at_ns;
    int64_t name; /* as a cell */
    int32_t activity;
};

static const struct frs_activity_change no_activity = {.name = FRS_NULL, .activity = NOTHING};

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

static void name_ranges(struct frs_derivation *out, int32_t *activities)
{
    const struct frs_analysis *analysis = out->analysis;
    const struct frs_nesting *nesting = analysis->nesting;
    for (size_t i = 0; nesting->count && i < analysis->steps->steps.count; i++)
        if (analysis->steps->steps.items[i].mark)
            activities[analysis->steps->steps.items[i].mark - nesting->ranges] = MARK;
    int64_t step_ns = whole_ns(out);
    for (int32_t i = 0; i < (int32_t)nesting->nested_count; i++) {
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
}

static inline void add_change(struct frs_derivation *out, int64_t thread_id, int64_t at_ns,
                              int32_t activity)
{
    struct frs_analysis *analysis = out->analysis;
    size_t count = analysis->activities.count;
    if (activity == (count ? analysis->activities.items[count - 1].activity : NOTHING))
        return;
    int64_t name = activity >= 0
                       ? frs_derived_text(out, analysis->nesting->ranges[activity / 2].name)
                   : activity == BACKWARD ? frs_derived_string(out, "backward")
                                          : FRS_NULL;
    if (!out->err)
        out->err = frs_vec_push(&analysis->activities,
                                (struct frs_activity_change){thread_id, at_ns, name, activity});
}

/* Most ranges are operators that change nothing, so the list is far shorter than theirs. */
static void list_changes(struct frs_derivation *out, const int32_t *activities)
{
    const struct frs_nested_range *ranges = out->analysis->nesting->ranges;
    int32_t count = (int32_t)out->analysis->nesting->nested_count;
    for (int32_t i = 0; i < count; i++) {
        int64_t thread_id = ranges[i].thread_id;
        add_change(out, thread_id, ranges[i].start_ns, activities[i]);
        const struct frs_nested_range *next =
            i + 1 < count && ranges[i + 1].thread_id == thread_id ? &ranges[i + 1] : NULL;
        for (int32_t open = i; open != (next ? next->parent : -1); open = ranges[open].parent) {
            int64_t end_ns = FRS_MAX(ranges[open].end_ns, ranges[i].start_ns);
            int32_t outer = ranges[open].parent < 0 ? NOTHING : activities[ranges[open].parent];
            add_change(out, thread_id, next ? FRS_MIN(end_ns, next->start_ns) : end_ns, outer);
        }
    }
}

static void find_activities(struct frs_derivation *out)
{
    struct frs_analysis *analysis = out->analysis;
    int32_t *activities = calloc(analysis->nesting->count + 1, sizeof *activities);
    out->err = activities ? frs_analysis_open_steps(analysis) : frs_fail_memory();
    out->err = out->err ? out->err : frs_vec_reserve(&analysis->activities, 1);
    if (!out->err) {
        name_ranges(out, activities);
        list_changes(out, activities);
    }
    if (out->err)
        frs_vec_free(&analysis->activities);
    free(activities);
}

static bool has_happened(const struct frs_activity_change *change, int64_t thread_id, int64_t ns)
{
    return change->thread_id < thread_id || (change->thread_id == thread_id && change->at_ns <= ns);
}

/* `hint` is where the last search ended, which is mostly right again. */
static inline const struct frs_activity_change *cut_at_change(const struct frs_analysis *analysis,
                                                              size_t *hint, uint32_t thread,
                                                              struct frs_segment *segment)
{
    if (thread == FRS_NONE)
        return &no_activity;
    int64_t id = analysis->schedule->threads[thread].id;
    const struct frs_activity_change *changes = analysis->activities.items;
    size_t count = analysis->activities.count, next = *hint;
    if ((next && !has_happened(&changes[next - 1], id, segment->start_ns)) ||
        (next < count && has_happened(&changes[next], id, segment->start_ns)))
        next = *hint =
            FRS_COUNT_LEADING(i, count, has_happened(&changes[i], id, segment->start_ns));
    if (next < count && changes[next].thread_id == id)
        segment->end_ns = FRS_MIN(segment->end_ns, changes[next].at_ns);
    /* Each thread's last change is to nothing. */
    return next ? &changes[next - 1] : &no_activity;
}

int64_t frs_cut_at_activity(struct frs_derivation *out, struct frs_segment *segment)
{
    const struct frs_analysis *analysis = out->analysis;
    if (segment->call == FRS_NONE || !analysis->nesting->nested_count)
        return FRS_NULL;
    if (!analysis->activities.items && !out->err)
        find_activities(out);
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, segment->call);
    const struct frs_activity_change *parent =
        cut_at_change(analysis, &out->activity_hints[0], call.parent_thread, segment);
    const struct frs_activity_change *own =
        parent->activity & PART
            ? &no_activity
            : cut_at_change(analysis, &out->activity_hints[1], call.thread, segment);
    return own->activity == NOTHING ? parent->name : own->name;
}
