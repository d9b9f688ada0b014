#include "schedule/graph/measures.h"

#include "common/sort.h"
#include "schedule/graph/deps.h"
#include "schema/windows.h"

struct meter {
    const struct frs_schedule *schedule;
    const struct frs_times *times;
};

static int compare_starts(const void *left, const void *right, void *context)
{
    const struct meter *meter = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return FRS_COMPARE(frs_times_of_op(meter->schedule, meter->times, a).start_ns,
                       frs_times_of_op(meter->schedule, meter->times, b).start_ns);
}

int frs_ops_by_start(const struct frs_schedule *schedule, const struct frs_times *times,
                     struct frs_op_list *out)
{
    struct meter meter = {schedule, times};
    if (frs_vec_reserve(out, schedule->op_count))
        return -ENOMEM;
    for (uint32_t op = 0; op < schedule->op_count; op++)
        if (frs_times_of_op(schedule, times, op).end_ns != FRS_NULL &&
            !frs_schedule_op(schedule, op).is_outside)
            out->items[out->count++] = op;
    return frs_sort(out->items, out->count, sizeof *out->items, compare_starts, &meter);
}

int frs_find_process_starts(const struct frs_schedule *schedule, struct frs_map *out)
{
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        int64_t process_id = frs_schedule_call(schedule, i).shape->process_id;
        if (!frs_map_find(out, process_id))
            err = frs_map_put(out, process_id,
                              frs_times_of_call(schedule, schedule->recorded, i).start_ns);
    }
    return err;
}

int64_t frs_seen_gap(const struct frs_schedule *schedule, const struct frs_map *starts,
                     uint32_t call)
{
    struct frs_scheduled_call facts = frs_schedule_call(schedule, call);
    return FRS_MIN(facts.gap_ns, frs_times_of_call(schedule, schedule->recorded, call).start_ns -
                                     frs_map_get(starts, facts.shape->process_id, 0));
}

uint32_t frs_window_of_call(const struct frs_schedule *schedule, uint32_t call)
{
    return frs_window_at(
        schedule->trace, schedule->threads[frs_schedule_call(schedule, call).thread].process_id,
        frs_times_of_call(schedule, frs_schedule_recorded(schedule), call).start_ns);
}

/* The host runs ahead, so an op may run long after the window that it was launched in. */
static size_t window_of_op(const struct frs_schedule *original, uint32_t op)
{
    struct frs_scheduled_op facts = frs_schedule_op(original, op);
    if (facts.call != FRS_NONE)
        return frs_window_of_call(original, facts.call);
    return frs_window_at(original->trace, frs_process_of_device(original, facts.device),
                         frs_times_of_op(original, original->recorded, op).start_ns);
}

bool frs_begins_window(const struct frs_schedule *schedule, uint32_t op, size_t *latest_window)
{
    if (!frs_trace_count(schedule->trace, FRS_TABLE_WINDOWS))
        return false;
    op = frs_schedule_find_op(schedule->original, frs_schedule_op(schedule, op).id);
    size_t window = op == FRS_NONE ? 0 : window_of_op(schedule->original, op);
    bool is_later = window > *latest_window;
    *latest_window = FRS_MAX(*latest_window, window);
    return is_later;
}

/* How far ops that have started reach: on the stream that reaches furthest, and on any other. */
struct reach {
    uint32_t stream;
    int64_t any_ns; /* migrations too, which are on no stream */
    int64_t first_ns, second_ns;
    size_t window;
};

static void extend(struct reach *reach, struct frs_interval time, uint32_t stream,
                   bool begins_window, struct frs_activity *out)
{
    if (out->timed_ops++ == 0) {
        *reach = (struct reach){stream, time.start_ns, time.start_ns, time.start_ns, reach->window};
        out->first_ns = time.start_ns;
    }
    if (begins_window)
        reach->any_ns = FRS_MAX(reach->any_ns, time.start_ns);
    out->span_ns += FRS_MAX(time.end_ns - reach->any_ns, 0);
    out->busy_ns = frs_add_capped(out->busy_ns, time.end_ns - time.start_ns);
    out->idle_ns += FRS_MAX(time.start_ns - reach->any_ns, 0);
    reach->any_ns = FRS_MAX(reach->any_ns, time.end_ns);
    if (stream == FRS_NONE)
        return;
    if (stream != reach->stream) {
        int64_t shared_ns = FRS_MIN(time.end_ns, reach->first_ns);
        out->overlap_ns += FRS_MAX(shared_ns - FRS_MAX(time.start_ns, reach->second_ns), 0);
        reach->second_ns = FRS_MAX(reach->second_ns, shared_ns);
    }
    if (time.end_ns > reach->first_ns) {
        reach->first_ns = time.end_ns;
        reach->stream = stream;
    }
}

int frs_measure_devices(const struct frs_schedule *schedule, const struct frs_times *times,
                        const struct frs_op_list *by_start, struct frs_activity *by_slot)
{
    struct reach *reaches = calloc(schedule->device_count + 1, sizeof *reaches);
    if (!reaches)
        return frs_fail_memory();
    memset(by_slot, 0, (schedule->device_count + 1) * sizeof *by_slot);
    frs_vec_each(op, by_start) {
        const struct frs_op_shape *shape =
            frs_op_shape(&schedule->list, &schedule->list.ops.items[*op]);
        uint32_t slot = frs_device_slot(schedule, shape->device);
        extend(&reaches[slot], frs_times_of_op(schedule, times, *op), shape->stream,
               frs_begins_window(schedule, *op, &reaches[slot].window), &by_slot[slot]);
    }
    free(reaches);
    return 0;
}

static void add_device(struct frs_activity *sum, const struct frs_activity *device)
{
    sum->busy_ns = frs_add_capped(sum->busy_ns, device->busy_ns);
    sum->idle_ns = frs_add_capped(sum->idle_ns, device->idle_ns);
    sum->overlap_ns = frs_add_capped(sum->overlap_ns, device->overlap_ns);
}

int frs_measure_activity(const struct frs_schedule *schedule, const struct frs_times *times,
                         struct frs_activity *out)
{
    struct frs_op_list ops = {0};
    struct frs_activity *devices = calloc(schedule->device_count + 1, sizeof *devices);
    int err = devices ? frs_ops_by_start(schedule, times, &ops) : frs_fail_memory();
    err = err ? err : frs_measure_devices(schedule, times, &ops, devices);
    *out = (struct frs_activity){0};
    struct reach reach = {0};
    for (size_t i = 0; !err && i < ops.count; i++)
        extend(&reach, frs_times_of_op(schedule, times, ops.items[i]), FRS_NONE,
               frs_begins_window(schedule, ops.items[i], &reach.window), out);
    /* Only the span is that of all devices together. */
    out->busy_ns = out->idle_ns = 0;
    for (uint32_t slot = 0; !err && slot <= schedule->device_count; slot++)
        add_device(out, &devices[slot]);
    frs_vec_free(&ops);
    free(devices);
    return err;
}

struct judge {
    const struct frs_schedule *schedule;
    const struct frs_times *times;
    int64_t slack_ns;
    struct frs_breaks *out;
};

static int judge_dep(const struct frs_dep *dep, void *context)
{
    struct judge *judge = context;
    struct frs_interval from = frs_times_of_op(judge->schedule, judge->times, dep->from_op);
    struct frs_interval to = frs_times_of_op(judge->schedule, judge->times, dep->to_op);
    if (from.end_ns == FRS_NULL || to.end_ns == FRS_NULL)
        return 0;
    int64_t early_ns = (dep->may_overlap ? from.start_ns : from.end_ns) - to.start_ns;
    struct frs_breaks *out = judge->out;
    out->checked++;
    if (early_ns > judge->slack_ns && out->broken++ == 0)
        *out = (struct frs_breaks){out->checked, 1,           dep->from_op, dep->to_op,
                                   dep->call,    dep->reason, early_ns};
    return 0;
}

int frs_count_breaks(const struct frs_schedule *schedule, const struct frs_times *times,
                     int64_t slack_ns, struct frs_breaks *out)
{
    struct judge judge = {schedule, times, slack_ns, out};
    *out = (struct frs_breaks){.from_op = FRS_NONE, .to_op = FRS_NONE, .call = FRS_NONE};
    return frs_schedule_latest_deps(schedule, FRS_EDGES_REPLAYED, times, judge_dep, &judge);
}
