/* What ops contend or wait for besides their edges: copy engines, SMs and peers on other ranks. */
#include <math.h>

#include "schedule/simulate/engine.h"

static bool is_before(struct frs_pending a, struct frs_pending b)
{
    /* At one instant, kernels end before others arrive, and those arrive in call order. */
    return a.ns != b.ns ? a.ns < b.ns : (uint32_t)(a.op + 1) < (uint32_t)(b.op + 1);
}

static int push(struct frs_engine *engine, struct frs_pending pending)
{
    if (frs_vec_push(&engine->heap, pending))
        return -ENOMEM;
    struct frs_pending *heap = engine->heap.items;
    size_t at = engine->heap.count - 1;
    for (; at > 0 && is_before(pending, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = pending;
    return 0;
}

static struct frs_pending pop(struct frs_engine *engine)
{
    struct frs_pending *heap = engine->heap.items;
    struct frs_pending first = heap[0];
    size_t count = --engine->heap.count;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static int run_alone(struct frs_engine *engine, uint32_t op, int64_t start_ns)
{
    struct frs_scheduled_op info = frs_schedule_op(engine->schedule, op);
    return frs_engine_finish(
        engine, info.node,
        (struct frs_interval){start_ns, frs_add_capped(start_ns, info.duration_ns)});
}

static int run_copy(struct frs_engine *engine, uint32_t op, int64_t ready_ns)
{
    struct frs_scheduled_op info = frs_schedule_op(engine->schedule, op);
    frs_copy_engines *engines = &engine->devices[info.device].engines[frs_bus_of(info.shape)];
    int64_t *chosen = NULL;
    frs_vec_each(free_ns, engines)
        if (!chosen || *free_ns < *chosen)
            chosen = free_ns;
    if (!chosen || (*chosen > ready_ns &&
                    (int64_t)engines->count < engine->model->devices[info.device].copy_engines)) {
        if (frs_vec_push(engines, 0))
            return -ENOMEM;
        chosen = &engines->items[engines->count - 1];
    }
    int64_t start_ns = FRS_MAX(ready_ns, *chosen);
    *chosen = frs_add_capped(start_ns, info.duration_ns);
    return run_alone(engine, op, start_ns);
}

static double work_left(const struct frs_engine *engine, const struct frs_resident *kernel)
{
    return (double)frs_schedule_op(engine->schedule, kernel->op).duration_ns *
               engine->solo_shares[kernel->op] -
           kernel->done_ns;
}

/* Ends the kernels that are done, and foresees when the next will be. */
static int update_pool(struct frs_engine *engine, uint32_t device)
{
    struct frs_device_state *state = &engine->devices[device];
    struct frs_sm_pool *pool = &state->pool;
    for (size_t i = 0; i < pool->kernels.count;) {
        struct frs_resident kernel = pool->kernels.items[i];
        if (kernel.start_ns == FRS_NULL ||
            (work_left(engine, &kernel) >= 1 && pool->now_ns < FRS_MAX_TIME_NS)) {
            i++;
            continue;
        }
        frs_pool_remove(pool, i);
        i = 0;
        int err = frs_engine_finish(engine, frs_schedule_op(engine->schedule, kernel.op).node,
                                    (struct frs_interval){kernel.start_ns, pool->now_ns});
        if (err)
            return err;
    }
    double soonest_ns = (double)FRS_MAX_TIME_NS;
    frs_vec_each(kernel, &pool->kernels)
        if (kernel->rate > 0)
            soonest_ns = fmin(soonest_ns, work_left(engine, kernel) / kernel->rate);
    state->next_end_ns = pool->now_ns + FRS_MAX(llround(soonest_ns), 1);
    return pool->kernels.count
               ? push(engine, (struct frs_pending){state->next_end_ns, FRS_NONE, device})
               : 0;
}

static int run_kernel(struct frs_engine *engine, struct frs_pending pending)
{
    struct frs_sm_pool *pool = &engine->devices[pending.device].pool;
    if (pending.op == FRS_NONE && pending.ns != engine->devices[pending.device].next_end_ns)
        return 0;
    frs_pool_advance(pool, FRS_MAX(pending.ns, pool->now_ns));
    if (pending.op != FRS_NONE) {
        const struct frs_schedule *schedule = engine->schedule;
        int is_full = frs_pool_add(pool, frs_resident_of(schedule, pending.op, schedule->streams));
        if (is_full)
            return is_full < 0 ? is_full : run_alone(engine, pending.op, pending.ns);
    }
    return update_pool(engine, pending.device);
}

/* Ends the peers that have arrived: together, or if the meeting was abandoned, each by itself. */
static int release_peers(struct frs_engine *engine, const struct frs_meeting *meeting)
{
    const struct frs_collective *list = engine->collectives.list.items;
    int err = 0;
    for (size_t i = meeting->first; !err && i < meeting->first + list[meeting->first].peer_count;
         i++) {
        int64_t start_ns = engine->arrivals[i];
        if (start_ns == FRS_NULL)
            continue;
        engine->arrivals[i] = FRS_NULL;
        if (meeting->is_abandoned) {
            err = run_alone(engine, list[i].op, start_ns);
            continue;
        }
        struct frs_scheduled_op op = frs_schedule_op(engine->schedule, list[i].op);
        int64_t joint_ns = llround((double)list[i].joint_ns * op.factor);
        engine->out->joined_collectives++;
        err = frs_engine_finish(
            engine, op.node,
            (struct frs_interval){start_ns, frs_add_capped(meeting->last_ns, joint_ns)});
    }
    return err;
}

static int arrive(struct frs_engine *engine, size_t index, int64_t ready_ns)
{
    const struct frs_collective *collective = &engine->collectives.list.items[index];
    struct frs_meeting *meeting = &engine->meetings[collective->group];
    int err = meeting->last_ns == FRS_NULL ? frs_vec_push(&engine->opened, collective->group) : 0;
    meeting->last_ns = FRS_MAX(meeting->last_ns, ready_ns);
    meeting->missing--;
    if (collective->joint_ns != FRS_NULL)
        engine->arrivals[index] = ready_ns;
    else if (!err) /* it did not wait for all its peers, though they may have waited for it */
        err = run_alone(engine, collective->op, ready_ns);
    return err || (meeting->missing && !meeting->is_abandoned) ? err
                                                               : release_peers(engine, meeting);
}

int frs_resources_submit(struct frs_engine *engine, uint32_t op, int64_t ready_ns)
{
    int64_t collective = frs_map_get(&engine->collective_of, op, -1);
    if (collective >= 0)
        return arrive(engine, collective, ready_ns);
    uint32_t device = frs_device_of_op(engine->schedule, op);
    bool takes_engine = frs_bus_of(frs_shape_of_op(engine->schedule, op)) != FRS_BUS_NONE &&
                        device != FRS_NONE && engine->model->devices[device].copy_engines > 0;
    bool takes_sms = engine->solo_shares && engine->solo_shares[op] > 0;
    if (engine->options.stream_order_only || !(takes_engine || takes_sms))
        return run_alone(engine, op, ready_ns);
    return push(engine, (struct frs_pending){ready_ns, op, device});
}

int frs_resources_step(struct frs_engine *engine)
{
    if (engine->heap.count) {
        struct frs_pending next = pop(engine);
        bool is_copy = next.op != FRS_NONE &&
                       frs_bus_of(frs_shape_of_op(engine->schedule, next.op)) != FRS_BUS_NONE;
        int err = is_copy ? run_copy(engine, next.op, next.ns) : run_kernel(engine, next);
        return err ? err : 1;
    }
    /* Nothing else can move, so peers were matched wrongly, or a what-if put them in a deadlock. */
    while (engine->next_opened < engine->opened.count) {
        struct frs_meeting *meeting =
            &engine->meetings[engine->opened.items[engine->next_opened++]];
        if (meeting->missing) {
            meeting->is_abandoned = true;
            int err = release_peers(engine, meeting);
            return err ? err : 1;
        }
    }
    return 0;
}

static int plan_meetings(struct frs_engine *engine)
{
    int err = frs_match_collectives(engine->schedule, &engine->collectives);
    size_t count = engine->collectives.list.count;
    if (err || !count)
        return err;
    engine->meetings = calloc(count, sizeof *engine->meetings);
    engine->arrivals = calloc(count, sizeof *engine->arrivals);
    if (!engine->meetings || !engine->arrivals)
        return frs_fail_memory();
    for (size_t i = count; !err && i-- > 0;) {
        const struct frs_collective *collective = &engine->collectives.list.items[i];
        struct frs_meeting *meeting = &engine->meetings[collective->group];
        meeting->first = i;
        meeting->last_ns = engine->arrivals[i] = FRS_NULL;
        if (collective->transfer_ns == FRS_NULL)
            continue;
        meeting->missing++;
        err = frs_map_put(&engine->collective_of, collective->op, (int64_t)i);
    }
    return err;
}

int frs_resources_init(struct frs_engine *engine)
{
    engine->devices = calloc(engine->schedule->device_count + 1, sizeof *engine->devices);
    if (!engine->devices)
        return frs_fail_memory();
    if (engine->options.stream_order_only)
        return 0;
    int err =
        engine->options.footprint ? frs_solo_shares(engine->schedule, &engine->solo_shares) : 0;
    return err ? err : plan_meetings(engine);
}

void frs_resources_free(struct frs_engine *engine)
{
    for (uint32_t i = 0; engine->devices && i < engine->schedule->device_count; i++) {
        frs_vec_free(&engine->devices[i].pool.kernels);
        frs_vec_free(&engine->devices[i].engines[FRS_BUS_UPLOAD]);
        frs_vec_free(&engine->devices[i].engines[FRS_BUS_DOWNLOAD]);
    }
    free(engine->devices);
    free(engine->solo_shares);
    free(engine->meetings);
    free(engine->arrivals);
    frs_vec_free(&engine->heap);
    frs_vec_free(&engine->opened);
    frs_vec_free(&engine->collectives.list);
    frs_map_free(&engine->collective_of);
}
