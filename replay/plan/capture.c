/*
 * The instructions that capture one graph launch again. Its nodes are laid out on as few streams as
 * add no order of their own, and events carry the edges between those. Each launch gets its own
 * graph, because its kernels' durations are their arguments.
 */
#include "replay/plan/planner.h"

struct captured_node {
    /* By plan stream: its last node that is this one or comes before it. Nodes count from 1. */
    uint32_t reach[FRS_CAPTURE_STREAMS];
    uint32_t plan_stream;
    uint32_t event;
    bool needs_event;
};

struct capture {
    struct frs_planner *planner;
    uint32_t entry; /* the call's node, which stands for the start of the capture */
    uint32_t count;
    uint32_t placement;
    struct captured_node *nodes;
    uint32_t tails[FRS_CAPTURE_STREAMS];
    uint32_t events_used;
};

/* The source of an edge, if it is a node of the same launch; else 0. */
static uint32_t inner_source(const struct capture *capture, uint32_t node, uint32_t index)
{
    struct frs_edge edge =
        frs_schedule_edge(capture->planner->schedule, capture->entry + node, index);
    return edge.is_replayed && edge.from > capture->entry ? edge.from - capture->entry : 0;
}

static void reach_through(struct captured_node *node, const struct captured_node *source)
{
    for (size_t plan_stream = 0; plan_stream < FRS_CAPTURE_STREAMS; plan_stream++)
        node->reach[plan_stream] = FRS_MAX(node->reach[plan_stream], source->reach[plan_stream]);
}

/* A plan stream all of whose nodes come before this one anyway; failing that, the one idle longest.
 */
static uint32_t choose_stream(struct capture *capture, const struct captured_node *node)
{
    uint32_t oldest = 0;
    for (uint32_t plan_stream = 0; plan_stream < FRS_CAPTURE_STREAMS; plan_stream++) {
        if (node->reach[plan_stream] == capture->tails[plan_stream])
            return plan_stream;
        oldest = capture->tails[plan_stream] < capture->tails[oldest] ? plan_stream : oldest;
    }
    frs_planner_adapt(capture->planner, "graph nodes past the limit on branches, put in sequence");
    return oldest;
}

static void lay_out(struct capture *capture, uint32_t number)
{
    struct captured_node *nodes = capture->nodes;
    struct captured_node *node = &nodes[number];
    uint32_t edge_count =
        frs_schedule_node(capture->planner->schedule, capture->entry + number).edge_count;
    for (uint32_t i = 0; i < edge_count; i++)
        reach_through(node, &nodes[inner_source(capture, number, i)]);
    node->plan_stream = choose_stream(capture, node);
    reach_through(node, &nodes[capture->tails[node->plan_stream]]);
    node->reach[node->plan_stream] = capture->tails[node->plan_stream] = number;
    for (uint32_t i = 0; i < edge_count; i++) {
        struct captured_node *source = &nodes[inner_source(capture, number, i)];
        source->needs_event |= source->plan_stream != node->plan_stream;
    }
}

static uint32_t stream_of(struct capture *capture, uint32_t plan_stream)
{
    uint32_t *stream =
        &capture->planner->placements[capture->placement].capture_streams[plan_stream];
    return frs_planner_own_stream(capture->planner, capture->placement, "graph capture", stream);
}

static void add(struct capture *capture, enum frs_instruction_kind kind, uint32_t plan_stream,
                uint32_t object)
{
    struct frs_instruction instruction = {
        .kind = kind, .stream = stream_of(capture, plan_stream), .object = object};
    frs_planner_ok(capture->planner, frs_vec_push(&capture->planner->plan->captured, instruction));
}

static void record(struct capture *capture, struct captured_node *node)
{
    struct frs_planner *planner = capture->planner;
    struct frs_placement *placement = &planner->placements[capture->placement];
    if (capture->events_used == placement->capture_events.count) {
        uint32_t event = frs_planner_new_event(planner, stream_of(capture, 0), 0);
        if (!frs_planner_ok(planner, frs_vec_push(&placement->capture_events, event)))
            return;
    }
    node->event = placement->capture_events.items[capture->events_used++];
    add(capture, FRS_INSTRUCTION_RECORD, node->plan_stream, node->event);
}

/* Returns whether it has a priority of its own. */
static bool add_node(struct capture *capture, uint32_t number)
{
    struct frs_planner *planner = capture->planner;
    struct frs_node node = frs_schedule_node(planner->schedule, capture->entry + number);
    struct captured_node *captured = &capture->nodes[number];
    for (uint32_t i = 0; i < node.edge_count; i++) {
        uint32_t source = inner_source(capture, number, i);
        if (source && capture->nodes[source].plan_stream != captured->plan_stream)
            add(capture, FRS_INSTRUCTION_WAIT, captured->plan_stream, capture->nodes[source].event);
    }
    uint32_t filler = node.kind == FRS_NODE_OP ? frs_planner_filler(planner, node.op) : FRS_NONE;
    if (filler != FRS_NONE)
        add(capture, FRS_INSTRUCTION_WORK, captured->plan_stream, filler);
    uint32_t work = node.kind == FRS_NODE_OP ? frs_planner_work(planner, node.op, false) : FRS_NONE;
    if (work != FRS_NONE)
        add(capture, FRS_INSTRUCTION_WORK, captured->plan_stream, work);
    if (captured->needs_event)
        record(capture, captured);
    return work != FRS_NONE && planner->plan->works.items[work].launch_flags & FRS_LAUNCH_PRIORITY;
}

/* Lane 0 begins the capture. The others join it at the start, and it waits for them at the end. */
static uint32_t add_instructions(struct capture *capture)
{
    uint32_t flags = 0;
    record(capture, &capture->nodes[0]);
    for (uint32_t plan_stream = 1; plan_stream < FRS_CAPTURE_STREAMS && capture->tails[plan_stream];
         plan_stream++) {
        add(capture, FRS_INSTRUCTION_WAIT, plan_stream, capture->nodes[0].event);
        capture->nodes[capture->tails[plan_stream]].needs_event = true;
    }
    for (uint32_t number = 1; number <= capture->count && !capture->planner->err; number++)
        flags |= add_node(capture, number) ? FRS_GRAPH_NODE_PRIORITIES : 0;
    for (uint32_t plan_stream = 1; plan_stream < FRS_CAPTURE_STREAMS && capture->tails[plan_stream];
         plan_stream++)
        add(capture, FRS_INSTRUCTION_WAIT, 0, capture->nodes[capture->tails[plan_stream]].event);
    return flags;
}

uint32_t frs_planner_graph(struct frs_planner *planner, const struct frs_scheduled_call *call)
{
    struct frs_plan *plan = planner->plan;
    bool has_return = frs_schedule_node(planner->schedule, call->last_node).kind == FRS_NODE_RETURN;
    struct capture capture = {.planner = planner,
                              .entry = call->node,
                              .count = call->last_node - call->node - has_return,
                              .placement =
                                  planner->stream_placements[planner->plan_streams[call->node]]};
    capture.nodes = calloc(capture.count + 1, sizeof *capture.nodes);
    if (!capture.nodes) {
        frs_planner_ok(planner, frs_fail_memory());
        return FRS_NONE;
    }
    for (uint32_t number = 1; number <= capture.count; number++)
        lay_out(&capture, number);
    struct frs_planned_graph graph = {.first_instruction = plan->captured.count,
                                      .stream = stream_of(&capture, 0)};
    graph.flags = add_instructions(&capture);
    graph.instruction_count = plan->captured.count - graph.first_instruction;
    free(capture.nodes);
    frs_planner_ok(planner, frs_vec_push(&plan->graphs, graph));
    return planner->err ? FRS_NONE : plan->graphs.count - 1;
}
