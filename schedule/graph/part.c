/* Chooses a part of a trace: by range, by time or by process. */
#include "schedule/graph/build.h"
#include "schedule/graph/ranges.h"

static bool is_inside(const struct frs_part *part, int64_t process_id, int64_t start_ns)
{
    return (!part->process_id || part->process_id == process_id) &&
           (!part->has_window || (start_ns >= part->from_ns && start_ns < part->to_ns));
}

/* Fills `kept` with each call's new number. */
static void select_calls(const struct frs_schedule *schedule, struct frs_load *load,
                         const struct frs_part *part, const struct frs_range_filter *filter,
                         uint32_t *kept)
{
    const struct frs_schedule_store *store = schedule->store;
    size_t count = 0;
    for (uint32_t i = 0; i < load->calls.count; i++) {
        struct frs_loaded call = load->calls.items[i];
        const struct frs_call_shape *shape = &store->call_shapes.items[call.shape];
        const struct frs_thread_row *thread = &schedule->threads[shape->thread];
        uint32_t parent = frs_turn_giver(store, shape, i);
        struct frs_call_origin origin = {thread->id,
                                         parent == FRS_NONE ? FRS_NULL
                                                            : schedule->threads[parent].id,
                                         thread->process_id,
                                         {call.start_ns, frs_loaded_end(store, &call)}};
        if (is_inside(part, thread->process_id, call.start_ns) &&
            (!part->range || frs_range_filter_holds(filter, origin))) {
            kept[i] = count;
            load->calls.items[count++] = call;
        }
    }
    load->calls.count = count;
}

static uint32_t device_of(const struct frs_schedule *schedule, const struct frs_loaded *op)
{
    return schedule->store->op_shapes.items[op->shape].device;
}

static bool is_op_kept(const struct frs_schedule *schedule, const struct frs_part *part,
                       const uint32_t *kept, const struct frs_loaded *op)
{
    if (op->place % 2)
        return kept[op->place / 2] != FRS_NONE;
    int64_t process_id = frs_process_of_device(schedule, device_of(schedule, op));
    return !part->range && is_inside(part, process_id, op->start_ns);
}

/* Those that are left out, but started on a device between the first and the last that are not. */
static int count_ops_between(const struct frs_schedule *schedule, const struct frs_load *load,
                             const struct frs_part *part, const uint32_t *kept)
{
    struct frs_interval *starts = calloc(schedule->device_count + 1, sizeof *starts);
    if (!starts)
        return frs_fail_memory();
    for (size_t slot = 0; slot <= schedule->device_count; slot++)
        starts[slot] = (struct frs_interval){FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    frs_vec_each(op, &load->ops) {
        if (op->start_ns == FRS_NULL || !is_op_kept(schedule, part, kept, op))
            continue;
        struct frs_interval *known = &starts[frs_device_slot(schedule, device_of(schedule, op))];
        known->start_ns = FRS_MIN(known->start_ns, op->start_ns);
        known->end_ns = FRS_MAX(known->end_ns, op->start_ns);
    }
    frs_vec_each(op, &load->ops) {
        struct frs_interval known = starts[frs_device_slot(schedule, device_of(schedule, op))];
        schedule->store->summary.ops_between += op->start_ns > known.start_ns &&
                                                op->start_ns < known.end_ns &&
                                                !is_op_kept(schedule, part, kept, op);
    }
    free(starts);
    return 0;
}

static void select_ops(const struct frs_schedule *schedule, struct frs_load *load,
                       const struct frs_part *part, const uint32_t *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < load->ops.count; i++) {
        struct frs_loaded op = load->ops.items[i];
        if (!is_op_kept(schedule, part, kept, &op))
            continue;
        if (op.place % 2)
            op.place = 2 * kept[op.place / 2] + 1;
        load->ops.items[count++] = op;
    }
    load->ops.count = count;
}

int frs_schedule_select(struct frs_schedule *schedule, struct frs_load *load,
                        const struct frs_part *part)
{
    struct frs_range_filter filter = {0};
    uint32_t *kept = frs_nones(load->calls.count);
    int err = kept ? 0 : -ENOMEM;
    if (!err && part->range) {
        err = frs_range_filter_init(&filter, schedule->trace, part->range);
        if (!err && !filter.match_count)
            err = frs_fail(-ENOENT, "no range is named %s", part->range);
    }
    if (!err) {
        select_calls(schedule, load, part, &filter, kept);
        err = count_ops_between(schedule, load, part, kept);
    }
    if (!err) {
        select_ops(schedule, load, part, kept);
        err = frs_index_ids(&schedule->store->call_ids, load->calls.items, load->calls.count);
    }
    free(filter.matches);
    free(kept);
    return err;
}
