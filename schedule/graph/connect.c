/*
 * One pass over the nodes, in order. It keeps the tail of each stream and thread, and gives each
 * node edges from the tails that CUDA's rules make it follow. No time is read.
 *
 * A rule that concerns many streams makes edges only from those that have had work since it last
 * applied, which keeps the edges linear in the calls.
 */
#include "schedule/graph/connect.h"

/* Each is a set of streams that something waits for together. */
enum join_kind {
    JOIN_DEVICE,        /* all of a device's, for a device sync */
    JOIN_LEGACY_ACTION, /* a context's blocking ones, for the next action on its legacy stream */
    JOIN_LEGACY_SYNC,   /* the same, for a sync of its legacy stream */
    JOIN_KINDS
};

struct join {
    FRS_VEC(uint32_t) streams; /* with work since `node` */
    uint32_t node;
};

struct stream_state {
    uint32_t tail;
    uint32_t seen_legacy, seen_gate;
    size_t joins[JOIN_KINDS];
    uint32_t unjoined[JOIN_KINDS]; /* its latest node that each join has yet to take in */
};

struct connector {
    struct frs_schedule *schedule;
    const struct frs_call_list *list;
    struct stream_state *streams;
    struct join *joins; /* one for each device slot, then two for each stream */
    size_t join_count;
    uint32_t *gates;              /* by device slot: its latest context-wide wait */
    uint32_t *thread_tails;       /* by thread */
    struct frs_map last_launches; /* by executable graph */
    size_t next_graph_edge, next_wait_edge;
    FRS_VEC(bool) is_followed; /* by op of the graph launch at hand */
    int err;
};

/* Edges that are added from now on lead into this node. */
static void open_node(struct connector *c, uint32_t node)
{
    c->schedule->nodes[node].first_edge = c->schedule->edges.count;
}

/* An edge from FRS_NONE is left out. */
static inline void add_edge(struct connector *c, struct frs_edge edge)
{
    if (c->err || edge.from == FRS_NONE)
        return;
    c->err = c->schedule->edges.count == UINT32_MAX
                 ? frs_fail(-EFBIG, "the schedule has more than 4 billion edges")
                 : frs_vec_push(&c->schedule->edges, edge);
}

static inline void add(struct connector *c, uint32_t from, enum frs_reason reason,
                       enum frs_certainty certainty)
{
    add_edge(c, (struct frs_edge){from, reason, certainty, .is_replayed = true});
}

static struct join *join_of(const struct connector *c, uint32_t stream, enum join_kind kind)
{
    return &c->joins[c->streams[stream].joins[kind]];
}

static void mark_unjoined(struct connector *c, uint32_t stream, enum join_kind kind, uint32_t node)
{
    struct stream_state *state = &c->streams[stream];
    if (!c->err && state->unjoined[kind] == FRS_NONE)
        c->err = frs_vec_push(&join_of(c, stream, kind)->streams, stream);
    state->unjoined[kind] = node;
}

static void take_in(struct connector *c, struct join *join, enum join_kind kind,
                    enum frs_reason reason)
{
    frs_vec_each(stream, &join->streams) {
        add(c, c->streams[*stream].unjoined[kind], reason, FRS_CERTAIN);
        c->streams[*stream].unjoined[kind] = FRS_NONE;
    }
    join->streams.count = 0;
}

static void join_at(struct connector *c, struct join *join, enum join_kind kind, uint32_t marker)
{
    enum frs_reason reason = kind == JOIN_DEVICE ? FRS_REASON_STREAM : FRS_REASON_LEGACY;
    add(c, join->node, reason, FRS_CERTAIN);
    take_in(c, join, kind, reason);
    join->node = marker;
}

/* How a stream takes part in the legacy stream's rule, for this call. */
static int64_t legacy_kind(const struct connector *c, uint32_t stream, uint32_t call)
{
    if (call == FRS_NONE || c->list->calls.items[call].skips_legacy_rule)
        return FRS_STREAM_KIND_NONBLOCKING;
    int64_t kind = c->schedule->streams[stream].kind;
    return kind == FRS_STREAM_KIND_PER_THREAD ? FRS_STREAM_KIND_BLOCKING : kind;
}

/* An op overlaps only the one that it was recorded behind, not what a what-if puts between. */
static bool starts_early(const struct connector *c, uint32_t before, uint32_t node)
{
    const struct frs_stored_node *nodes = c->schedule->nodes;
    if (before == FRS_NONE || nodes[node].kind != FRS_NODE_OP || nodes[before].kind != FRS_NODE_OP)
        return false;
    const struct frs_listed_op *op = &c->list->ops.items[nodes[node].item];
    const struct frs_listed_op *other = &c->list->ops.items[nodes[before].item];
    return op->starts_early &&
           frs_op_shape(c->list, op)->stream == frs_op_shape(c->list, other)->stream;
}

/* The edges into the first node of an action on a stream. */
static void enter_stream(struct connector *c, uint32_t stream, uint32_t node, uint32_t call)
{
    if (stream == FRS_NONE)
        return;
    struct stream_state *state = &c->streams[stream];
    add_edge(c, (struct frs_edge){state->tail, FRS_REASON_STREAM, FRS_CERTAIN,
                                  starts_early(c, state->tail, node), true});
    uint32_t gate = c->gates[frs_device_slot(c->schedule, c->list->stream_devices.items[stream])];
    if (gate != state->seen_gate)
        add(c, gate, FRS_REASON_STREAM, FRS_CERTAIN);
    state->seen_gate = gate;
    struct join *legacy = join_of(c, stream, JOIN_LEGACY_ACTION);
    int64_t kind = legacy_kind(c, stream, call);
    if (kind == FRS_STREAM_KIND_LEGACY) {
        take_in(c, legacy, JOIN_LEGACY_ACTION, FRS_REASON_LEGACY);
    } else if (kind == FRS_STREAM_KIND_BLOCKING && legacy->node != state->seen_legacy) {
        add(c, legacy->node, FRS_REASON_LEGACY, FRS_CERTAIN);
        state->seen_legacy = legacy->node;
    }
}

/* `node` is the last of the action. */
static void leave_stream(struct connector *c, uint32_t stream, uint32_t node, uint32_t call)
{
    if (stream == FRS_NONE)
        return;
    c->streams[stream].tail = node;
    mark_unjoined(c, stream, JOIN_DEVICE, node);
    int64_t kind = legacy_kind(c, stream, call);
    if (kind == FRS_STREAM_KIND_LEGACY) {
        join_of(c, stream, JOIN_LEGACY_ACTION)->node = node;
    } else if (kind == FRS_STREAM_KIND_BLOCKING) {
        mark_unjoined(c, stream, JOIN_LEGACY_ACTION, node);
        mark_unjoined(c, stream, JOIN_LEGACY_SYNC, node);
    }
}

static void append(struct connector *c, uint32_t stream, uint32_t node, uint32_t call)
{
    add(c, c->schedule->call_nodes[call], FRS_REASON_LAUNCH, FRS_CERTAIN);
    enter_stream(c, stream, node, call);
    leave_stream(c, stream, node, call);
}

/* The edges into the ops of a graph launch and into its closing marker. */
static void connect_graph_ops(struct connector *c, const struct frs_scheduled_call *call)
{
    const frs_op_edges *edges = &c->list->graph_edges;
    uint32_t opening = call->node + 1;
    if ((c->err = c->err ? c->err : frs_vec_reserve(&c->is_followed, call->op_count)))
        return;
    for (uint32_t i = 0; i < call->op_count; i++) {
        open_node(c, opening + 1 + i);
        bool is_held = c->is_followed.items[i] = false;
        while (c->next_graph_edge < edges->count &&
               edges->items[c->next_graph_edge].to == call->first_op + i) {
            struct frs_op_edge edge = edges->items[c->next_graph_edge++];
            add_edge(c, (struct frs_edge){c->schedule->op_nodes[edge.from], FRS_REASON_GRAPH,
                                          edge.is_inferred ? FRS_INFERRED : FRS_CERTAIN,
                                          edge.may_overlap, true});
            is_held |= !edge.is_inferred;
            c->is_followed.items[edge.from - call->first_op] |=
                !edge.is_inferred && !edge.may_overlap;
        }
        /* Whatever was inferred, it is certain that the op is inside its launch. */
        if (!is_held)
            add(c, opening, FRS_REASON_STREAM, FRS_CERTAIN);
    }
    open_node(c, opening + 1 + call->op_count);
    for (uint32_t i = 0; i < call->op_count; i++)
        if (!c->is_followed.items[i])
            add(c, opening + 1 + i, FRS_REASON_STREAM, FRS_CERTAIN);
}

static void connect_graph(struct connector *c, const struct frs_scheduled_call *call,
                          uint32_t index)
{
    uint32_t opening = call->node + 1;
    uint32_t closing = opening + call->op_count + 1;
    open_node(c, opening);
    add(c, call->node, FRS_REASON_LAUNCH, FRS_CERTAIN);
    enter_stream(c, call->stream, opening, index);
    /* Launches of one executable graph run one at a time, whatever their streams. */
    int64_t graph = frs_graph_of(call->shape, frs_schedule_op(c->schedule, call->first_op).shape);
    if (graph != FRS_NULL) {
        uint32_t last = frs_map_get(&c->last_launches, graph, FRS_NONE);
        if (last != FRS_NONE && frs_schedule_node(c->schedule, last).stream != call->stream)
            add(c, last, FRS_REASON_GRAPH, FRS_CERTAIN);
        c->err = c->err ? c->err : frs_map_put(&c->last_launches, graph, closing);
    }
    connect_graph_ops(c, call);
    leave_stream(c, call->stream, closing, index);
}

/* The only op that a trace names as a source is a launch that records an event as it begins. */
static bool may_overlap_source(const struct connector *c, const struct frs_scheduled_call *call)
{
    return call->source != FRS_NONE && call->certainty == FRS_CERTAIN &&
           c->schedule->nodes[call->source].kind == FRS_NODE_OP;
}

static void connect_marker(struct connector *c, const struct frs_scheduled_call *call,
                           uint32_t index, uint32_t marker)
{
    uint32_t slot = frs_device_slot(c->schedule, call->device);
    if (call->role == FRS_ROLE_SYNC_STREAM) {
        if (call->stream != FRS_NONE &&
            legacy_kind(c, call->stream, index) == FRS_STREAM_KIND_LEGACY)
            join_at(c, join_of(c, call->stream, JOIN_LEGACY_SYNC), JOIN_LEGACY_SYNC, marker);
    } else if (call->role == FRS_ROLE_SYNC_DEVICE ||
               (call->role == FRS_ROLE_RECORD && call->stream == FRS_NONE)) {
        join_at(c, &c->joins[slot], JOIN_DEVICE, marker);
    } else if (call->role != FRS_ROLE_HOST) {
        append(c, call->stream, marker, index);
    }
    if (call->role != FRS_ROLE_WAIT)
        return;
    bool is_value = call->shape->action == FRS_ACTION_WAIT_VALUE;
    add_edge(c, (struct frs_edge){call->source, is_value ? FRS_REASON_VALUE : FRS_REASON_EVENT,
                                  call->certainty, may_overlap_source(c, call), true});
    if (call->stream == FRS_NONE) {
        add(c, c->gates[slot], FRS_REASON_STREAM, FRS_CERTAIN);
        c->gates[slot] = marker;
    }
}

static void hold_host(struct connector *c, const struct frs_scheduled_call *call, uint32_t from)
{
    bool is_query = frs_action_kind(call->shape->action) == FRS_CALL_QUERY;
    add_edge(c, (struct frs_edge){.from = from,
                                  .reason = FRS_REASON_HOST,
                                  .certainty = is_query ? FRS_INCIDENTAL : call->certainty,
                                  .may_overlap = may_overlap_source(c, call),
                                  .is_replayed = call->blocks});
}

static void connect_return(struct connector *c, const struct frs_scheduled_call *call,
                           uint32_t index)
{
    const struct frs_listed_call *listed = &c->list->calls.items[index];
    add(c, call->node, FRS_REASON_THREAD, FRS_CERTAIN);
    if (!listed->waits)
        return;
    uint32_t marker = call->node + 1;
    if (call->role == FRS_ROLE_SYNC_EVENT) {
        hold_host(c, call, call->source);
    } else if (call->role == FRS_ROLE_SYNC_STREAM && call->stream != FRS_NONE) {
        hold_host(c, call, c->streams[call->stream].tail);
        if (join_of(c, call->stream, JOIN_LEGACY_SYNC)->node == marker)
            hold_host(c, call, marker);
    } else if (call->role != FRS_ROLE_SYNC_STREAM) {
        hold_host(c, call, listed->waits_for_ops ? call->last_node - 1 : marker);
    }
}

/* The nodes after the entry of a call that does more than launch one op. */
static void connect_inside(struct connector *c, uint32_t index)
{
    struct frs_scheduled_call call = frs_schedule_call(c->schedule, index);
    uint32_t node = call.node + 1;
    if (call.is_graph) {
        connect_graph(c, &call, index);
        node += call.op_count + 2;
    }
    for (; node <= call.last_node; node++) {
        open_node(c, node);
        struct frs_stored_node stored = c->schedule->nodes[node];
        if (stored.kind == FRS_NODE_OP)
            append(c, c->list->ops.items[stored.item].stream, node, index);
        else if (stored.kind == FRS_NODE_MARKER)
            connect_marker(c, &call, index, node);
        else
            connect_return(c, &call, index);
    }
}

/* Returns the call's last node. */
static uint32_t connect_call(struct connector *c, uint32_t index, uint32_t entry)
{
    const struct frs_listed_call *call = &c->list->calls.items[index];
    uint32_t *tail = &c->thread_tails[frs_call_shape(c->list, call)->thread];
    uint32_t last = frs_last_node(c->schedule, index);
    open_node(c, entry);
    add(c, *tail, FRS_REASON_THREAD, FRS_CERTAIN);
    if (call->handover != FRS_NONE)
        add(c, frs_return_node(c->schedule, call->handover), FRS_REASON_HANDOVER, FRS_INFERRED);
    *tail = call->has_return ? last : entry;
    if (call->op_count == 1 && last == entry + 1) {
        open_node(c, last);
        append(c, c->list->ops.items[c->schedule->nodes[last].item].stream, last, index);
    } else if (last != entry) {
        connect_inside(c, index);
    }
    return last;
}

static void connect_op_without_call(struct connector *c, uint32_t node, uint32_t call_before)
{
    const frs_op_edges *edges = &c->list->wait_edges;
    uint32_t op = c->schedule->nodes[node].item;
    uint32_t stream = c->list->ops.items[op].stream;
    open_node(c, node);
    add(c, call_before, FRS_REASON_LAUNCH, FRS_INFERRED);
    while (c->next_wait_edge < edges->count && edges->items[c->next_wait_edge].to == op)
        add(c, c->schedule->op_nodes[edges->items[c->next_wait_edge++].from], FRS_REASON_EVENT,
            FRS_INFERRED);
    enter_stream(c, stream, node, FRS_NONE);
    leave_stream(c, stream, node, FRS_NONE);
}

static void connect_nodes(struct connector *c)
{
    struct frs_schedule *schedule = c->schedule;
    struct frs_map last_calls = {0}; /* by process: its latest entry */
    bool all_have_calls = true;
    frs_vec_each(op, &c->list->ops)
        all_have_calls &= op->has_call;
    schedule->edges.count = 0;
    /* A call has one edge, and an op two, unless it waits for more. */
    c->err = frs_vec_reserve(&schedule->edges, (size_t)schedule->node_count + schedule->op_count);
    for (uint32_t node = 0; !c->err && node < schedule->node_count; node++) {
        uint32_t item = schedule->nodes[node].item;
        if (schedule->nodes[node].kind == FRS_NODE_OP) {
            int64_t process =
                frs_process_of_device(schedule, frs_schedule_op(schedule, item).device);
            connect_op_without_call(c, node, frs_map_get(&last_calls, process, FRS_NONE));
            continue;
        }
        if (!all_have_calls)
            c->err =
                frs_map_put(&last_calls, frs_schedule_call(schedule, item).shape->process_id, node);
        node = connect_call(c, item, node);
    }
    open_node(c, schedule->node_count);
    frs_map_free(&last_calls);
}

/* The streams of one context share the legacy joins of the first of them. */
static int assign_joins(struct connector *c)
{
    const struct frs_schedule *schedule = c->schedule;
    struct frs_map first_streams = {0};
    int err = 0;
    for (size_t i = 0; i < c->join_count; i++)
        c->joins[i].node = FRS_NONE;
    for (uint32_t i = 0; !err && i < schedule->stream_count; i++) {
        uint32_t slot = frs_device_slot(schedule, c->list->stream_devices.items[i]);
        uint64_t context = frs_hash_mix(frs_hash_mix(slot, schedule->streams[i].process_id),
                                        schedule->streams[i].context_id);
        size_t first = frs_map_get(&first_streams, context, i);
        size_t legacy = schedule->device_count + 1 + 2 * first;
        c->streams[i] = (struct stream_state){FRS_NONE,
                                              FRS_NONE,
                                              FRS_NONE,
                                              {slot, legacy, legacy + 1},
                                              {FRS_NONE, FRS_NONE, FRS_NONE}};
        err = frs_map_put(&first_streams, context, first);
    }
    frs_map_free(&first_streams);
    return err;
}

int frs_connect(struct frs_schedule *schedule)
{
    struct connector c = {
        .schedule = schedule,
        .list = &schedule->list,
        .streams = calloc(schedule->stream_count + 1, sizeof *c.streams),
        .join_count = schedule->device_count + 1 + 2 * (size_t)schedule->stream_count,
        .gates = frs_index_array(schedule->device_count + 1),
        .thread_tails = frs_index_array(schedule->thread_count),
    };
    c.joins = calloc(c.join_count, sizeof *c.joins);
    c.err =
        c.streams && c.joins && c.gates && c.thread_tails ? assign_joins(&c) : frs_fail_memory();
    if (!c.err)
        connect_nodes(&c);
    for (size_t i = 0; c.joins && i < c.join_count; i++)
        frs_vec_free(&c.joins[i].streams);
    free(c.streams);
    free(c.joins);
    free(c.gates);
    free(c.thread_tails);
    frs_vec_free(&c.is_followed);
    frs_map_free(&c.last_launches);
    return c.err;
}
