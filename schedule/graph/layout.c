/* Decides what each call does, and makes its nodes. Their edges and costs come later. */
#include <sys/mman.h>
#include <unistd.h>

#include "schedule/graph/build.h"
#include "schema/blocking.h"

enum {
    CALLS_BETWEEN_GIVING_BACK = 1 << 18
};

struct plan {
    enum frs_role role;
    bool is_inferred; /* that it blocks */
    enum frs_defect defect;
    bool has_marker; /* before its ops */
    bool is_graph;
    bool has_return;
    bool waits_for_ops;
};

/* When a copy or a memset blocks the host. Where CUDA says that it "may", timing decides later. */
static void plan_transfer(struct plan *plan, const struct frs_call_row *call,
                          const struct frs_op_row *op)
{
    int64_t flags = call->flags == FRS_NULL ? 0 : call->flags;
    if (op->kind == FRS_OP_MEMCPY && op->direction == FRS_DIRECTION_HTOD &&
        op->src_kind == FRS_MEMORY_KIND_PAGEABLE) {
        /* It returns once the data is staged, which can be before the copy ends. */
        plan->has_return = plan->has_marker = true;
        plan->is_inferred = !(flags & FRS_CALL_FLAG_SYNCHRONOUS);
        return;
    }
    bool is_transfer = op->kind == FRS_OP_MEMCPY || op->kind == FRS_OP_MEMSET;
    int64_t action = op->kind == FRS_OP_MEMCPY ? FRS_ACTION_MEMCPY : FRS_ACTION_MEMSET;
    bool by_rule = is_transfer && frs_call_blocks(action, flags, op) == 1;
    plan->has_return = plan->waits_for_ops = call->blocking == 1 || by_rule;
    plan->is_inferred = by_rule && call->blocking == 0;
}

static struct plan plan_enqueue(const struct frs_call_row *call, const struct frs_op_row *last_op)
{
    struct plan plan = {.role = FRS_ROLE_ENQUEUE};
    if (call->action == FRS_ACTION_GRAPH_LAUNCH) {
        plan.is_graph = plan.has_marker = true;
        plan.has_return = plan.waits_for_ops = call->blocking == 1;
    } else {
        plan_transfer(&plan, call, last_op);
    }
    return plan;
}

static struct plan plan_without_ops(const struct frs_call_row *call, int64_t address)
{
    struct plan mark = {.role = FRS_ROLE_RECORD, .has_marker = true};
    struct plan sync = {.role = FRS_ROLE_SYNC_STREAM, .has_marker = true, .has_return = true};
    struct plan host = {.role = FRS_ROLE_HOST};
    switch (call->action) {
    case FRS_ACTION_MEMCPY:
    case FRS_ACTION_MEMSET: /* empty ones, and copies within the host, leave no op */
        return call->blocking == 1 && call->stream_id != FRS_NULL ? sync : host;
    case FRS_ACTION_LAUNCH:
    case FRS_ACTION_HOST_FN:
    case FRS_ACTION_GRAPH_LAUNCH:
        host.defect = FRS_DEFECT_NO_OP;
        return host;
    case FRS_ACTION_PREFETCH:
        mark.defect = FRS_DEFECT_PREFETCH;
        return mark;
    case FRS_ACTION_SEMAPHORE_SIGNAL:
    case FRS_ACTION_SEMAPHORE_WAIT:
        mark.defect = FRS_DEFECT_EXTERNAL;
        return mark;
    case FRS_ACTION_EVENT_RECORD:
    case FRS_ACTION_CONTEXT_RECORD:
    case FRS_ACTION_WRITE_VALUE:
    case FRS_ACTION_STREAM_MARKER:
    case FRS_ACTION_ALLOC_ASYNC:
    case FRS_ACTION_FREE_ASYNC:
        return mark;
    case FRS_ACTION_STREAM_WAIT:
    case FRS_ACTION_CONTEXT_WAIT:
    case FRS_ACTION_WAIT_VALUE:
        return (struct plan){.role = FRS_ROLE_WAIT, .has_marker = true};
    case FRS_ACTION_STREAM_QUERY:
        return call->stream_id == FRS_NULL ? host : sync;
    case FRS_ACTION_STREAM_SYNC:
        return sync;
    case FRS_ACTION_EVENT_QUERY:
    case FRS_ACTION_EVENT_SYNC:
        return (struct plan){.role = FRS_ROLE_SYNC_EVENT, .has_return = true};
    case FRS_ACTION_FREE:
    case FRS_ACTION_FREE_HOST:
        sync.role = FRS_ROLE_SYNC_DEVICE;
        /* Freeing NULL waits for nothing, and imported traces do not say what was freed. */
        sync.is_inferred = call->blocking != 1 || address <= 0;
        return call->blocking == 0 ? host : sync;
    case FRS_ACTION_DEVICE_SYNC:
        sync.role = FRS_ROLE_SYNC_DEVICE;
        return sync;
    default:
        return host;
    }
}

static struct plan plan_call(const struct frs_schedule_store *store, const struct frs_loaded *call,
                             const struct frs_loaded *last_op)
{
    const struct frs_call_shape *shape = &store->call_shapes.items[call->shape];
    const struct frs_call_row *row = shape->row;
    bool failed = row->result != FRS_NULL && row->result != FRS_RESULT_SUCCESS;
    bool is_captured = frs_has_flag(row->flags, FRS_CALL_FLAG_CAPTURED);
    bool names_nothing = row->action == FRS_ACTION_EVENT_QUERY && call->link == FRS_NONE &&
                         shape->source_stream == FRS_NONE;
    struct plan plan = {.role = FRS_ROLE_HOST};
    if (last_op)
        plan = plan_enqueue(row, store->op_shapes.items[last_op->shape].row);
    else if (!failed && !is_captured && !names_nothing)
        plan = plan_without_ops(
            row, call->link == FRS_NONE ? FRS_NULL : store->links.items[call->link].object);
    if (last_op && shape->launches_block && !store->op_shapes.items[last_op->shape].is_on_cpu)
        plan.has_return = plan.waits_for_ops = true;
    if (call->length == FRS_NONE)
        plan.defect = FRS_DEFECT_UNRETURNED;
    return plan;
}

struct layout {
    struct frs_schedule_store *store;
    struct frs_load *load;
    size_t next_op;
};

static size_t count_ops(const struct frs_load *load, size_t first, uint32_t place)
{
    size_t end = first;
    while (end < load->ops.count && load->ops.items[end].place == place)
        end++;
    return end - first;
}

static int add_node(struct layout *layout, enum frs_node_kind kind, uint32_t item,
                    struct frs_interval time)
{
    struct frs_schedule_store *store = layout->store;
    return frs_times_set(&store->recorded, frs_nodes_add(&store->nodes, kind, item), time);
}

static int add_ops(struct layout *layout, size_t count, uint32_t call)
{
    struct frs_schedule_store *store = layout->store;
    int err = 0;
    for (size_t end = layout->next_op + count; !err && layout->next_op < end; layout->next_op++) {
        const struct frs_loaded *op = &layout->load->ops.items[layout->next_op];
        store->ops[layout->next_op] =
            (struct frs_stored_op){store->nodes.count, call, op->shape,
                                   .is_in_graph = call != FRS_NONE && store->calls[call].is_graph};
        err = add_node(layout, FRS_NODE_OP, layout->next_op,
                       (struct frs_interval){op->start_ns, frs_loaded_end(store, op)});
    }
    return err;
}

/* Gives a call that has no link this one, or with FRS_NONE a new one. */
static int attach_link(struct frs_schedule_store *store, uint32_t call, uint32_t link)
{
    int err = link == FRS_NONE ? frs_link_add(store, FRS_NULL, &link) : 0;
    if (err)
        return err;
    store->links.items[link].shape = store->calls[call].shape_or_link;
    store->calls[call].shape_or_link = link;
    store->calls[call].has_link = true;
    return 0;
}

static int add_link(struct layout *layout, uint32_t index, const struct plan *plan, size_t op_count)
{
    struct frs_schedule_store *store = layout->store;
    int err = attach_link(store, index, layout->load->calls.items[index].link);
    if (err)
        return err;
    struct frs_link *link = frs_link_of(store, index);
    const struct frs_call_shape *shape = frs_call_shape(store, index);
    link->stream = shape->stream;
    link->device = shape->device;
    if (op_count && (!plan->is_graph || link->stream == FRS_NONE))
        link->stream = frs_op_shape(store, layout->next_op - op_count)->stream;
    link->last_node = store->nodes.count - 1;
    link->defect = plan->defect;
    return 0;
}

static int add_call(struct layout *layout, uint32_t index)
{
    struct frs_schedule_store *store = layout->store;
    const struct frs_loaded *call = &layout->load->calls.items[index];
    size_t op_count = count_ops(layout->load, layout->next_op, 2 * index + 1);
    struct plan plan = plan_call(
        store, call, op_count ? &layout->load->ops.items[layout->next_op + op_count - 1] : NULL);
    store->calls[index] = (struct frs_stored_call){.node = store->nodes.count,
                                                   .shape_or_link = call->shape,
                                                   .role = plan.role,
                                                   .is_inferred = plan.is_inferred,
                                                   .has_op = op_count > 0,
                                                   .is_graph = plan.is_graph,
                                                   .waits = plan.has_return,
                                                   .waits_for_ops = plan.waits_for_ops};
    struct frs_interval whole = {call->start_ns, frs_loaded_end(store, call)};
    struct frs_interval entry = {call->start_ns, call->start_ns};
    int err = add_node(layout, FRS_NODE_CALL, index, plan.has_return ? entry : whole);
    if (!err && plan.has_marker)
        err = add_node(layout, FRS_NODE_MARKER, index, entry);
    err = err ? err : add_ops(layout, op_count, index);
    if (!err && plan.is_graph)
        err = add_node(layout, FRS_NODE_MARKER, index, entry);
    if (!err && plan.has_return)
        err = add_node(layout, FRS_NODE_RETURN, index, whole);
    bool is_simple = call->link == FRS_NONE && op_count <= 1 && !plan.has_marker &&
                     !plan.has_return && !plan.defect;
    return err || is_simple ? err : add_link(layout, index, &plan, op_count);
}

static int allocate(struct frs_schedule_store *store, const struct frs_load *load)
{
    size_t most_nodes = 4 * load->calls.count + load->ops.count;
    store->calls = calloc(load->calls.count + 1, sizeof *store->calls);
    store->ops = calloc(load->ops.count + 1, sizeof *store->ops);
    int err =
        store->calls && store->ops ? frs_nodes_init(&store->nodes, most_nodes) : frs_fail_memory();
    return err ? err : frs_times_init(&store->recorded, most_nodes);
}

static int link_handover(struct frs_schedule *schedule, const struct frs_turn *turn)
{
    struct frs_schedule_store *store = schedule->store;
    struct frs_scheduled_call call = frs_schedule_call(schedule, turn->first_call);
    int err = store->calls[turn->first_call].has_link
                  ? 0
                  : attach_link(store, turn->first_call, FRS_NONE);
    if (err)
        return err;
    struct frs_link *link = frs_link_of(store, turn->first_call);
    link->stream = call.stream;
    link->device = call.device;
    link->last_node = call.last_node;
    link->handover = turn->from_call;
    return 0;
}

/* Returns the pages of rows that have been laid out, so that both forms are never held in full. */
static void give_back(struct frs_loaded *rows, size_t count)
{
    uintptr_t page = sysconf(_SC_PAGESIZE);
    uintptr_t first = ((uintptr_t)rows + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)rows + count * sizeof *rows) / page * page;
    if (end > first)
        madvise((void *)first, end - first, MADV_DONTNEED);
}

int frs_schedule_lay_out(struct frs_schedule *schedule, struct frs_load *load)
{
    struct frs_schedule_store *store = schedule->store;
    struct layout layout = {store, load, 0};
    int err = allocate(store, load);
    for (uint32_t i = 0; !err && i <= load->calls.count; i++) {
        err = add_ops(&layout, count_ops(load, layout.next_op, 2 * i), FRS_NONE);
        if (!err && i < load->calls.count)
            err = add_call(&layout, i);
        if (i % CALLS_BETWEEN_GIVING_BACK == 0) {
            give_back(load->calls.items, i);
            give_back(load->ops.items, layout.next_op);
        }
    }
    schedule->call_count = load->calls.count;
    schedule->op_count = load->ops.count;
    schedule->node_count = store->nodes.count;
    for (size_t i = 0; !err && i < store->turns.count; i++)
        err = link_handover(schedule, &store->turns.items[i]);
    return err;
}
