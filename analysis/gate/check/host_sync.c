/*
 * Blocking calls that starve the GPU. The length of the gap plays no part, as it depends on the
 * machine's load: a call starves the GPU if it waits for the last thing that its thread enqueued,
 * leaves the device with nothing to do, and is followed by more work.
 *
 * Only the recorded times tell whether work that the call does not wait for had ended: a long
 * kernel that covers a loop of syncs has the same structure as a short one that does not. Times
 * from durations alone would spare a loaded host, but clear real programs that do starve.
 */
#include <string.h>

#include "analysis/gate/rules.h"
#include "schedule/graph/order.h"

enum {
    MIN_REPEATS = 3
};

struct starving_call {
    uint32_t call;
    uint64_t location;
};

struct sweep {
    struct frs_analysis *analysis;
    uint32_t *newest_ops;  /* by thread */
    uint32_t *last_ops;    /* by device: its last in the whole trace */
    uint32_t *stream_tips; /* by stream: its newest op while that may be unfinished */
    FRS_VEC(uint32_t) busy_streams;
    FRS_VEC(struct starving_call) starving;
    struct frs_map repeats; /* by location */
};

static bool ended_by(const struct frs_analysis *analysis, uint32_t op, int64_t time_ns)
{
    int64_t end_ns = frs_op_times(analysis, op).end_ns;
    return end_ns != FRS_NULL && time_ns != FRS_NULL && end_ns <= time_ns;
}

static bool is_awaited(struct frs_analysis *analysis, uint32_t op,
                       const struct frs_scheduled_call *call)
{
    return frs_order_precedes(analysis->certain_order, frs_schedule_op(analysis->schedule, op).node,
                              call->last_node);
}

/* Where an imported call does not say what it is for, the recorded times do. */
static bool waits_for_newest(struct sweep *sweep, uint32_t index,
                             const struct frs_scheduled_call *call)
{
    struct frs_analysis *analysis = sweep->analysis;
    uint32_t newest = sweep->newest_ops[call->thread];
    if (call->op_count > 0)
        return true;
    if (frs_call_names_target(call))
        return is_awaited(analysis, newest, call) && frs_call_can_hold_up(analysis, call);
    struct frs_interval times = frs_call_times(analysis, index);
    return ended_by(analysis, newest, times.end_ns) &&
           (call->shape->action == FRS_ACTION_STREAM_SYNC ||
            !ended_by(analysis, newest, times.start_ns));
}

static bool leaves_device_idle(struct sweep *sweep, uint32_t index,
                               const struct frs_scheduled_call *call, uint32_t device)
{
    struct frs_analysis *analysis = sweep->analysis;
    int64_t return_ns = frs_call_times(analysis, index).end_ns;
    for (size_t i = sweep->busy_streams.count; i-- > 0;) {
        uint32_t stream = sweep->busy_streams.items[i];
        uint32_t tip = sweep->stream_tips[stream];
        struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, tip);
        if (op.device != device)
            continue;
        if (op.call != index && !op.is_untimed && !ended_by(analysis, tip, return_ns) &&
            !is_awaited(analysis, tip, call))
            return false;
        sweep->stream_tips[stream] = FRS_NONE;
        sweep->busy_streams.items[i] = sweep->busy_streams.items[--sweep->busy_streams.count];
    }
    return true;
}

static int note_if_starving(struct sweep *sweep, uint32_t index,
                            const struct frs_scheduled_call *call)
{
    struct frs_analysis *analysis = sweep->analysis;
    uint32_t newest = sweep->newest_ops[call->thread];
    if (newest == FRS_NONE || !waits_for_newest(sweep, index, call))
        return 0;
    uint32_t device = frs_schedule_op(analysis->schedule, newest).device;
    if (device == FRS_NONE ||
        frs_schedule_op(analysis->schedule, sweep->last_ops[device]).node < call->last_node ||
        !leaves_device_idle(sweep, index, call, device))
        return 0;
    struct frs_name path = frs_call_path(analysis, index, true);
    uint64_t location =
        frs_hash_mix(frs_hash_bytes(path.text, strlen(path.text)), call->shape->action);
    location = frs_hash_mix(location, (uintptr_t)frs_call_site(analysis, index));
    /* What each rank does once is no habit. */
    location = frs_hash_mix(location, analysis->schedule->threads[call->thread].process_id);
    int err = frs_map_put(&sweep->repeats, location, frs_map_get(&sweep->repeats, location, 0) + 1);
    return err ? err : frs_vec_push(&sweep->starving, (struct starving_call){index, location});
}

static int note_op(struct sweep *sweep, uint32_t index, struct frs_scheduled_op op)
{
    if (op.stream == FRS_NONE)
        return 0;
    if (op.call != FRS_NONE)
        sweep->newest_ops[frs_schedule_call(sweep->analysis->schedule, op.call).thread] = index;
    bool was_idle = sweep->stream_tips[op.stream] == FRS_NONE;
    sweep->stream_tips[op.stream] = index;
    return was_idle ? frs_vec_push(&sweep->busy_streams, op.stream) : 0;
}

static int sweep_calls(struct frs_findings *findings, struct sweep *sweep)
{
    struct frs_analysis *analysis = findings->analysis;
    const struct frs_schedule *schedule = analysis->schedule;
    const struct frs_globs *sync_free = &findings->policy->sync_free_ranges;
    uint32_t next_op = 0;
    int err = 0;
    for (uint32_t index = 0; index < schedule->call_count && !err; index++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, index);
        for (; next_op < schedule->op_count && !err; next_op++) {
            struct frs_scheduled_op op = frs_schedule_op(schedule, next_op);
            if (op.node > call.last_node)
                break;
            err = note_op(sweep, next_op, op);
        }
        bool is_sync = frs_call_is_sync(&call);
        bool blocks = is_sync || (call.shape->blocking == 1 && frs_call_took_effect(&call));
        if (blocks && ((sync_free->list.count > 0 && frs_call_is_in(analysis, index, sync_free)) ||
                       frs_is_marked_no_sync(analysis, index)))
            frs_findings_add(findings, frs_violation(FRS_RULE_HOST_SYNC, index, FRS_NONE),
                             "%s blocks the host in a range that must not block",
                             frs_call_name(analysis, index));
        else if (is_sync && !err)
            err = note_if_starving(sweep, index, &call);
    }
    return err;
}

int frs_check_host_syncs(struct frs_findings *findings)
{
    const struct frs_schedule *schedule = findings->analysis->schedule;
    struct sweep sweep = {
        .analysis = findings->analysis,
        .newest_ops = frs_index_array(schedule->thread_count),
        .last_ops = frs_index_array(schedule->device_count),
        .stream_tips = frs_index_array(schedule->stream_count),
    };
    int err = sweep.newest_ops && sweep.last_ops && sweep.stream_tips ? 0 : frs_fail_memory();
    for (uint32_t op = 0; op < schedule->op_count && !err; op++) {
        uint32_t device = frs_schedule_op(schedule, op).device;
        if (device != FRS_NONE)
            sweep.last_ops[device] = op;
    }
    if (!err)
        err = sweep_calls(findings, &sweep);
    frs_vec_each(sync, &sweep.starving) {
        if (frs_map_get(&sweep.repeats, sync->location, 0) >= MIN_REPEATS)
            frs_findings_add(findings, frs_violation(FRS_RULE_HOST_SYNC, sync->call, FRS_NONE),
                             "%s blocks the host until the GPU has run out of work",
                             frs_call_name(findings->analysis, sync->call));
    }
    free(sweep.newest_ops);
    free(sweep.last_ops);
    free(sweep.stream_tips);
    frs_vec_free(&sweep.busy_streams);
    frs_vec_free(&sweep.starving);
    frs_map_free(&sweep.repeats);
    return err;
}
