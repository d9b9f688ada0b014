/* Builds a schedule step by step, and unpacks it for its readers. */
#include <math.h>
#include <string.h>

#include "replay/graph/store.h"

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

/* Each has state in every analysis, and some work is done for each device over all ops. */
static int check_limits(const struct frs_schedule *schedule)
{
    const struct {
        const char *what;
        size_t count, limit;
    } limits[] = {{"threads", schedule->store->threads.count, 1 << 18},
                  {"streams", schedule->store->streams.count, 1 << 18},
                  {"devices", schedule->store->devices.count, 1 << 13}};
    for (size_t i = 0; i < FRS_COUNT(limits); i++) {
        if (limits[i].count > limits[i].limit)
            return frs_fail(-E2BIG, "%s has %zu %s, and the limit is %zu",
                            frs_trace_name(schedule->trace), limits[i].count, limits[i].what,
                            limits[i].limit);
    }
    return 0;
}

static int load_and_lay_out(struct frs_schedule *schedule, const struct frs_part *part)
{
    struct frs_load load = {0};
    int err = frs_schedule_load(schedule, &load);
    err = err ? err : check_limits(schedule);
    err = err ? err : frs_schedule_find_turns(schedule, &load);
    if (!err && part && (part->range || part->has_window || part->process_id)) {
        err = frs_schedule_select(schedule, &load, part);
        err = err ? err : frs_schedule_find_turns(schedule, &load);
    }
    err = err ? err : frs_topology_load(&schedule->store->topology, schedule->trace);
    err = err ? err : frs_schedule_place_ops(schedule, &load);
    err = err ? err : frs_schedule_lay_out(schedule, &load);
    frs_vec_free(&load.calls);
    frs_vec_free(&load.ops);
    return err;
}

static int connect_and_time(struct frs_schedule *schedule)
{
    int err = frs_schedule_connect(schedule);
    return err ? err : frs_schedule_time_markers(schedule);
}

bool frs_is_own_trace(const struct frs_trace *trace)
{
    const char *source = frs_trace_meta(trace, "source");
    return source && (strcmp(source, "freshet") == 0 || strcmp(source, "replay") == 0);
}

int frs_schedule_build(struct frs_trace *trace, const struct frs_part *part,
                       struct frs_schedule **out)
{
    struct frs_schedule *schedule = calloc(1, sizeof *schedule);
    if (!schedule || !(schedule->store = calloc(1, sizeof *schedule->store))) {
        free(schedule);
        return frs_fail_memory();
    }
    schedule->trace = trace;
    schedule->has_launch_queue = frs_is_own_trace(trace);
    schedule->store->host_factor = 1;
    int err = load_and_lay_out(schedule, part);
    err = err ? err : frs_schedule_bind(schedule);
    /* Inference looks for the delays that the certain edges leave unexplained. */
    err = err ? err : connect_and_time(schedule);
    err = err ? err : frs_schedule_infer(schedule);
    if (err > 0)
        err = connect_and_time(schedule);
    err = err ? err : frs_schedule_find_costs(schedule);
    if (err) {
        frs_schedule_free(schedule);
        return err;
    }
    *out = schedule;
    return 0;
}

void frs_schedule_free(struct frs_schedule *schedule)
{
    if (!schedule)
        return;
    struct frs_schedule_store *store = schedule->store;
    void *blocks[] = {
        store->threads.items,
        store->streams.items,
        store->devices.items,
        store->changed_streams,
        store->stream_devices,
        store->first_threads,
        store->call_shapes.items,
        store->op_shapes.items,
        store->call_ids.offsets,
        store->call_ids.by_id,
        store->op_ids.offsets,
        store->op_ids.by_id,
        store->calls,
        store->ops,
        store->links.items,
        store->nodes.items,
        store->edges.items,
        store->turns.items,
        store->lengths.long_ns.items,
        store->queue_depths,
        store->stream_moves,
    };
    for (size_t i = 0; i < FRS_COUNT(blocks); i++)
        free(blocks[i]);
    struct frs_map *maps[] = {&store->thread_by_id, &store->stream_by_id, &store->device_by_id,
                              &store->op_sources, &store->op_gaps};
    for (size_t i = 0; i < FRS_COUNT(maps); i++)
        frs_map_free(maps[i]);
    frs_dictionary_free(&store->call_rows);
    frs_dictionary_free(&store->op_rows);
    frs_topology_free(&store->topology);
    frs_times_clear(&store->recorded);
    free(store);
    free(schedule);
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

static uint32_t op_stream(const struct frs_schedule_store *store, const struct frs_stored_op *op)
{
    /* A graph's nodes may show on the driver's own streams, but the launch's stream orders them. */
    if (op->call != FRS_NONE && store->calls[op->call].is_graph)
        return moved(store, frs_link_of(store, op->call)->stream);
    return moved(store, store->op_shapes.items[op->shape].stream);
}

static int64_t host_cost(const struct frs_schedule *schedule, struct frs_stored_node node)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_call *call = &store->calls[node.item];
    if (call->is_removed && (!call->has_op || node.kind == FRS_NODE_RETURN))
        return 0;
    if (call->is_removed || (call->met_full_queue && schedule->has_launch_queue))
        return llround((double)store->typical_launch_ns * store->host_factor);
    return scaled(store, node.cost, store->host_factor);
}

static void find_ops(const struct frs_schedule_store *store, struct frs_scheduled_call *call)
{
    const struct frs_stored_node *nodes = store->nodes.items;
    uint32_t first = call->node;
    uint32_t last = call->last_node;
    while (first <= last && nodes[first].kind != FRS_NODE_OP)
        first++;
    if (first > last)
        return;
    while (nodes[last].kind != FRS_NODE_OP)
        last--;
    call->first_op = nodes[first].item;
    call->op_count = last - first + 1;
}

struct frs_scheduled_call frs_schedule_call(const struct frs_schedule *schedule, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_call *stored = &store->calls[call];
    const struct frs_call_shape *shape = frs_shape_of(store, call);
    const struct frs_link *link = frs_link_of(store, call);
    int64_t action = shape->row->action;

    bool is_query = frs_action_kind(action) == FRS_CALL_QUERY;
    struct frs_scheduled_call out = {
        .id = frs_index_id(&store->call_ids, call),
        .event_id = link && !frs_takes_address(action) ? link->object : FRS_NULL,
        .shape = shape->row,
        .role = stored->role,
        .certainty = link ? link->certainty : FRS_CERTAIN,
        .thread = shape->thread,
        .stream = moved(store, link ? link->stream : shape->stream),
        .device = link ? link->device : shape->device,
        .source = link ? link->source : FRS_NONE,
        .handover = link ? link->handover : FRS_NONE,
        .node = stored->node,
        .last_node = link ? link->last_node : stored->node + stored->has_op,
        .first_op = FRS_NONE,
        .gap_ns = scaled(store, stored->gap, store->host_factor),
        .cost_ns = host_cost(schedule, store->nodes.items[stored->node]),
        .blocks = stored->waits && !stored->is_removed && (!is_query || stored->ends_polls),
        .is_unreturned = link && link->defect == FRS_DEFECT_UNRETURNED,
        .is_removed = stored->is_idle_poll || (stored->is_removed && !stored->has_op),
        .defect = link ? defect_phrases[link->defect] : NULL,
    };
    if (store->nodes.items[out.last_node].kind == FRS_NODE_RETURN)
        out.cost_ns += host_cost(schedule, store->nodes.items[out.last_node]);
    if (stored->has_op)
        find_ops(store, &out);
    if (out.op_count && !link)
        out.stream = op_stream(store, &store->ops[out.first_op]);
    if (out.stream != FRS_NONE)
        out.device = store->stream_devices[out.stream];
    return out;
}

struct frs_scheduled_op frs_schedule_op(const struct frs_schedule *schedule, uint32_t op)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_op *stored = &store->ops[op];
    const struct frs_op_shape *shape = &store->op_shapes.items[stored->shape];
    return (struct frs_scheduled_op){
        .id = frs_index_id(&store->op_ids, op),
        .shape = shape->row,
        .call = stored->call,
        .node = stored->node,
        .stream = op_stream(store, stored),
        .device = shape->device,
        .duration_ns = scaled(store, store->nodes.items[stored->node].cost, shape->factor),
        .factor = shape->factor,
        .is_untimed = store->recorded.length[stored->node] == FRS_NONE,
    };
}

struct frs_node frs_schedule_node(const struct frs_schedule *schedule, uint32_t node)
{
    const struct frs_schedule_store *store = schedule->store;
    const struct frs_stored_node *stored = &store->nodes.items[node];
    struct frs_node out = {.kind = stored->kind,
                           .call = stored->item,
                           .op = FRS_NONE,
                           .stream = FRS_NONE,
                           .edge_count = stored[1].first_edge - stored->first_edge};
    if (out.kind == FRS_NODE_OP) {
        const struct frs_stored_op *op = &store->ops[stored->item];
        out.op = stored->item;
        out.call = op->call;
        out.stream = op_stream(store, op);
        out.cost_ns = scaled(store, stored->cost, store->op_shapes.items[op->shape].factor);
        out.gap_ns = frs_map_get(&store->op_gaps, out.op, 0);
        if (out.gap_ns && out.edge_count)
            out.gap_ns =
                llround((double)out.gap_ns * store->op_shapes.items[op->shape].unseen_factor);
    } else if (out.kind == FRS_NODE_MARKER) {
        enum frs_role role = store->calls[out.call].role;
        if (role == FRS_ROLE_ENQUEUE || role == FRS_ROLE_RECORD || role == FRS_ROLE_WAIT)
            out.stream = moved(store, frs_link_of(store, out.call)->stream);
    } else {
        out.cost_ns = host_cost(schedule, *stored);
        if (out.kind == FRS_NODE_CALL)
            out.gap_ns = scaled(store, store->calls[out.call].gap, store->host_factor);
    }
    return out;
}

struct frs_edge frs_schedule_edge(const struct frs_schedule *schedule, uint32_t node,
                                  uint32_t index)
{
    const struct frs_schedule_store *store = schedule->store;
    struct frs_stored_edge edge = store->edges.items[store->nodes.items[node].first_edge + index];
    return (struct frs_edge){edge.from, edge.reason, edge.certainty, edge.may_overlap,
                             edge.is_replayed};
}

uint32_t frs_schedule_find_call(const struct frs_schedule *schedule, int64_t id)
{
    return frs_index_find(&schedule->store->call_ids, id);
}

uint32_t frs_schedule_find_op(const struct frs_schedule *schedule, int64_t id)
{
    return frs_index_find(&schedule->store->op_ids, id);
}

uint32_t frs_schedule_find_thread(const struct frs_schedule *schedule, int64_t id)
{
    return frs_map_get(&schedule->store->thread_by_id, id, FRS_NONE);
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
    return frs_turn_giver(schedule->store, frs_shape_of(schedule->store, call)->thread, call);
}

struct frs_schedule_summary frs_schedule_summary(const struct frs_schedule *schedule)
{
    return schedule->store->summary;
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
