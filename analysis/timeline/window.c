/* Chooses the stretch of time to draw. */
#include "analysis/output/text.h"
#include "analysis/timeline/model.h"
#include "common/glob.h"
#include "schedule/load/load.h"

static int is_wanted(const struct frs_nested_range *range, void *wanted)
{
    return range == wanted;
}

static const struct frs_nested_range *first_match(const struct frs_analysis *analysis,
                                                  const char *glob)
{
    const struct frs_nested_range *first = NULL;
    for (size_t i = 0; i < analysis->nesting->count; i++) {
        const struct frs_nested_range *range = &analysis->nesting->ranges[i];
        const char *name = frs_trace_text(analysis->trace, range->name);
        const struct frs_thread_row *thread =
            frs_trace_row(analysis->trace, FRS_TABLE_THREADS, range->thread_id);
        if (analysis->part && analysis->part->process_id &&
            (!thread || thread->process_id != analysis->part->process_id))
            continue;
        if ((!first || range->start_ns < first->start_ns) && frs_glob_matches(glob, name))
            first = range;
    }
    return first;
}

/* A hung kernel can keep every op's times back. The host's side is still worth seeing. */
static int window_of_calls(const struct frs_analysis *analysis, struct frs_interval *window)
{
    const struct frs_schedule *schedule = analysis->schedule;
    int64_t trace_end_ns = FRS_MIN(frs_trace_meta_int(analysis->trace, "end_ns"), FRS_MAX_TIME_NS);
    *window = (struct frs_interval){FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        struct frs_interval time = frs_call_times(analysis, call);
        if (time.start_ns == FRS_NULL)
            continue;
        if (frs_schedule_call(schedule, call).is_unreturned)
            time.end_ns = trace_end_ns;
        window->start_ns = FRS_MIN(window->start_ns, time.start_ns);
        window->end_ns = FRS_MAX(window->end_ns, FRS_MAX(time.start_ns, time.end_ns));
    }
    if (window->start_ns > window->end_ns)
        return frs_fail(-ENODATA, "%s has no times to draw", frs_trace_name(analysis->trace));
    return 0;
}

/* From the first op's start to the last one's end, or the first range that matches and its ops. */
static int find_window(const struct frs_analysis *analysis, const char *range_glob,
                       struct frs_interval *window)
{
    const char *name = frs_trace_name(analysis->trace);
    if (!analysis->schedule->op_count)
        return frs_fail(-ENODATA, "%s has no ops to draw", name);
    const struct frs_nested_range *range = range_glob ? first_match(analysis, range_glob) : NULL;
    if (range_glob && !range)
        return frs_fail(-ENOENT, "%s has no range that matches '%s'", name, range_glob);
    if (!range && !analysis->by_start.count)
        return window_of_calls(analysis, window);

    window->start_ns =
        range ? range->start_ns : frs_op_times(analysis, analysis->by_start.items[0]).start_ns;
    window->end_ns = range && range->end_ns != FRS_MAX_TIME_NS ? range->end_ns : window->start_ns;
    frs_vec_each(timed, &analysis->by_start) {
        struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, *timed);
        if (!range || frs_walk_ranges_of_call(analysis, op.call, is_wanted, (void *)range))
            window->end_ns =
                FRS_MAX(window->end_ns, frs_times_get(analysis->times, op.node).end_ns);
    }
    return 0;
}

int frs_timelines_make(const struct frs_analysis *analyses, size_t count,
                       const struct frs_part *part, struct frs_viewport view,
                       struct frs_timeline *timelines)
{
    struct frs_interval windows[FRS_MAX_TIMELINES] = {0};
    int64_t length_ns = 1;
    for (size_t i = 0; i < count; i++) {
        int err = find_window(&analyses[i], part->range, &windows[i]);
        if (err)
            return err;
        length_ns = FRS_MAX(length_ns, windows[i].end_ns - windows[i].start_ns);
    }
    struct frs_interval all = {windows[0].start_ns, windows[0].start_ns + length_ns};
    int64_t from_ns = part->from_ns > -FRS_MAX_TIME_NS ? part->from_ns : all.start_ns;
    int64_t to_ns = part->to_ns < FRS_MAX_TIME_NS ? part->to_ns : all.end_ns;
    if (to_ns <= from_ns)
        return frs_fail(-EINVAL, "that leaves no time to draw: the work runs from %s to %s",
                        frs_duration(all.start_ns).text, frs_duration(all.end_ns).text);
    if (part->range && (to_ns <= all.start_ns || from_ns >= all.end_ns))
        return frs_fail(-EINVAL, "that time lies outside the range '%s', which runs from %s to %s",
                        part->range, frs_duration(all.start_ns).text,
                        frs_duration(all.end_ns).text);
    view.length_ns = to_ns - from_ns;
    int err = 0;
    for (size_t i = 0; !err && i < count; i++) {
        view.start_ns = windows[i].start_ns + (from_ns - all.start_ns);
        err = frs_timeline_make(&analyses[i], view, &timelines[i]);
    }
    return err;
}
