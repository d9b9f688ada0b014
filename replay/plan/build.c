/*
 * Walks the schedule graph and gives each edge a means. Stream order, the legacy stream's rule and
 * stream and device syncs are left to the runtime. Every other edge becomes an event, so value
 * waits, inferred waits and context-wide waits need no rule of their own here.
 */
#include "replay/plan/planner.h"

/* A buffer takes at most one of this many parts of the device's memory. */
enum {
    MEMORY_SHARES = 8
};

static bool is_on_device(const struct frs_node *node)
{
    return node->kind == FRS_NODE_MARKER || (node->kind == FRS_NODE_OP && node->stream != FRS_NONE);
}

/* The stream that a blocking call synchronises, or FRS_NONE. */
static uint32_t synced_stream(const struct frs_planner *planner,
                              const struct frs_scheduled_call *call)
{
    bool syncs_stream = call->role == FRS_ROLE_SYNC_STREAM || call->role == FRS_ROLE_ENQUEUE;
    return syncs_stream && call->stream != FRS_NONE ? planner->plan_stream_of[call->stream]
                                                    : FRS_NONE;
}

/* Likewise the placement. */
static uint32_t synced_placement(const struct frs_planner *planner,
                                 const struct frs_scheduled_call *call)
{
    uint32_t placement = frs_planner_placement(planner, call->device);
    return call->role == FRS_ROLE_SYNC_DEVICE && planner->placements[placement].is_alone ? placement
                                                                                         : FRS_NONE;
}

static bool has_legacy_rule(const struct frs_planner *planner, uint32_t first, uint32_t second)
{
    const struct frs_planned_stream *a = &planner->plan->streams.items[first];
    const struct frs_planned_stream *b = &planner->plan->streams.items[second];
    return a->device == b->device && a->kind != FRS_STREAM_KIND_NONBLOCKING &&
           b->kind != FRS_STREAM_KIND_NONBLOCKING &&
           (a->kind == FRS_STREAM_KIND_LEGACY || b->kind == FRS_STREAM_KIND_LEGACY);
}

enum means {
    NOTHING,
    CALL_ORDER, /* it is enough that the two calls are made in order */
    EVENT,
};

static enum means means_of(const struct frs_planner *planner, uint32_t to,
                           const struct frs_node *node, struct frs_edge edge)
{
    struct frs_node source = frs_schedule_node(planner->schedule, edge.from);
    if (!edge.is_replayed || !is_on_device(&source))
        return NOTHING;
    uint32_t from_stream = planner->plan_streams[edge.from];
    if (from_stream == FRS_IMPLIED_STREAM || planner->plan_streams[to] == FRS_IMPLIED_STREAM)
        return CALL_ORDER;
    if (node->kind == FRS_NODE_RETURN) {
        struct frs_scheduled_call call = frs_schedule_call(planner->schedule, node->call);
        if (!call.blocks)
            return NOTHING;
        bool is_synced =
            synced_stream(planner, &call) == from_stream ||
            synced_placement(planner, &call) == planner->stream_placements[from_stream];
        return is_synced ? CALL_ORDER : EVENT;
    }
    if (!is_on_device(node) ||
        (source.call == node->call && frs_planner_is_graph(planner, node->call)))
        return NOTHING;
    if (edge.reason == FRS_REASON_EVENT)
        return EVENT;
    uint32_t to_stream = planner->plan_streams[to];
    bool is_legacy =
        edge.reason == FRS_REASON_LEGACY && has_legacy_rule(planner, from_stream, to_stream);
    return from_stream == to_stream || is_legacy ? CALL_ORDER : EVENT;
}

/* A call that takes over from another counts as the consumer of that one's entry. */
static void find_consumers(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    for (uint32_t to = 0; to < schedule->node_count; to++) {
        struct frs_node node = frs_schedule_node(schedule, to);
        planner->made_by[to] = FRS_NONE;
        for (uint32_t i = 0; node.kind != FRS_NODE_CALL && i < node.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, to, i);
            if (means_of(planner, to, &node, edge) == EVENT)
                planner->last_consumers[edge.from] = to;
        }
        uint32_t giver =
            node.kind == FRS_NODE_CALL ? frs_schedule_call(schedule, node.call).handover : FRS_NONE;
        if (giver != FRS_NONE)
            planner->last_consumers[frs_schedule_call(schedule, giver).node] = to;
    }
}

static void add_waits(struct frs_planner *planner, uint32_t to, const struct frs_node *node)
{
    enum frs_instruction_kind kind =
        node->kind == FRS_NODE_RETURN ? FRS_INSTRUCTION_SYNC_EVENT : FRS_INSTRUCTION_WAIT;
    for (uint32_t i = 0; i < node->edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(planner->schedule, to, i);
        enum means means = means_of(planner, to, node, edge);
        if (means == NOTHING)
            continue;
        frs_planner_follow(planner, planner->made_by[edge.from]);
        if (means == EVENT)
            frs_planner_consume(planner, kind, edge.from, to);
    }
}

static uint32_t event_flags(const struct frs_planner *planner, int64_t event_id)
{
    int64_t flags = frs_map_get(&planner->event_flags, event_id, FRS_EVENT_FLAG_DISABLE_TIMING);
    uint32_t sync = flags & FRS_EVENT_FLAG_BLOCKING_SYNC ? FRS_EVENT_BLOCKING_SYNC : 0;
    if (!(flags & FRS_EVENT_FLAG_DISABLE_TIMING))
        return sync | FRS_EVENT_TIMING;
    return sync | (flags & FRS_EVENT_FLAG_INTERPROCESS ? FRS_EVENT_INTERPROCESS : 0);
}

/* `call` is NULL for an op that has none. */
static void add_op(struct frs_planner *planner, uint32_t number,
                   const struct frs_scheduled_call *call)
{
    struct frs_node node = frs_schedule_node(planner->schedule, number);
    if (!is_on_device(&node)) {
        frs_planner_adapt(planner, "ops on no stream, such as page migrations, left out");
        return;
    }
    add_waits(planner, number, &node);
    uint32_t filler = frs_planner_filler(planner, node.op);
    if (filler != FRS_NONE)
        frs_planner_instruction(planner, FRS_INSTRUCTION_WORK, planner->plan_streams[number],
                                filler);
    uint32_t work = frs_planner_work(planner, node.op, call && call->blocks);
    planner->made_by[number] =
        frs_planner_instruction(planner, FRS_INSTRUCTION_WORK, planner->plan_streams[number], work);
    if (planner->last_consumers[number])
        frs_planner_record(planner, number, 0);
}

/* The runtime applies the legacy stream's rule only at the calls that it sees. */
static bool needs_a_call(const struct frs_planner *planner, uint32_t number,
                         const struct frs_node *node)
{
    bool is_ruled = false;
    for (uint32_t i = 0;
         planner->plan_streams[number] != FRS_IMPLIED_STREAM && i < node->edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(planner->schedule, number, i);
        if (means_of(planner, number, node, edge) == EVENT)
            return false;
        is_ruled |= edge.reason == FRS_REASON_LEGACY;
    }
    return is_ruled;
}

static void add_marker(struct frs_planner *planner, uint32_t number,
                       const struct frs_scheduled_call *call)
{
    struct frs_node node = frs_schedule_node(planner->schedule, number);
    add_waits(planner, number, &node);
    planner->made_by[number] = planner->thread->last_instruction;
    if (call->role == FRS_ROLE_RECORD)
        frs_planner_record(planner, number, event_flags(planner, call->event_id));
    else if (planner->last_consumers[number] || needs_a_call(planner, number, &node))
        frs_planner_record(planner, number, 0);
}

static void add_graph(struct frs_planner *planner, const struct frs_scheduled_call *call,
                      uint32_t end)
{
    for (uint32_t number = call->node + 1; number < end; number++) {
        struct frs_node node = frs_schedule_node(planner->schedule, number);
        add_waits(planner, number, &node);
    }
    uint32_t graph = frs_planner_graph(planner, call);
    uint32_t instruction = frs_planner_instruction(planner, FRS_INSTRUCTION_GRAPH,
                                                   planner->plan_streams[call->node], graph);
    for (uint32_t number = call->node + 1; number < end; number++) {
        planner->made_by[number] = instruction;
        if (planner->last_consumers[number])
            frs_planner_record(planner, number, 0);
    }
}

static bool last_instruction_blocks(const struct frs_planner *planner)
{
    if (planner->thread->last_instruction == FRS_NONE)
        return false;
    const struct frs_instruction *instruction =
        &planner->plan->instructions.items[planner->thread->last_instruction];
    return instruction->call_id == planner->call_id && instruction->kind == FRS_INSTRUCTION_WORK &&
           frs_work_blocks(&planner->plan->works.items[instruction->object]);
}

static void add_sync(struct frs_planner *planner, const struct frs_scheduled_call *call)
{
    struct frs_node node = frs_schedule_node(planner->schedule, call->last_node);
    add_waits(planner, call->last_node, &node);
    uint32_t plan_stream = synced_stream(planner, call);
    uint32_t placement = synced_placement(planner, call);
    if (placement != FRS_NONE)
        frs_planner_instruction(planner, FRS_INSTRUCTION_SYNC_DEVICE, FRS_NONE,
                                planner->placements[placement].device);
    else if (plan_stream != FRS_NONE && !last_instruction_blocks(planner))
        frs_planner_instruction(planner, FRS_INSTRUCTION_SYNC_STREAM, plan_stream, 0);
}

/* Its wait comes after the last of its own nodes that it waits for: an upload's, before its op. */
static uint32_t sync_place(const struct frs_planner *planner, const struct frs_scheduled_call *call)
{
    uint32_t place = call->node;
    uint32_t edge_count = frs_schedule_node(planner->schedule, call->last_node).edge_count;
    for (uint32_t i = 0; i < edge_count; i++)
        place = FRS_MAX(place, frs_schedule_edge(planner->schedule, call->last_node, i).from);
    return call->op_count ? place + 1 : call->last_node;
}

static void spend(struct frs_planner *planner, int64_t ns)
{
    planner->thread->pending_ns = frs_add_capped(planner->thread->pending_ns, ns);
}

static void add_call(struct frs_planner *planner, uint32_t number)
{
    const struct frs_schedule *schedule = planner->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, number);
    planner->thread = &planner->threads[FRS_MIN(call.thread, schedule->thread_count)];
    planner->call_id = call.id == FRS_NULL ? FRS_NO_SOURCE_CALL : call.id;
    if (call.handover != FRS_NONE) {
        uint32_t instruction = planner->made_by[frs_schedule_call(schedule, call.handover).node];
        frs_planner_instruction(planner, FRS_INSTRUCTION_TAKE_OVER, FRS_NONE, instruction);
    }
    struct frs_node entry = frs_schedule_node(schedule, call.node);
    struct frs_node last = frs_schedule_node(schedule, call.last_node);
    bool has_return = last.kind == FRS_NODE_RETURN;
    spend(planner, entry.gap_ns);
    spend(planner, entry.cost_ns);

    uint32_t sync_before = has_return && call.blocks ? sync_place(planner, &call) : FRS_NONE;
    bool is_captured = frs_planner_is_graph(planner, number);
    if (is_captured)
        add_graph(planner, &call, call.last_node + !has_return);
    for (uint32_t node = call.node + 1; node <= call.last_node; node++) {
        if (node == sync_before)
            add_sync(planner, &call);
        enum frs_node_kind kind = frs_schedule_node(schedule, node).kind;
        if (kind == FRS_NODE_OP && !is_captured)
            add_op(planner, node, &call);
        else if (kind == FRS_NODE_MARKER && !is_captured)
            add_marker(planner, node, &call);
    }

    spend(planner, has_return ? last.cost_ns : 0);
    if (planner->last_consumers[call.node])
        planner->made_by[call.node] =
            frs_planner_instruction(planner, FRS_INSTRUCTION_PASS, FRS_NONE, 0);
}

/* One of the initial state is launched by a thread for those, and a later one after some call. */
static void add_op_without_call(struct frs_planner *planner, uint32_t number, int64_t *clock_ns)
{
    const struct frs_schedule *schedule = planner->schedule;
    struct frs_node node = frs_schedule_node(schedule, number);
    uint32_t thread = schedule->thread_count;
    for (uint32_t i = 0; i < node.edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, number, i);
        if (edge.reason == FRS_REASON_LAUNCH)
            thread =
                frs_schedule_call(schedule, frs_schedule_node(schedule, edge.from).call).thread;
    }
    planner->thread = &planner->threads[FRS_MIN(thread, schedule->thread_count)];
    planner->call_id = FRS_NO_SOURCE_CALL;
    if (node.edge_count == 0 && node.gap_ns > *clock_ns) {
        spend(planner, node.gap_ns - *clock_ns);
        *clock_ns = node.gap_ns;
    }
    add_op(planner, number, NULL);
}

static void add_instructions(struct frs_planner *planner)
{
    const struct frs_schedule *schedule = planner->schedule;
    for (uint32_t i = 0; i <= schedule->thread_count; i++)
        planner->threads[i] =
            (struct frs_planned_thread){.last_instruction = FRS_NONE, .number = FRS_NONE};
    int64_t initial_clock_ns = 0;
    for (uint32_t number = 0; number < schedule->node_count && !planner->err; number++) {
        struct frs_node node = frs_schedule_node(schedule, number);
        if (node.kind == FRS_NODE_CALL)
            add_call(planner, node.call);
        else if (node.call == FRS_NONE)
            add_op_without_call(planner, number, &initial_clock_ns);
    }
}

static int note_event_flags(const void *row, void *map)
{
    const struct frs_event_row *event = row;
    bool is_usual = event->flags == FRS_NULL || event->flags == FRS_EVENT_FLAG_DISABLE_TIMING;
    return is_usual ? 0 : frs_map_put(map, event->id, event->flags);
}

static void free_planner(struct frs_planner *planner)
{
    for (uint32_t i = 0; planner->placements && i <= planner->schedule->device_count; i++)
        frs_vec_free(&planner->placements[i].capture_events);
    free(planner->placements);
    free(planner->plan_stream_of);
    free(planner->plan_streams);
    free(planner->last_consumers);
    free(planner->made_by);
    free(planner->threads);
    frs_map_free(&planner->graph_calls);
    frs_map_free(&planner->triggers);
    frs_map_free(&planner->followed);
    frs_map_free(&planner->event_flags);
    frs_map_free(&planner->node_events);
    frs_map_free(&planner->queue_numbers);
    frs_vec_free(&planner->queues);
    frs_vec_free(&planner->event_uses);
}

int frs_plan_build(const struct frs_schedule *schedule, const struct frs_plan_options *options,
                   struct frs_plan *plan)
{
    *plan = (struct frs_plan){0};
    plan->settings.target = options->target;
    plan->settings.buffer_bytes =
        FRS_MIN(FRS_PLAN_MAX_BUFFER_BYTES, options->target.info.memory_bytes / MEMORY_SHARES);
    struct frs_planner planner = {
        .schedule = schedule,
        .options = options,
        .plan = plan,
        .placements = calloc(schedule->device_count + 1, sizeof *planner.placements),
        .plan_stream_of = calloc(schedule->stream_count + 1, sizeof *planner.plan_stream_of),
        .plan_streams = calloc(schedule->node_count + 1, sizeof *planner.plan_streams),
        .last_consumers = calloc(schedule->node_count + 1, sizeof *planner.last_consumers),
        .made_by = calloc(schedule->node_count + 1, sizeof *planner.made_by),
        .threads = calloc(schedule->thread_count + 1, sizeof *planner.threads),
    };
    bool has_memory = planner.placements && planner.plan_stream_of && planner.plan_streams &&
                      planner.last_consumers && planner.made_by && planner.threads;
    planner.err = has_memory ? frs_trace_scan(schedule->trace, FRS_TABLE_EVENTS, note_event_flags,
                                              &planner.event_flags)
                             : frs_fail_memory();
    if (!planner.err)
        frs_planner_place(&planner);
    if (!planner.err) {
        frs_planner_find_triggers(&planner);
        find_consumers(&planner);
        add_instructions(&planner);
    }
    free_planner(&planner);
    return planner.err;
}
