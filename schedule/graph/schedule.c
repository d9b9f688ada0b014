/* Unpacks a schedule for its readers. */
#include <math.h>
#include <string.h>

#include "schedule/graph/store.h"

static const char *const reason_words[] = {"stream", "event",  "legacy", "host",    "graph",
                                           "value",  "launch", "thread", "handover"};
const struct frs_vocabulary frs_reasons = {reason_words, FRS_COUNT(reason_words)};

static const char *const defect_phrases[] = {
    [FRS_DEFECT_NO_OP] = "its work is not in the trace",
    [FRS_DEFECT_UNRETURNED] = "it never returned",
    [FRS_DEFECT_UNSEEN_VALUE] = "it waits for a value that no earlier call wrote",
    [FRS_DEFECT_EXTERNAL] = "it is ordered with something outside the process",
    [FRS_DEFECT_PREFETCH] = "it moves managed memory",
};

uint32_t *frs_nones(size_t count)
{
    uint32_t *array = malloc((count + 1) * sizeof *array);
    if (!array) {
        (void)frs_fail_memory();
        return NULL;
    }
    return memset(array, 0xff, (count + 1) * sizeof *array);
}

static int64_t scaled(const struct frs_schedule_store *store, uint32_t packed, double factor)
{
    int64_t ns = frs_length_unpack(&store->lengths, packed);
    return factor == 1 ? ns : llround((double)ns * factor);
}

static uint32_t moved(const struct frs_schedule_store *store, uint32_t stream)
{
    return stream == FRS_NONE ? FRS_NONE : store->stream_moves[stream];
}

const struct frs_call_row *frs_shape_of_call(const struct frs_schedule *schedule, uint32_t call)
{
    return frs_call_shape(schedule->store, call)->row;
}

uint32_t frs_thread_of_call(const struct frs_schedule *schedule, uint32_t call)
{
    return frs_call_shape(schedule->store, call)->thread;
}

const struct frs_op_row *frs_shape_of_op(const struct frs_schedule *schedule, uint32_t op)
{
    return frs_op_shape(schedule->store, op)->row;
}

uint32_t frs_stream_of_op(const struct frs_schedule *schedule, uint32_t op)
{
    const struct frs_schedule_store *store = schedule->store;
    /* A graph's nodes may show on the driver's own streams, but the launch's stream orders them. */
    return moved(store, store->ops[op].is_in_graph ? frs_link_of(store, store->ops[op].call)->stream
                                                   : frs_op_shape(store, op)->stream);
}

uint32_t frs_device_of_op(const struct frs_schedule *schedule, uint32_t op)
{
    return frs_op_shape(schedule->store, op)->device;
}

enum frs_node_kind frs_kind_of_node(const struct frs_schedule *schedule, uint32_t node)
{
    return frs_nodes_kind(&schedule->store->nodes, node);
}

/* Of a call's entry or return node. */
static inline int64_t host_cost(const struct frs_schedule *schedule, uint32_t call, uint32_t node)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_call *stored = &store->calls[call];
    if (stored->is_removed && (!stored->has_op || node != stored->node))
        return 0;
    if (stored->is_removed || (stored->met_full_queue && schedule->has_launch_queue))
        return llround((double)store->typical_launch_ns * store->host_factor);
    return scaled(store, store->nodes.items[node].cost, store->host_factor);
}

struct op_run {
    uint32_t first, count;
};

/* A call's ops are consecutive, with at most two other nodes on either side. */
static struct op_run ops_between(const struct frs_nodes *nodes, uint32_t first, uint32_t last)
{
    while (frs_nodes_kind(nodes, first) != FRS_NODE_OP)
        first++;
    while (frs_nodes_kind(nodes, last) != FRS_NODE_OP)
        last--;
    return (struct op_run){frs_nodes_item(nodes, first), last - first + 1};
}

/* The result is one expression, since copying a local that was just amended stalls the CPU. */
struct frs_scheduled_call frs_schedule_call(const struct frs_schedule *schedule, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_call *stored = &store->calls[call];
    const struct frs_call_shape *shape = frs_call_shape(store, call);
    const struct frs_link *link = frs_link_of(store, call);
    uint32_t last_node = link ? link->last_node : stored->node + stored->has_op;
    struct op_run ops = stored->has_op ? ops_between(&store->nodes, stored->node + 1, last_node)
                                       : (struct op_run){FRS_NONE, 0};
    uint32_t stream = ops.count && !link ? frs_stream_of_op(schedule, ops.first)
                                         : moved(store, link ? link->stream : shape->stream);
    uint32_t named_device = link ? link->device : shape->device;
    int64_t cost_ns = host_cost(schedule, call, stored->node);
    if (frs_nodes_kind(&store->nodes, last_node) == FRS_NODE_RETURN)
        cost_ns += host_cost(schedule, call, last_node);
    return (struct frs_scheduled_call){
        .id = frs_index_id(&store->call_ids, call),
        .event_id = link && !frs_takes_address(shape->row->action) ? link->object : FRS_NULL,
        .shape = shape->row,
        .role = stored->role,
        .certainty = stored->is_inferred ? FRS_INFERRED : FRS_CERTAIN,
        .thread = shape->thread,
        .stream = stream,
        .device = stream == FRS_NONE ? named_device : store->stream_devices[stream],
        .source = link ? link->source : FRS_NONE,
        .handover = link ? link->handover : FRS_NONE,
        .node = stored->node,
        .last_node = last_node,
        .first_op = ops.first,
        .op_count = ops.count,
        .gap_ns = scaled(store, stored->gap, store->host_factor),
        .cost_ns = cost_ns,
        .blocks = frs_holds_host(store, call) && !stored->is_removed,
        .is_unreturned = link && link->defect == FRS_DEFECT_UNRETURNED,
        .is_removed = stored->is_idle_poll || (stored->is_removed && !stored->has_op),
        .defect = link ? defect_phrases[link->defect] : NULL,
    };
}

struct frs_scheduled_op frs_schedule_op(const struct frs_schedule *schedule, uint32_t op)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_op *stored = &store->ops[op];
    const struct frs_op_shape *shape = frs_op_shape(store, op);
    return (struct frs_scheduled_op){
        .id = frs_index_id(&store->op_ids, op),
        .shape = shape->row,
        .call = stored->call,
        .node = stored->node,
        .stream = frs_stream_of_op(schedule, op),
        .device = shape->device,
        .duration_ns = scaled(store, store->nodes.items[stored->node].cost, shape->factor),
        .factor = shape->factor,
        .is_untimed = !frs_times_has_end(&store->recorded, stored->node),
    };
}

/* With no edge into the op, its gap is only its distance from time 0, which no what-if changes. */
static int64_t op_gap(const struct frs_schedule_store *store, uint32_t op, uint32_t edge_count)
{
    int64_t gap_ns = store->ops[op].has_gap ? frs_map_get(&store->op_gaps, op, 0) : 0;
    return gap_ns && edge_count ? llround((double)gap_ns * frs_op_shape(store, op)->unseen_factor)
                                : gap_ns;
}

static uint32_t marker_stream(const struct frs_schedule_store *store, uint32_t call)
{
    enum frs_role role = store->calls[call].role;
    bool is_on_stream =
        role == FRS_ROLE_ENQUEUE || role == FRS_ROLE_RECORD || role == FRS_ROLE_WAIT;
    return is_on_stream ? moved(store, frs_link_of(store, call)->stream) : FRS_NONE;
}

struct frs_node frs_schedule_node(const struct frs_schedule *schedule, uint32_t node)
{
    const struct frs_schedule_store *store = schedule->store;
    uint32_t item = frs_nodes_item(&store->nodes, node);
    struct frs_node out = {.kind = frs_nodes_kind(&store->nodes, node),
                           .call = item,
                           .op = FRS_NONE,
                           .stream = FRS_NONE,
                           .edge_count = frs_nodes_edge_count(&store->nodes, node)};
    if (out.kind == FRS_NODE_OP) {
        out.op = item;
        out.call = store->ops[item].call;
        out.stream = frs_stream_of_op(schedule, item);
        out.cost_ns =
            scaled(store, store->nodes.items[node].cost, frs_op_shape(store, item)->factor);
        out.gap_ns = op_gap(store, item, out.edge_count);
    } else if (out.kind == FRS_NODE_MARKER) {
        out.stream = marker_stream(store, item);
    } else {
        out.cost_ns = host_cost(schedule, item, node);
        if (out.kind == FRS_NODE_CALL)
            out.gap_ns = scaled(store, store->calls[item].gap, store->host_factor);
    }
    return out;
}

struct frs_edge frs_schedule_edge(const struct frs_schedule *schedule, uint32_t node,
                                  uint32_t index)
{
    return frs_nodes_edge(&schedule->store->nodes, node, index);
}

uint32_t frs_schedule_find_call(const struct frs_schedule *schedule, int64_t id)
{
    return frs_index_find(&schedule->store->call_ids, id);
}

uint32_t frs_schedule_find_op(const struct frs_schedule *schedule, int64_t id)
{
    return frs_index_find(&schedule->store->op_ids, id);
}

uint32_t frs_schedule_find_stream(const struct frs_schedule *schedule, int64_t id)
{
    return frs_map_get(&schedule->store->stream_by_id, id, FRS_NONE);
}

uint32_t frs_schedule_find_device(const struct frs_schedule *schedule, int64_t id)
{
    return frs_map_get(&schedule->store->device_by_id, id, FRS_NONE);
}

uint32_t frs_schedule_giver(const struct frs_schedule *schedule, uint32_t call)
{
    return frs_turn_giver(schedule->store, frs_call_shape(schedule->store, call), call);
}

struct frs_schedule_summary frs_schedule_summary(const struct frs_schedule *schedule)
{
    return schedule->store->summary;
}

bool frs_device_is_cpu(const struct frs_schedule *schedule, uint32_t device)
{
    if (device == FRS_NONE)
        return false;
    const char *type = frs_trace_text(schedule->trace, schedule->store->devices.items[device].type);
    return type && strcmp(type, "cpu") == 0;
}

int64_t frs_schedule_setting(const struct frs_schedule *schedule, int64_t process_id,
                             const char *name)
{
    const struct frs_setting_row *rows = frs_trace_rows(schedule->trace, FRS_TABLE_SETTINGS);
    for (size_t i = 0; i < frs_trace_count(schedule->trace, FRS_TABLE_SETTINGS); i++) {
        if (rows[i].process_id != process_id)
            continue;
        const char *key = frs_trace_text(schedule->trace, rows[i].name);
        const char *value = frs_trace_text(schedule->trace, rows[i].value);
        if (key && value && strcmp(key, name) == 0)
            return strtoll(value, NULL, 10);
    }
    return FRS_NULL;
}
