/*
 * Walks the graph, and times each node once its predecessors have their times. Only ops that
 * contend for something need a clock: resources.c decides those, earliest first, whenever the walk
 * can get no further.
 */
#include "common/bits.h"
#include "schedule/simulate/engine.h"

/* A node that cannot be timed yet is parked in a list on a predecessor. */
static int park(struct frs_engine *engine, uint32_t node, uint32_t predecessor)
{
    struct frs_times *times = engine->out->times;
    struct frs_parking own = frs_times_parking(times, node);
    struct frs_parking other = frs_times_parking(times, predecessor);
    own.next_waiter = other.first_waiter;
    other.first_waiter = node;
    frs_times_set_parking(times, node, own);
    frs_times_set_parking(times, predecessor, other);
    return 0;
}

int frs_engine_finish(struct frs_engine *engine, uint32_t node, struct frs_interval time)
{
    for (uint32_t waiter = frs_times_parking(engine->out->times, node).first_waiter;
         waiter != FRS_NONE; waiter = frs_times_parking(engine->out->times, waiter).next_waiter)
        if (frs_vec_push(&engine->woken, waiter))
            return -ENOMEM;
    frs_bit_set(engine->is_timed, node);
    return frs_times_set(engine->out->times, node, time);
}

struct walk {
    struct frs_engine engine;
    /* By op, and only where the rule applies; FRS_NONE for none. */
    uint32_t *queue_heads;     /* the node that must end before its launch finds room */
    uint32_t *earlier_kernels; /* the node that must start first, with one connection */
};

static bool is_obeyed(const struct frs_engine *engine, struct frs_edge edge)
{
    if (!engine->options.stream_order_only)
        return edge.is_replayed;
    return edge.reason == FRS_REASON_STREAM || edge.reason == FRS_REASON_GRAPH ||
           edge.reason == FRS_REASON_LAUNCH || edge.reason == FRS_REASON_THREAD;
}

/* The node that a launch or a kernel waits for in the driver, by no edge of the graph. */
static uint32_t hidden_predecessor(const struct walk *walk, const struct frs_node *info)
{
    if (info->kind == FRS_NODE_OP)
        return walk->earlier_kernels ? walk->earlier_kernels[info->op] : FRS_NONE;
    if (info->kind != FRS_NODE_CALL || !walk->queue_heads)
        return FRS_NONE;
    uint32_t op = frs_schedule_call(walk->engine.schedule, info->call).first_op;
    return op == FRS_NONE ? FRS_NONE : walk->queue_heads[op];
}

static int try_node(struct walk *walk, uint32_t node)
{
    struct frs_engine *engine = &walk->engine;
    struct frs_node info = frs_schedule_node(engine->schedule, node);
    int64_t start_ns = 0;
    /* From the last edge back, since the last is the likeliest to be timed last. */
    for (uint32_t i = info.edge_count; i-- > 0;) {
        struct frs_edge edge = frs_schedule_edge(engine->schedule, node, i);
        if (!is_obeyed(engine, edge))
            continue;
        if (!frs_bit(engine->is_timed, edge.from))
            return park(engine, node, edge.from);
        struct frs_interval source = frs_times_get(engine->out->times, edge.from);
        int64_t release_ns = frs_release_time(engine->schedule, engine->model, &info, edge, source);
        start_ns = FRS_MAX(start_ns, release_ns);
    }
    start_ns = frs_add_capped(start_ns, info.gap_ns);
    struct frs_interval hidden = {0, 0};
    uint32_t predecessor = hidden_predecessor(walk, &info);
    if (predecessor != FRS_NONE) {
        if (!frs_bit(engine->is_timed, predecessor))
            return park(engine, node, predecessor);
        hidden = frs_times_get(engine->out->times, predecessor);
    }
    if (info.kind == FRS_NODE_OP)
        return frs_resources_submit(engine, info.op, FRS_MAX(start_ns, hidden.start_ns));
    int64_t end_ns = frs_add_capped(FRS_MAX(start_ns, hidden.end_ns), info.cost_ns);
    return frs_engine_finish(engine, node, (struct frs_interval){start_ns, end_ns});
}

static int run(struct walk *walk)
{
    struct frs_engine *engine = &walk->engine;
    int err = 0;
    for (uint32_t node = 0; !err && node < engine->schedule->node_count; node++)
        err = try_node(walk, node);
    while (!err) {
        if (engine->woken.count) {
            err = try_node(walk, engine->woken.items[--engine->woken.count]);
            continue;
        }
        int moved = frs_resources_step(engine);
        if (moved <= 0)
            return moved;
    }
    return err;
}

/* A node that was never reached must not show its parking as a time. */
static int clear_unreached(struct frs_engine *engine)
{
    int err = 0;
    for (uint32_t node = 0; !err && node < engine->schedule->node_count; node++)
        if (!frs_bit(engine->is_timed, node))
            err =
                frs_times_set(engine->out->times, node, (struct frs_interval){FRS_NULL, FRS_NULL});
    return err;
}

static int set_by_op(const struct frs_schedule *schedule, uint32_t **array, uint32_t op,
                     uint32_t node)
{
    if (!*array && !(*array = frs_nones(schedule->op_count)))
        return -ENOMEM;
    (*array)[op] = node;
    return 0;
}

/* The last op of each of a stream's latest launches, as a ring once it is full. */
struct queue {
    FRS_VEC(uint32_t) launches;
    size_t oldest;
};

static int enqueue(struct walk *walk, struct queue *queue, const struct frs_scheduled_call *call)
{
    const struct frs_schedule *schedule = walk->engine.schedule;
    int64_t depth =
        walk->engine.model->devices[frs_device_slot(schedule, call->device)].queue_depth;
    uint32_t last = frs_schedule_op(schedule, call->first_op + call->op_count - 1).node;
    if (depth <= 0)
        return 0;
    if ((int64_t)queue->launches.count < depth)
        return frs_vec_push(&queue->launches, last);
    uint32_t *slot = &queue->launches.items[queue->oldest++ % depth];
    int err = set_by_op(schedule, &walk->queue_heads, call->first_op, *slot);
    *slot = last;
    return err;
}

static int find_queue_heads(struct walk *walk)
{
    const struct frs_schedule *schedule = walk->engine.schedule;
    struct queue *queues = calloc(schedule->stream_count + 1, sizeof *queues);
    int err = queues ? 0 : frs_fail_memory();
    for (uint32_t i = 0; !err && i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        if (call.op_count && call.stream != FRS_NONE)
            err = enqueue(walk, &queues[call.stream], &call);
    }
    for (uint32_t i = 0; queues && i < schedule->stream_count; i++)
        frs_vec_free(&queues[i].launches);
    free(queues);
    return err;
}

static int find_earlier_kernels(struct walk *walk)
{
    const struct frs_schedule *schedule = walk->engine.schedule;
    struct frs_map last_kernels = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        uint32_t slot = frs_device_slot(schedule, frs_device_of_op(schedule, i));
        if (!walk->engine.model->devices[slot].has_one_connection ||
            frs_shape_of_op(schedule, i)->kind != FRS_OP_KERNEL)
            continue;
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        err = set_by_op(schedule, &walk->earlier_kernels, i,
                        frs_map_get(&last_kernels, op.device, FRS_NONE));
        err = err ? err : frs_map_put(&last_kernels, op.device, op.node);
    }
    frs_map_free(&last_kernels);
    return err;
}

int frs_simulate(const struct frs_schedule *schedule, const struct frs_model *model,
                 const struct frs_simulate_options *options, struct frs_simulation *out)
{
    struct walk walk = {.engine = {.schedule = schedule, .model = model, .out = out}};
    if (options)
        walk.engine.options = *options;
    *out = (struct frs_simulation){0};
    walk.engine.is_timed = frs_bits_new(schedule->node_count);
    int err = walk.engine.is_timed ? frs_resources_init(&walk.engine) : frs_fail_memory();
    if (!walk.engine.options.stream_order_only) {
        err = err || !schedule->has_launch_queue ? err : find_queue_heads(&walk);
        err = err ? err : find_earlier_kernels(&walk);
    }
    err = err ? err : frs_times_create(schedule, &out->times);
    err = err ? err : run(&walk);
    err = err ? err : clear_unreached(&walk.engine);
    out->fixed_collectives = frs_schedule_summary(schedule).collectives - out->joined_collectives;
    frs_resources_free(&walk.engine);
    frs_vec_free(&walk.engine.woken);
    free(walk.engine.is_timed);
    free(walk.queue_heads);
    free(walk.earlier_kernels);
    if (err) {
        frs_times_free(out->times);
        out->times = NULL;
    }
    return err;
}
