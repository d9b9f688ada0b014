#include "schedule/what_if/what_if.h"

#include <inttypes.h>
#include <math.h>

#include "common/glob.h"
#include "schedule/graph/ranges.h"
#include "schema/names.h"

/* These changes keep every call and op, so the list has the numbers of the original. */
struct change {
    const struct frs_schedule *original;
    const struct frs_what_if *what_if;
    struct frs_call_list list;
    struct frs_what_if_effect effect;
};

static int check_factor(double factor)
{
    return isfinite(factor) && factor >= 0
               ? 0
               : frs_fail(-EINVAL, "a factor must be a number from 0 up, not %g", factor);
}

static void note_unmatched(struct frs_what_if_effect *effect, const char *glob, bool has_matched)
{
    if (!has_matched && !effect->unmatched)
        effect->unmatched = glob;
}

struct factors {
    double op;
    double unseen; /* for the unseen work before it, which has no name */
    bool is_scaled;
};

static int find_factors(struct change *change, const struct frs_scale *scale,
                        struct factors *by_shape)
{
    bool has_matched = false;
    for (size_t i = 0; i < change->list.op_shapes.count; i++) {
        const struct frs_op_shape *shape = &change->list.op_shapes.items[i];
        const char *name = frs_trace_text(change->list.trace, shape->row->name);
        if (scale->process_id &&
            frs_process_of_device(change->original, shape->device) != scale->process_id)
            continue;
        if (frs_glob_matches(scale->glob, ""))
            by_shape[i].unseen *= scale->factor;
        bool is_chosen;
        int err = frs_glob_chooses_op(scale->glob, name, shape->row->kind, &is_chosen);
        if (err)
            return err;
        if (is_chosen) {
            by_shape[i].op *= scale->factor;
            has_matched = by_shape[i].is_scaled = true;
        }
    }
    note_unmatched(&change->effect, scale->glob, has_matched);
    return check_factor(scale->factor);
}

static void scale(int64_t *ns, double factor, double *total_ns)
{
    *total_ns += (double)(*ns + 1) * factor;
    if (factor != 1 && *total_ns < (double)FRS_MAX_TIME_NS)
        *ns = llround((double)*ns * factor);
}

static int scale_times(struct change *change)
{
    const struct frs_what_if *what_if = change->what_if;
    struct frs_call_list *list = &change->list;
    if (!what_if->scales_host && !what_if->scale_count)
        return 0;
    double host_factor = what_if->scales_host ? what_if->host_factor : 1;
    struct factors *by_shape = calloc(list->op_shapes.count + 1, sizeof *by_shape);
    int err = by_shape ? check_factor(host_factor) : frs_fail_memory();
    for (size_t i = 0; !err && i < list->op_shapes.count; i++)
        by_shape[i] = (struct factors){1, 1, false};
    for (size_t i = 0; !err && i < what_if->scale_count; i++)
        err = find_factors(change, &what_if->scales[i], by_shape);
    double total_ns = 0;
    for (uint32_t i = 0; !err && i < list->ops.count; i++) {
        struct frs_listed_op *op = &list->ops.items[i];
        change->effect.scaled_ops += by_shape[op->shape].is_scaled;
        scale(&op->duration_ns, by_shape[op->shape].op, &total_ns);
        /* With no edge into the op, its gap is only its distance from time 0. */
        if (frs_schedule_node(change->original, change->original->op_nodes[i]).edge_count)
            scale(&op->gap_ns, by_shape[op->shape].unseen, &total_ns);
    }
    for (uint32_t i = 0; !err && i < list->calls.count; i++) {
        scale(&list->calls.items[i].gap_ns, host_factor, &total_ns);
        scale(&list->calls.items[i].cost_ns, host_factor, &total_ns);
    }
    free(by_shape);
    return err || total_ns < (double)FRS_MAX_TIME_NS
               ? err
               : frs_fail(-ERANGE, "with these factors the schedule would last for decades");
}

/* A sync goes altogether, and a copy costs what any launch does. */
static void remove_sync(struct change *change, uint32_t index)
{
    struct frs_listed_call *call = &change->list.calls.items[index];
    if (!frs_call_holds_host(&change->list, call))
        return;
    change->effect.removed_syncs++;
    call->waits = false;
    call->is_removed = !call->op_count;
    call->cost_ns = call->op_count ? change->list.typical_launch_ns : 0;
    /* With no launch to go by, a copy keeps the latency that it had. */
    call->has_return = call->op_count && !call->cost_ns;
}

static int remove_named_syncs(struct change *change, const char *glob)
{
    const struct frs_schedule *original = change->original;
    struct frs_range_filter filter;
    int err = frs_range_filter_init(&filter, original->trace, glob);
    bool has_matched = false;
    for (uint32_t i = 0; !err && i < original->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(original, i);
        if (call.blocks &&
            (frs_glob_matches(glob, frs_trace_text(original->trace, call.shape->api)) ||
             frs_glob_matches(glob, frs_word(&frs_actions, call.shape->action)) ||
             frs_range_filter_holds(&filter, frs_origin_of(original, i)))) {
            remove_sync(change, i);
            has_matched = true;
        }
    }
    note_unmatched(&change->effect, glob, has_matched);
    free(filter.matches);
    return err;
}

static int change_calls(struct change *change)
{
    const struct frs_what_if *what_if = change->what_if;
    change->list.has_launch_queue |= what_if->launch_queue;
    frs_vec_each(call, &change->list.calls)
        if (call->met_full_queue && change->list.has_launch_queue)
            call->cost_ns = change->list.typical_launch_ns;
    for (size_t i = 0; i < what_if->sync_calls.count; i++) {
        uint32_t call = frs_schedule_find_call(change->original, what_if->sync_calls.ids[i]);
        if (call != FRS_NONE)
            remove_sync(change, call);
    }
    for (size_t i = 0; i < what_if->freed_calls.count; i++) {
        uint32_t call = frs_schedule_find_call(change->original, what_if->freed_calls.ids[i]);
        if (call != FRS_NONE)
            change->list.calls.items[call].skips_legacy_rule = true;
    }
    int err = 0;
    for (size_t i = 0; !err && i < what_if->sync_glob_count; i++)
        err = remove_named_syncs(change, what_if->sync_globs[i]);
    return err;
}

static int move_to_one_stream(struct frs_call_list *list)
{
    uint32_t *targets = frs_index_array(list->devices.count + 1);
    if (!targets)
        return -ENOMEM;
#define TARGET(stream) targets[FRS_MIN(list->stream_devices.items[stream], list->devices.count)]
    list->graph_edges.count = 0;
    int err = 0;
    for (uint32_t i = 0; !err && i < list->ops.count; i++) {
        struct frs_listed_op *op = &list->ops.items[i];
        if (op->stream != FRS_NONE)
            op->stream = TARGET(op->stream) =
                TARGET(op->stream) == FRS_NONE ? op->stream : TARGET(op->stream);
        if (i && op->has_call && op[-1].has_call && op[-1].call == op->call &&
            list->calls.items[op->call].is_graph)
            err = frs_vec_push(&list->graph_edges, (struct frs_op_edge){.from = i - 1, .to = i});
    }
    frs_vec_each(call, &list->calls)
        if (call->stream != FRS_NONE && TARGET(call->stream) != FRS_NONE)
            call->stream = TARGET(call->stream);
    free(targets);
    return err;
}

static int change_streams(struct change *change)
{
    const struct frs_what_if *what_if = change->what_if;
    for (size_t i = 0; i < what_if->priority_count; i++) {
        int64_t id = what_if->priorities[i].stream_id;
        uint32_t stream = frs_schedule_find_stream(change->original, id);
        if (stream == FRS_NONE)
            return frs_fail(-EINVAL, "the trace has no stream %" PRId64, id);
        change->list.streams.items[stream].priority = what_if->priorities[i].priority;
    }
    return what_if->one_stream ? move_to_one_stream(&change->list) : 0;
}

int frs_what_if_apply(const struct frs_schedule *original, const struct frs_what_if *what_if,
                      struct frs_what_if_effect *effect, struct frs_schedule **out)
{
    struct change change = {.original = original, .what_if = what_if};
    int err = frs_list_copy(&original->list, &change.list);
    err = err ? err : change_calls(&change);
    err = err ? err : scale_times(&change);
    err = err ? err : change_streams(&change);
    err = err ? err : frs_schedule_build(&change.list, original, out);
    frs_list_free(&change.list);
    if (effect)
        *effect = change.effect;
    return err;
}
