/* Chooses the times that a view shows: all, or of a large trace a typical and the slowest step. */
#include <inttypes.h>

#include "analysis/view/view.h"
#include "common/duration.h"

/* How finely a stretch that is too large can be cut. */
enum {
    BINS = 4096
};

struct histogram {
    struct frs_interval time;
    int64_t events[BINS];
    int64_t total;
};

static void count_event(struct histogram *histogram, int64_t ns)
{
    struct frs_interval time = histogram->time;
    if (ns < time.start_ns || ns >= time.end_ns)
        return;
    histogram->events[(__int128)(ns - time.start_ns) * BINS / (time.end_ns - time.start_ns)]++;
    histogram->total++;
}

/* Returns how many events start in `time`, and ends it where there have been `most`. */
static int64_t cut_to_fit(const struct frs_analysis *analysis, struct frs_interval *time,
                          int64_t most)
{
    struct histogram histogram = {.time = *time};
    const struct frs_schedule *schedule = analysis->schedule;
    for (uint32_t call = 0; call < schedule->call_count; call++)
        count_event(&histogram, frs_call_times(analysis, call).start_ns);
    frs_vec_each(op, &analysis->by_start)
        count_event(&histogram, frs_op_times(analysis, *op).start_ns);
    for (size_t i = 0; i < analysis->nesting->count; i++) {
        const struct frs_nested_range *range = &analysis->nesting->ranges[i];
        const struct frs_thread_row *thread =
            frs_trace_row(analysis->trace, FRS_TABLE_THREADS, range->thread_id);
        if (!analysis->part->process_id ||
            (thread && thread->process_id == analysis->part->process_id))
            count_event(&histogram, range->start_ns);
    }
    int bins = 1;
    for (int64_t kept = histogram.events[0]; bins < BINS && kept + histogram.events[bins] <= most;)
        kept += histogram.events[bins++];
    __int128 length_ns = time->end_ns - time->start_ns;
    time->end_ns = time->start_ns + (int64_t)((length_ns * bins + BINS - 1) / BINS);
    return histogram.total;
}

/* The host may have begun the step long before the device did. */
static struct frs_interval time_of_step(const struct frs_analysis *analysis, uint32_t step)
{
    struct frs_interval time = analysis->step_times[step];
    int64_t call_ns =
        frs_call_times(analysis, analysis->steps->steps.items[step].first_call).start_ns;
    time.start_ns = call_ns == FRS_NULL ? time.start_ns : FRS_MIN(time.start_ns, call_ns);
    return time;
}

static int show_two_steps(struct frs_view *view, int64_t events, int64_t most)
{
    const uint32_t steps[] = {view->main.typical, view->main.slowest};
    int count = steps[0] == steps[1] ? 1 : 2, err = 0;
    bool is_cut = false;
    for (int i = 0; !err && i < count; i++) {
        struct frs_interval time = time_of_step(view->analysis, steps[i]);
        is_cut |= cut_to_fit(view->analysis, &time, most / count) > most / count;
        view->opening = i ? view->opening : time;
        err = frs_time_set_add(&view->shown, time);
    }
    snprintf(view->left_out, sizeof view->left_out,
             "%" PRId64
             " events are too many for the viewer, so it shows %sa typical step (%u) and "
             "the slowest (%u)",
             events, is_cut ? "the start of " : "", steps[0] - view->main.loop->first_step + 1,
             steps[1] - view->main.loop->first_step + 1);
    return err;
}

static int show_start(struct frs_view *view, struct frs_interval time, int64_t events, int64_t most)
{
    if (view->analysis->focus.all.count) {
        struct frs_interval work = frs_time_set_hull(&view->analysis->focus.all);
        if (work.start_ns < time.end_ns && time.start_ns < work.end_ns)
            time = (struct frs_interval){time.start_ns == -FRS_MAX_TIME_NS ? work.start_ns
                                                                           : time.start_ns,
                                         FRS_MIN(time.end_ns, work.end_ns)};
    }
    cut_to_fit(view->analysis, &time, most);
    view->opening = time;
    snprintf(view->left_out, sizeof view->left_out,
             "%" PRId64 " events are too many for the viewer, so it shows only from %s to %s",
             events, frs_duration(time.start_ns).text, frs_duration(time.end_ns).text);
    return frs_time_set_add(&view->shown, time);
}

int frs_view_choose(struct frs_view *view, const struct frs_part *part, int64_t most_events)
{
    int err = frs_find_main_loop(view->analysis, &view->main);
    if (err)
        return err;
    struct frs_interval wanted = {part->from_ns, part->to_ns}, cut = wanted;
    int64_t events = cut_to_fit(view->analysis, &cut, most_events);
    view->is_whole = !part->has_window && events <= most_events;
    view->opening = (struct frs_interval){FRS_NULL, FRS_NULL};
    if (events <= most_events)
        err = frs_time_set_add(&view->shown, wanted);
    else if (view->main.loop && !part->has_window)
        err = show_two_steps(view, events, most_events);
    else
        err = show_start(view, wanted, events, most_events);
    frs_time_set_settle(&view->shown);
    return err;
}
