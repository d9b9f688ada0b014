#include "schedule/graph/what_if.h"

#include <inttypes.h>
#include <math.h>

#include "common/glob.h"
#include "schedule/graph/build.h"
#include "schedule/graph/ranges.h"
#include "schema/names.h"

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

static int scale_ops(struct frs_schedule *schedule, const struct frs_scale *scale, bool *is_scaled,
                     struct frs_what_if_effect *effect)
{
    struct frs_schedule_store *store = schedule->store;
    bool has_matched = false;
    for (size_t i = 0; i < store->op_shapes.count; i++) {
        struct frs_op_shape *shape = &store->op_shapes.items[i];
        const char *name = frs_trace_text(schedule->trace, shape->row->name);
        if (scale->process_id &&
            frs_process_of_device(schedule, shape->device) != scale->process_id)
            continue;
        if (frs_glob_matches(scale->glob, ""))
            shape->unseen_factor *= scale->factor;
        bool is_chosen;
        int err = frs_glob_chooses_op(scale->glob, name, shape->row->kind, &is_chosen);
        if (err)
            return err;
        if (is_chosen) {
            shape->factor *= scale->factor;
            has_matched = is_scaled[i] = true;
        }
    }
    note_unmatched(effect, scale->glob, has_matched);
    return check_factor(scale->factor);
}

static int check_lengths(const struct frs_schedule *schedule)
{
    const struct frs_schedule_store *store = schedule->store;
    double total_ns = 0;
    for (uint32_t i = 0; i < schedule->node_count; i++) {
        enum frs_node_kind kind = frs_nodes_kind(&store->nodes, i);
        uint32_t item = frs_nodes_item(&store->nodes, i);
        double ns = (double)frs_length_unpack(&store->lengths, store->nodes.items[i].cost) + 1;
        if (kind == FRS_NODE_CALL)
            ns += (double)frs_length_unpack(&store->lengths, store->calls[item].gap);
        total_ns +=
            ns * (kind == FRS_NODE_OP ? frs_op_shape(store, item)->factor : store->host_factor);
    }
    frs_map_each(gap, &store->op_gaps)
        total_ns += (double)gap->value * frs_op_shape(store, gap->key)->unseen_factor;
    return total_ns < (double)FRS_MAX_TIME_NS
               ? 0
               : frs_fail(-ERANGE, "with these factors the schedule would last for decades");
}

static int scale_times(struct frs_schedule *schedule, const struct frs_what_if *what_if,
                       struct frs_what_if_effect *effect)
{
    struct frs_schedule_store *store = schedule->store;
    frs_vec_each(shape, &store->op_shapes)
        shape->factor = shape->unseen_factor = 1;
    store->host_factor = what_if->scales_host ? what_if->host_factor : 1;
    if (!what_if->scales_host && !what_if->scale_count)
        return 0;
    bool *is_scaled = calloc(store->op_shapes.count + 1, sizeof *is_scaled);
    int err = is_scaled ? check_factor(store->host_factor) : frs_fail_memory();
    for (size_t i = 0; !err && i < what_if->scale_count; i++)
        err = scale_ops(schedule, &what_if->scales[i], is_scaled, effect);
    for (uint32_t op = 0; !err && op < schedule->op_count; op++)
        effect->scaled_ops += is_scaled[store->ops[op].shape];
    free(is_scaled);
    return err ? err : check_lengths(schedule);
}

static int remove_named_syncs(struct frs_schedule *schedule, const char *glob,
                              struct frs_what_if_effect *effect)
{
    struct frs_schedule_store *store = schedule->store;
    struct frs_range_filter filter;
    int err = frs_range_filter_init(&filter, schedule->trace, glob);
    bool has_matched = false;
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        const struct frs_call_shape *shape = frs_call_shape(store, i);
        if (frs_holds_host(store, i) &&
            (frs_glob_matches(glob, frs_trace_text(schedule->trace, shape->row->api)) ||
             frs_glob_matches(glob, frs_word(&frs_actions, shape->row->action)) ||
             frs_range_filter_holds(&filter, frs_origin_of(schedule, i))))
            has_matched = store->calls[i].is_removed = true;
    }
    note_unmatched(effect, glob, has_matched);
    free(filter.matches);
    return err;
}

static int change_calls(struct frs_schedule *schedule, const struct frs_what_if *what_if,
                        struct frs_what_if_effect *effect)
{
    struct frs_schedule_store *store = schedule->store;
    for (uint32_t i = 0; i < schedule->call_count; i++)
        store->calls[i].is_removed = store->calls[i].is_freed = false;
    for (size_t i = 0; i < what_if->sync_calls.count; i++) {
        uint32_t call = frs_schedule_find_call(schedule, what_if->sync_calls.ids[i]);
        if (call != FRS_NONE)
            store->calls[call].is_removed = frs_holds_host(store, call);
    }
    for (size_t i = 0; i < what_if->freed_calls.count; i++) {
        uint32_t call = frs_schedule_find_call(schedule, what_if->freed_calls.ids[i]);
        if (call != FRS_NONE)
            store->calls[call].is_freed = true;
    }
    int err = 0;
    for (size_t i = 0; !err && i < what_if->sync_glob_count; i++)
        err = remove_named_syncs(schedule, what_if->sync_globs[i], effect);
    for (uint32_t i = 0; i < schedule->call_count; i++)
        effect->removed_syncs += store->calls[i].is_removed;
    return err;
}

static struct frs_stream_row *changed_stream(struct frs_schedule *schedule, int64_t id)
{
    uint32_t stream = frs_schedule_find_stream(schedule, id);
    if (stream != FRS_NONE)
        return &schedule->store->changed_streams[stream];
    frs_error_set("the trace has no stream %" PRId64, id);
    return NULL;
}

static int move_to_one_stream(struct frs_schedule *schedule)
{
    struct frs_schedule_store *store = schedule->store;
    uint32_t *targets = frs_nones(schedule->device_count + 1);
    if (!targets)
        return -ENOMEM;
    for (uint32_t op = schedule->op_count; op-- > 0;) {
        uint32_t stream = frs_stream_of_op(schedule, op);
        if (stream != FRS_NONE)
            targets[frs_device_slot(schedule, store->stream_devices[stream])] = stream;
    }
    for (uint32_t i = 0; i < schedule->stream_count; i++) {
        uint32_t target = targets[frs_device_slot(schedule, store->stream_devices[i])];
        store->stream_moves[i] = target == FRS_NONE ? i : target;
    }
    free(targets);
    return 0;
}

static int change_streams(struct frs_schedule *schedule, const struct frs_what_if *what_if)
{
    struct frs_schedule_store *store = schedule->store;
    for (uint32_t i = 0; i < schedule->stream_count; i++) {
        store->changed_streams[i] = store->streams.items[i];
        store->stream_moves[i] = i;
    }
    for (size_t i = 0; i < what_if->priority_count; i++) {
        struct frs_stream_row *stream = changed_stream(schedule, what_if->priorities[i].stream_id);
        if (!stream)
            return -EINVAL;
        stream->priority = what_if->priorities[i].priority;
    }
    for (size_t i = 0; i < what_if->freed_streams.count; i++) {
        struct frs_stream_row *stream = changed_stream(schedule, what_if->freed_streams.ids[i]);
        if (!stream)
            return -EINVAL;
        stream->kind = FRS_STREAM_KIND_NONBLOCKING;
    }
    store->is_one_stream = what_if->one_stream;
    return what_if->one_stream ? move_to_one_stream(schedule) : 0;
}

int frs_schedule_change(struct frs_schedule *schedule, const struct frs_what_if *what_if,
                        struct frs_what_if_effect *effect)
{
    static const struct frs_what_if nothing;
    struct frs_what_if_effect unwanted;
    what_if = what_if ? what_if : &nothing;
    effect = effect ? effect : &unwanted;
    *effect = (struct frs_what_if_effect){0};
    schedule->has_launch_queue = what_if->launch_queue || frs_trace_is_own(schedule->trace);
    int err = scale_times(schedule, what_if, effect);
    err = err ? err : change_calls(schedule, what_if, effect);
    err = err ? err : change_streams(schedule, what_if);
    return err ? err : frs_schedule_connect(schedule);
}
