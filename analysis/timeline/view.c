/* The window, columns and paints that every kind of drawing shares. */
#include <fnmatch.h>

#include "analysis/timeline/picture.h"

/* The colours are Okabe and Ito's, which people with colour blindness can tell apart. */
const struct frs_paint_style frs_paints[FRS_PAINT_COUNT] = {
    [FRS_PAINT_COMPUTE] = {"kernel", "#009e73", 32, "█", "▄"},
    [FRS_PAINT_COPY] = {"copy or memset", "#56b4e9", 36, "▒", "░"},
    [FRS_PAINT_NCCL] = {"NCCL", "#cc79a7", 35, "N", "n"},
    [FRS_PAINT_HOST_FN] = {"host function", "#0072b2", 34, "F", "f"},
    [FRS_PAINT_CALL] = {"CUDA call", "#8a8f98", 39, "|", "'"},
    [FRS_PAINT_BLOCKED] = {"blocked in a call", "#d55e00", 31, "X", "x"},
    [FRS_PAINT_RANGE] = {"range", "#d9dee5", 39, "=", "-"},
    [FRS_PAINT_HOST] = {"host work", "#e69f00", 33, "H", "h"},
    [FRS_PAINT_WAIT] = {"launch or wait", "#f0e442", 39, "~", "."},
};

int64_t frs_column_start_ns(const struct frs_view *view, int column)
{
    return (int64_t)(((__int128)view->length_ns * column + view->columns - 1) / view->columns);
}

double frs_column_cover(const struct frs_picture *picture, const struct frs_picture_lane *lane,
                        int column, enum frs_paint *paint)
{
    const int64_t *ns = lane->columns[column].ns;
    double total = 0;
    *paint = 0;
    for (int i = 0; i < FRS_PAINT_COUNT; i++) {
        total += (double)ns[i];
        *paint = ns[i] > ns[*paint] ? (enum frs_paint)i : *paint;
    }
    return FRS_MIN(total * picture->view.columns / (double)picture->view.length_ns, 1);
}

int64_t frs_tick_ns(const struct frs_view *view, int columns_per_label)
{
    static const int multiples[] = {1, 2, 5};
    double least_ns = (double)view->length_ns / view->columns * columns_per_label;
    for (int64_t power = 1;; power *= 10) {
        for (size_t i = 0; i < FRS_COUNT(multiples); i++) {
            if ((double)(multiples[i] * power) >= least_ns)
                return multiples[i] * power;
        }
    }
}

static int is_wanted(const struct frs_nested_range *range, void *wanted)
{
    return range == wanted;
}

static const struct frs_nested_range *first_match(const struct frs_explainer *explainer,
                                                  const char *glob)
{
    const struct frs_nested_range *first = NULL;
    for (size_t i = 0; i < explainer->nesting->count; i++) {
        const struct frs_nested_range *range = &explainer->nesting->ranges[i];
        const char *name = frs_trace_text(explainer->trace, range->name);
        if ((!first || range->start_ns < first->start_ns) && name && fnmatch(glob, name, 0) == 0)
            first = range;
    }
    return first;
}

/* A hung kernel can keep every op's times back. The host's side is still worth seeing. */
static int window_of_calls(const struct frs_explainer *explainer, struct frs_interval *window)
{
    const struct frs_schedule *schedule = explainer->schedule;
    int64_t trace_end_ns = FRS_MIN(frs_trace_meta_int(explainer->trace, "end_ns"), FRS_MAX_TIME_NS);
    *window = (struct frs_interval){FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        struct frs_interval time = frs_times_of_call(schedule, explainer->times, call);
        if (time.start_ns == FRS_NULL)
            continue;
        if (frs_schedule_call(schedule, call).is_unreturned)
            time.end_ns = trace_end_ns;
        window->start_ns = FRS_MIN(window->start_ns, time.start_ns);
        window->end_ns = FRS_MAX(window->end_ns, FRS_MAX(time.start_ns, time.end_ns));
    }
    if (window->start_ns > window->end_ns)
        return frs_fail(-ENODATA, "%s has no times to draw", frs_trace_name(explainer->trace));
    return 0;
}

int frs_picture_window(const struct frs_explainer *explainer, const char *range_glob,
                       struct frs_interval *window)
{
    const char *name = frs_trace_name(explainer->trace);
    if (!explainer->schedule->op_count)
        return frs_fail(-ENODATA, "%s has no ops to draw", name);
    const struct frs_nested_range *range = range_glob ? first_match(explainer, range_glob) : NULL;
    if (range_glob && !range)
        return frs_fail(-ENOENT, "%s has no range that matches '%s'", name, range_glob);
    if (!range && !explainer->by_start.count)
        return window_of_calls(explainer, window);

    window->start_ns =
        range ? range->start_ns : frs_op_start(explainer, explainer->by_start.items[0]);
    window->end_ns = range && range->end_ns != FRS_MAX_TIME_NS ? range->end_ns : window->start_ns;
    frs_vec_each(timed, &explainer->by_start) {
        struct frs_scheduled_op op = frs_schedule_op(explainer->schedule, *timed);
        if (!range || frs_walk_ranges_of_call(explainer->schedule, explainer->nesting, op.call,
                                              is_wanted, (void *)range))
            window->end_ns =
                FRS_MAX(window->end_ns, frs_times_get(explainer->times, op.node).end_ns);
    }
    return 0;
}
