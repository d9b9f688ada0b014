/*
 * The entries and returns of a thread's calls pair recorded times with simulated ones. A time
 * between two of them keeps its share of the way, so order, and with it nesting, is kept.
 */
#include "replay/session/move_ranges.h"

#include "common/search.h"

struct knot {
    int64_t recorded_ns, simulated_ns;
};
typedef FRS_VEC(struct knot) knot_list;

struct mover {
    const struct frs_schedule *schedule;
    knot_list *by_thread;
    struct frs_map threads; /* from ids to numbers */
    frs_row_visitor *visit;
    void *context;
};

static int add_knot(knot_list *knots, struct knot knot)
{
    const struct knot *last = knots->count ? &knots->items[knots->count - 1] : NULL;
    bool rises =
        !last || (knot.recorded_ns >= last->recorded_ns && knot.simulated_ns >= last->simulated_ns);
    return knot.recorded_ns != FRS_NULL && knot.simulated_ns != FRS_NULL && rises
               ? frs_vec_push(knots, knot)
               : 0;
}

static int find_knots(struct mover *mover, const struct frs_times *times)
{
    const struct frs_schedule *schedule = mover->schedule, *original = schedule->original;
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->thread_count; i++)
        err = frs_map_put(&mover->threads, schedule->threads[i].id, i);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        if (call.id == FRS_NULL || call.is_removed || schedule->list.calls.items[i].is_outside)
            continue;
        struct frs_interval simulated = frs_times_of_call(schedule, times, i);
        struct frs_interval recorded = frs_times_of_call(original, original->recorded,
                                                         frs_schedule_find_call(original, call.id));
        knot_list *knots = &mover->by_thread[call.thread];
        err = add_knot(knots, (struct knot){recorded.start_ns, simulated.start_ns});
        err = err ? err : add_knot(knots, (struct knot){recorded.end_ns, simulated.end_ns});
    }
    return err;
}

/* Where knots share a recorded time, a start takes the first of them and an end the last. */
static int64_t move_time(const knot_list *knots, int64_t ns, bool is_end)
{
    if (ns == FRS_NULL)
        return FRS_NULL;
    const struct knot *items = knots->items;
    size_t next = FRS_COUNT_LEADING(i, knots->count, items[i].recorded_ns < ns + is_end);
    if (next == 0 || next == knots->count) {
        struct knot nearest = items[next ? next - 1 : 0];
        return nearest.simulated_ns + ns - nearest.recorded_ns;
    }
    struct knot from = items[next - 1], to = items[next];
    return from.simulated_ns +
           (int64_t)((__int128)(ns - from.recorded_ns) * (to.simulated_ns - from.simulated_ns) /
                     (to.recorded_ns - from.recorded_ns));
}

static int move_range(const void *row, void *context)
{
    const struct mover *mover = context;
    struct frs_range_row range = *(const struct frs_range_row *)row;
    int64_t thread = frs_map_get(&mover->threads, range.thread_id, -1);
    const knot_list *knots = thread < 0 ? NULL : &mover->by_thread[thread];
    if (!knots || !knots->count)
        return 0;
    if (mover->schedule->list.is_cut &&
        (range.start_ns > knots->items[knots->count - 1].recorded_ns ||
         (range.end_ns != FRS_NULL && range.end_ns < knots->items->recorded_ns)))
        return 0;
    range.start_ns = move_time(knots, range.start_ns, false);
    range.end_ns = move_time(knots, range.end_ns, true);
    return mover->visit(&range, mover->context);
}

int frs_move_ranges(const struct frs_schedule *schedule, const struct frs_times *times,
                    frs_row_visitor *visit, void *context)
{
    struct mover mover = {schedule, calloc(schedule->thread_count + 1, sizeof *mover.by_thread),
                          .visit = visit, .context = context};
    int err = mover.by_thread ? find_knots(&mover, times) : frs_fail_memory();
    err = err ? err : frs_trace_scan(schedule->trace, FRS_TABLE_RANGES, move_range, &mover);
    for (uint32_t i = 0; mover.by_thread && i < schedule->thread_count; i++)
        frs_vec_free(&mover.by_thread[i]);
    free(mover.by_thread);
    frs_map_free(&mover.threads);
    return err;
}
