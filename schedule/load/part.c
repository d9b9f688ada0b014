#include "schedule/load/part.h"

#include "schedule/graph/ranges.h"

static bool is_in_window(const struct frs_part *part, int64_t ns)
{
    return !part->has_window || (ns >= part->from_ns && ns < part->to_ns);
}

static bool is_in_range(const struct frs_call_list *list, const struct frs_range_filter *filter,
                        const struct frs_listed_call *call)
{
    const struct frs_call_shape *shape = frs_call_shape(list, call);
    const struct frs_thread_row *threads = list->threads.items;
    int64_t parent = shape->parent_thread == FRS_NONE ? FRS_NULL : threads[shape->parent_thread].id;
    return frs_range_filter_holds(
        filter, (struct frs_call_origin){threads[shape->thread].id, parent,
                                         threads[shape->thread].process_id, call->recorded});
}

static bool is_in_process(const struct frs_part *part, int64_t process_id)
{
    return !part->process_id || process_id == part->process_id;
}

static bool holds_op_without_call(const struct frs_call_list *list, const struct frs_part *part,
                                  const struct frs_listed_op *op)
{
    uint32_t device = frs_op_shape(list, op)->device;
    return !part->range && is_in_window(part, op->recorded.start_ns) &&
           is_in_process(part,
                         device == FRS_NONE ? FRS_NULL : list->devices.items[device].process_id);
}

static int mark_outside(struct frs_call_list *list, const struct frs_part *part)
{
    struct frs_range_filter filter = {0};
    int err = part->range ? frs_range_filter_init(&filter, list->trace, part->range) : 0;
    if (!err && part->range && !filter.match_count)
        err = frs_fail(-ENOENT, "no range is named %s", part->range);
    frs_vec_each(call, &list->calls)
        call->is_outside = err || !is_in_window(part, call->recorded.start_ns) ||
                           !is_in_process(part, frs_call_shape(list, call)->row->process_id) ||
                           (part->range && !is_in_range(list, &filter, call));
    frs_vec_each(op, &list->ops)
        op->is_outside = op->has_call ? list->calls.items[op->call].is_outside
                                      : !holds_op_without_call(list, part, op);
    free(filter.matches);
    return err;
}

/* The calls from the launch of the oldest op that was pending when the part began, to its last. */
static struct frs_interval find_surroundings(const struct frs_call_list *list)
{
    struct frs_interval own = {FRS_MAX_TIME_NS, FRS_NULL};
    frs_vec_each(call, &list->calls)
        if (!call->is_outside)
            own = (struct frs_interval){FRS_MIN(own.start_ns, call->recorded.start_ns),
                                        call->recorded.start_ns};
    struct frs_interval around = own;
    frs_vec_each(op, &list->ops)
        if (op->has_call && op->recorded.end_ns > own.start_ns)
            around.start_ns =
                FRS_MIN(around.start_ns, list->calls.items[op->call].recorded.start_ns);
    return around;
}

int frs_select_part(struct frs_call_list *list, const struct frs_part *part)
{
    uint32_t *kept = frs_index_array(list->calls.count); /* each call's new number */
    int err = kept ? mark_outside(list, part) : -ENOMEM;
    if (err || !(part->range || part->has_window)) {
        free(kept);
        return err;
    }
    struct frs_interval around = {FRS_MAX_TIME_NS, FRS_NULL};
    if (part->keeps_surroundings)
        around = find_surroundings(list);
    size_t count = 0;
    for (size_t i = 0; i < list->calls.count; i++) {
        const struct frs_listed_call *call = &list->calls.items[i];
        int64_t ns = call->recorded.start_ns;
        if (!call->is_outside || (ns >= around.start_ns && ns <= around.end_ns)) {
            kept[i] = count;
            list->calls.items[count++] = *call;
        }
    }
    list->calls.count = count;
    count = 0;
    frs_vec_each(op, &list->ops) {
        bool is_around =
            op->recorded.end_ns > around.start_ns && op->recorded.start_ns <= around.end_ns;
        if (op->has_call ? kept[op->call] == FRS_NONE : op->is_outside && !is_around)
            continue;
        op->call = op->has_call ? kept[op->call] : 0;
        list->ops.items[count++] = *op;
    }
    list->ops.count = count;
    list->begins_late = list->is_cut = true;
    list->window = part->has_window ? (struct frs_interval){part->from_ns, part->to_ns}
                                    : (struct frs_interval){-FRS_MAX_TIME_NS, FRS_MAX_TIME_NS};
    free(kept);
    return 0;
}
