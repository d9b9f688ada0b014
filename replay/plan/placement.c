/* Which device and which stream of the replay each node of the schedule goes to. */
#include <inttypes.h>
#include <stdio.h>

#include "replay/plan/planner.h"

/* Work whose device is unknown goes with the first that is known. */
uint32_t frs_planner_placement(const struct frs_planner *planner, uint32_t device)
{
    return device == FRS_NONE ? planner->first_placement : device;
}

static uint32_t device_of(const struct frs_schedule *schedule, uint32_t stream)
{
    return frs_schedule_find_device(schedule, schedule->streams[stream].device_id);
}

static uint32_t placement_of(const struct frs_planner *planner, uint32_t stream)
{
    return frs_planner_placement(planner, device_of(planner->schedule, stream));
}

static uint32_t add_stream(struct frs_planner *planner, uint32_t placement,
                           struct frs_planned_stream stream)
{
    struct frs_plan *plan = planner->plan;
    if (plan->streams.count == FRS_PLAN_MAX_STREAMS)
        frs_planner_refuse(planner, "streams", FRS_PLAN_MAX_STREAMS);
    stream.device = planner->placements[placement].device;
    stream.thread = FRS_NONE;
    if (planner->err || !frs_planner_ok(planner, frs_vec_push(&plan->streams, stream)))
        return 0;
    planner->stream_placements[plan->streams.count - 1] = placement;
    return plan->streams.count - 1;
}

uint32_t frs_planner_own_stream(struct frs_planner *planner, uint32_t placement, const char *name,
                                uint32_t *plan_stream)
{
    if (*plan_stream == FRS_NONE) {
        struct frs_planned_stream stream = {.kind = FRS_STREAM_KIND_NONBLOCKING};
        snprintf(stream.name, sizeof stream.name, "%s", name);
        *plan_stream = add_stream(planner, placement, stream);
    }
    return *plan_stream;
}

/* Returns how many streams have a node, and marks them with plan stream 0. */
static size_t find_used_streams(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    size_t used = 0;
    planner->first_placement = FRS_NONE;
    for (uint32_t number = 0; number < schedule->node_count; number++) {
        struct frs_node node = frs_schedule_node(schedule, number);
        bool is_on_device = node.kind == FRS_NODE_OP || node.kind == FRS_NODE_MARKER;
        if (node.kind == FRS_NODE_MARKER)
            node.stream = frs_schedule_call(schedule, node.call).stream;
        if (!is_on_device || node.stream == FRS_NONE || planner->plan_stream_of[node.stream] == 0)
            continue;
        used++;
        planner->plan_stream_of[node.stream] = 0;
        uint32_t device = device_of(schedule, node.stream);
        if (device != FRS_NONE)
            planner->placements[device].is_used = true;
        planner->first_placement = FRS_MIN(planner->first_placement, device);
    }
    if (planner->first_placement == FRS_NONE)
        planner->first_placement = 0;
    planner->placements[planner->first_placement].is_used = true;
    return used;
}

/* Of recorded devices that share one, only the first can have its legacy stream. */
static void map_devices(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    const struct frs_target *target = &planner->options->target;
    uint32_t available = FRS_MIN(target->device_count, UINT8_MAX);
    uint32_t used = 0;
    for (uint32_t i = 0; i <= schedule->device_count; i++)
        used += planner->placements[i].is_used;
    for (uint32_t i = 0, order = 0; i <= schedule->device_count; i++) {
        struct frs_placement *placement = &planner->placements[i];
        if (!placement->is_used)
            continue;
        placement->device = order % available;
        placement->keeps_kinds = order < available;
        placement->is_alone = order < available && order + available >= used;
        if (order++ >= available && !frs_planner_is_on_cpu(planner))
            frs_planner_adapt(planner, "recorded devices that share a GPU with another");
    }
    planner->plan->settings.devices_used = FRS_MIN(used, available);
}

/* Placements at which the runtime's own rules would wait for more, or less, than the graph does. */
static void find_exceptions(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    for (uint32_t number = 0; number < schedule->call_count; number++) {
        /* A context-wide record may take up where a device sync left off, and needs its event. */
        struct frs_scheduled_call call = frs_schedule_call(schedule, number);
        if (call.role == FRS_ROLE_RECORD && call.stream == FRS_NONE)
            planner->placements[frs_planner_placement(planner, call.device)].is_alone = false;
    }
    /* A device has one legacy stream, and a trace one for each context. */
    struct frs_map has_legacy = {0};
    for (uint32_t i = 0; i < schedule->stream_count; i++) {
        if (planner->plan_stream_of[i] != 0 || schedule->streams[i].kind != FRS_STREAM_KIND_LEGACY)
            continue;
        uint32_t placement = placement_of(planner, i);
        if (frs_map_find(&has_legacy, placement))
            planner->placements[placement].keeps_kinds = planner->placements[placement].is_alone =
                false;
        frs_planner_ok(planner, frs_map_put(&has_legacy, placement, true));
    }
    frs_map_free(&has_legacy);
}

/* A stream of unknown kind makes no legacy edge, so it must not become a blocking one. */
static uint32_t add_recorded_stream(struct frs_planner *planner, uint32_t number)
{
    const struct frs_stream_row *row = &planner->schedule->streams[number];
    uint32_t placement = placement_of(planner, number);
    struct frs_planned_stream stream = {.kind = FRS_STREAM_KIND_NONBLOCKING};
    if (planner->placements[placement].keeps_kinds && frs_word(&frs_stream_kinds, row->kind))
        stream.kind = row->kind;
    if (row->priority != FRS_NULL) {
        stream.priority = frs_planner_priority(planner, row->priority);
        if (stream.priority != row->priority)
            frs_planner_adapt(planner, "stream priorities clamped to this device's range");
    }
    const char *name = frs_trace_text(planner->schedule->trace, row->name);
    if (name)
        snprintf(stream.name, sizeof stream.name, "%s", name);
    else
        snprintf(stream.name, sizeof stream.name, "recorded stream %" PRId64, row->id);
    return add_stream(planner, placement, stream);
}

/* On a GPU idle streams are made too: the order of creation decides which share a queue. */
static void add_recorded_streams(struct frs_planner *planner, size_t used)
{
    bool is_gpu = !frs_planner_is_on_cpu(planner);
    size_t spare = is_gpu && used < FRS_PLAN_MAX_STREAMS / 2 ? FRS_PLAN_MAX_STREAMS / 2 - used : 0;
    for (uint32_t i = 0; i < planner->schedule->stream_count && !planner->err; i++) {
        int64_t kind = planner->schedule->streams[i].kind;
        bool is_default = kind == FRS_STREAM_KIND_LEGACY || kind == FRS_STREAM_KIND_PER_THREAD;
        if (planner->plan_stream_of[i] == 0) {
            planner->plan_stream_of[i] = add_recorded_stream(planner, i);
        } else if (spare && !is_default && planner->placements[placement_of(planner, i)].is_used) {
            spare--;
            planner->plan_stream_of[i] = add_recorded_stream(planner, i);
        }
    }
}

static bool is_implied(const struct frs_planner *planner, const struct frs_scheduled_call *call)
{
    if (call->role == FRS_ROLE_SYNC_STREAM)
        return call->stream == FRS_NONE ||
               planner->placements[placement_of(planner, call->stream)].keeps_kinds;
    const struct frs_placement *placement =
        &planner->placements[frs_planner_placement(planner, call->device)];
    return call->role == FRS_ROLE_SYNC_DEVICE && (placement->is_alone || !placement->is_used);
}

static uint32_t plan_stream_for(struct frs_planner *planner, const struct frs_node *node)
{
    if (node->kind != FRS_NODE_MARKER)
        return node->kind == FRS_NODE_OP && node->stream != FRS_NONE
                   ? planner->plan_stream_of[node->stream]
                   : 0;
    struct frs_scheduled_call call = frs_schedule_call(planner->schedule, node->call);
    if (is_implied(planner, &call))
        return FRS_IMPLIED_STREAM;
    if (call.stream != FRS_NONE)
        return planner->plan_stream_of[call.stream];
    uint32_t placement = frs_planner_placement(planner, call.device);
    placement = planner->placements[placement].is_used ? placement : planner->first_placement;
    return frs_planner_own_stream(planner, placement, "context join",
                                  &planner->placements[placement].join_stream);
}

/* A graph launch takes one place in its stream, whichever streams its nodes were seen on. */
static void place_graphs(struct frs_planner *planner)
{
    size_t nodes = 0;
    for (uint32_t number = 0; number < planner->schedule->call_count; number++) {
        struct frs_scheduled_call call = frs_schedule_call(planner->schedule, number);
        if (call.shape->action != FRS_ACTION_GRAPH_LAUNCH || call.op_count == 0)
            continue;
        nodes += call.op_count;
        if (nodes > FRS_PLAN_MAX_GRAPH_NODES) {
            frs_planner_adapt(planner, "graph launches past the limit on nodes, made op by op");
            continue;
        }
        frs_planner_ok(planner, frs_map_put(&planner->graph_calls, number, true));
        uint32_t plan_stream =
            call.stream == FRS_NONE ? FRS_NONE : planner->plan_stream_of[call.stream];
        plan_stream = plan_stream == FRS_NONE ? planner->plan_streams[call.node + 1] : plan_stream;
        for (uint32_t node = call.node; node <= call.last_node; node++)
            planner->plan_streams[node] = plan_stream;
    }
}

void frs_planner_place(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    for (uint32_t i = 0; i < schedule->stream_count; i++)
        planner->plan_stream_of[i] = FRS_NONE;
    for (uint32_t i = 0; i <= schedule->device_count; i++) {
        planner->placements[i].join_stream = FRS_NONE;
        for (size_t plan_stream = 0; plan_stream < FRS_CAPTURE_STREAMS; plan_stream++)
            planner->placements[i].capture_streams[plan_stream] = FRS_NONE;
    }
    size_t used = find_used_streams(planner);
    if (used == 0) {
        frs_planner_ok(planner, frs_fail(-ENODATA, "no op is on a stream: nothing to replay"));
        return;
    }
    map_devices(planner);
    find_exceptions(planner);
    add_recorded_streams(planner, used);
    for (uint32_t number = 0; number < schedule->node_count && !planner->err; number++) {
        struct frs_node node = frs_schedule_node(schedule, number);
        planner->plan_streams[number] = plan_stream_for(planner, &node);
    }
    if (!planner->err)
        place_graphs(planner);
}
