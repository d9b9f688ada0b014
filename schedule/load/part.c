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

static bool is_op_kept(const struct frs_part *part, const uint32_t *kept,
                       const struct frs_listed_op *op)
{
    return op->has_call ? kept[op->call] != FRS_NONE
                        : !part->range && is_in_window(part, op->recorded.start_ns);
}

static size_t slot_of(const struct frs_call_list *list, const struct frs_listed_op *op)
{
    return FRS_MIN(frs_op_shape(list, op)->device, list->devices.count);
}

/* Those that are left out, but started on a device between the first and the last that are not. */
static int count_ops_between(const struct frs_call_list *list, const struct frs_part *part,
                             const uint32_t *kept, size_t *count)
{
    struct frs_interval *starts = calloc(list->devices.count + 1, sizeof *starts);
    if (!starts)
        return frs_fail_memory();
    for (size_t slot = 0; slot <= list->devices.count; slot++)
        starts[slot] = (struct frs_interval){FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};
    frs_vec_each(op, &list->ops) {
        if (op->recorded.start_ns == FRS_NULL || !is_op_kept(part, kept, op))
            continue;
        struct frs_interval *known = &starts[slot_of(list, op)];
        known->start_ns = FRS_MIN(known->start_ns, op->recorded.start_ns);
        known->end_ns = FRS_MAX(known->end_ns, op->recorded.start_ns);
    }
    frs_vec_each(op, &list->ops) {
        struct frs_interval known = starts[slot_of(list, op)];
        *count += op->recorded.start_ns > known.start_ns && op->recorded.start_ns < known.end_ns &&
                  !is_op_kept(part, kept, op);
    }
    free(starts);
    return 0;
}

int frs_select_part(struct frs_call_list *list, const struct frs_part *part, size_t *ops_between)
{
    struct frs_range_filter filter = {0};
    uint32_t *kept = frs_index_array(list->calls.count); /* each call's new number */
    int err = !kept         ? -ENOMEM
              : part->range ? frs_range_filter_init(&filter, list->trace, part->range)
                            : 0;
    if (!err && part->range && !filter.match_count)
        err = frs_fail(-ENOENT, "no range is named %s", part->range);
    size_t count = 0;
    for (size_t i = 0; !err && i < list->calls.count; i++) {
        const struct frs_listed_call *call = &list->calls.items[i];
        if (is_in_window(part, call->recorded.start_ns) &&
            (!part->range || is_in_range(list, &filter, call))) {
            kept[i] = count;
            list->calls.items[count++] = *call;
        }
    }
    list->calls.count = count;
    err = err ? err : count_ops_between(list, part, kept, ops_between);
    count = 0;
    frs_vec_each(op, &list->ops) {
        if (err || !is_op_kept(part, kept, op))
            continue;
        op->call = op->has_call ? kept[op->call] : 0;
        list->ops.items[count++] = *op;
    }
    list->ops.count = count;
    free(filter.matches);
    free(kept);
    return err;
}
