/* Adding instructions to a plan, and the pool of events that they use. */
#include "replay/plan/planner.h"

/*
 * An event rests while this many others are used, so that its reuse hardly ever has to wait for
 * another thread to be done with it.
 */
enum {
    EVENT_REST = 256
};

void frs_planner_refuse(struct frs_planner *planner, const char *things, size_t limit)
{
    if (!planner->err)
        planner->err = frs_fail(-E2BIG,
                                "the replay needs more than %zu %s; choose a part with --range, "
                                "--from, --until or --process, or use --device sim",
                                limit, things);
}

void frs_planner_adapt(struct frs_planner *planner, const char *what)
{
    frs_vec_each(adaptation, &planner->plan->adaptations) {
        if (adaptation->what == what) {
            adaptation->count++;
            return;
        }
    }
    frs_planner_ok(planner,
                   frs_vec_push(&planner->plan->adaptations, (struct frs_adaptation){what, 1}));
}

static uint32_t thread_number(struct frs_planner *planner)
{
    struct frs_plan *plan = planner->plan;
    if (planner->thread->number == FRS_NONE) {
        if (plan->threads.count == FRS_PLAN_MAX_THREADS)
            frs_planner_refuse(planner, "host threads", FRS_PLAN_MAX_THREADS);
        planner->thread->number = plan->threads.count;
        frs_planner_ok(planner, frs_vec_push(&plan->threads, FRS_NONE));
    }
    return planner->thread->number;
}

/* The runtime's per-thread stream is a different one in each thread that uses it. */
static void note_user(struct frs_planned_stream *stream, uint32_t thread)
{
    if (stream->thread == FRS_NONE)
        stream->thread = thread;
    if (stream->thread != thread && stream->kind == FRS_STREAM_KIND_PER_THREAD)
        stream->kind = FRS_STREAM_KIND_BLOCKING;
}

uint32_t frs_planner_instruction(struct frs_planner *planner, enum frs_instruction_kind kind,
                                 uint32_t plan_stream, uint32_t object)
{
    struct frs_plan *plan = planner->plan;
    struct frs_planned_thread *thread = planner->thread;
    struct frs_instruction instruction = {.delay_ns = thread->pending_ns,
                                          .call_id = planner->call_id,
                                          .next = FRS_NONE,
                                          .object = object,
                                          .thread = thread_number(planner),
                                          .stream = plan_stream == FRS_NONE ? 0 : plan_stream,
                                          .kind = kind};
    uint32_t number = plan->instructions.count;
    if (number == FRS_PLAN_MAX_INSTRUCTIONS)
        frs_planner_refuse(planner, "calls", FRS_PLAN_MAX_INSTRUCTIONS);
    if (planner->err || !frs_planner_ok(planner, frs_vec_push(&plan->instructions, instruction)))
        return FRS_NONE;
    if (kind == FRS_INSTRUCTION_FOLLOW || kind == FRS_INSTRUCTION_TAKE_OVER)
        plan->instructions.items[object].is_followed = true;
    if (plan_stream != FRS_NONE)
        note_user(&plan->streams.items[plan_stream], instruction.thread);
    if (thread->last_instruction == FRS_NONE)
        plan->threads.items[instruction.thread] = number;
    else
        plan->instructions.items[thread->last_instruction].next = number;
    thread->last_instruction = number;
    thread->pending_ns = 0;
    return number;
}

void frs_planner_follow(struct frs_planner *planner, uint32_t instruction)
{
    if (instruction == FRS_NONE || planner->err)
        return;
    uint64_t leader = planner->plan->instructions.items[instruction].thread;
    uint64_t pair = leader << 32 | thread_number(planner);
    if (leader == planner->thread->number ||
        frs_map_get(&planner->followed, pair, -1) >= instruction)
        return;
    frs_planner_ok(planner, frs_map_put(&planner->followed, pair, instruction));
    frs_planner_instruction(planner, FRS_INSTRUCTION_FOLLOW, FRS_NONE, instruction);
}

uint32_t frs_planner_new_event(struct frs_planner *planner, uint32_t plan_stream, uint32_t flags)
{
    struct frs_plan *plan = planner->plan;
    if (plan->events.count == FRS_PLAN_MAX_EVENTS)
        frs_planner_refuse(planner, "events at once", FRS_PLAN_MAX_EVENTS);
    frs_planner_ok(planner,
                   frs_vec_push(&plan->events, (struct frs_planned_event){plan_stream, flags}));
    frs_planner_ok(planner, frs_vec_push(&planner->event_uses, (struct frs_event_use){0}));
    return planner->err ? FRS_NONE : plan->events.count - 1;
}

/* Each recording thread has its own queues, so that reuse ties no unrelated threads together. */
static uint32_t queue_for(struct frs_planner *planner, uint32_t plan_stream, uint32_t flags)
{
    uint64_t key = (uint64_t)planner->stream_placements[plan_stream] << 32 |
                   thread_number(planner) << 8 | flags;
    size_t number = frs_map_get(&planner->queue_numbers, key, planner->queues.count);
    if (number == planner->queues.count) {
        frs_planner_ok(planner, frs_vec_push(&planner->queues, (struct frs_event_queue){0}));
        frs_planner_ok(planner, frs_map_put(&planner->queue_numbers, key, number));
    }
    return number;
}

static uint32_t take_event(struct frs_planner *planner, uint32_t number, uint32_t plan_stream,
                           uint32_t flags)
{
    struct frs_event_queue *queue = &planner->queues.items[number];
    if (queue->length <= EVENT_REST)
        return frs_planner_new_event(planner, plan_stream, flags);
    uint32_t event = queue->first;
    queue->first = planner->event_uses.items[event].next_free;
    queue->length--;
    frs_planner_follow(planner, planner->event_uses.items[event].last_instruction);
    return event;
}

static void release_event(struct frs_planner *planner, uint32_t event)
{
    const struct frs_event_use *use = &planner->event_uses.items[event];
    if (use->is_shared)
        return;
    struct frs_event_queue *queue = &planner->queues.items[use->queue];
    if (queue->length++ == 0)
        queue->first = event;
    else
        planner->event_uses.items[queue->last].next_free = event;
    queue->last = event;
}

void frs_planner_record(struct frs_planner *planner, uint32_t node, uint32_t flags)
{
    uint32_t plan_stream = planner->plan_streams[node];
    uint32_t queue = queue_for(planner, plan_stream, flags);
    if (planner->err)
        return;
    uint32_t event = take_event(planner, queue, plan_stream, flags);
    uint32_t instruction =
        frs_planner_instruction(planner, FRS_INSTRUCTION_RECORD, plan_stream, event);
    if (planner->err)
        return;
    planner->made_by[node] = instruction;
    planner->event_uses.items[event] =
        (struct frs_event_use){.queue = queue, .last_instruction = instruction};
    if (planner->last_consumers[node])
        frs_planner_ok(planner, frs_map_put(&planner->node_events, node, event));
    else
        release_event(planner, event);
}

void frs_planner_consume(struct frs_planner *planner, enum frs_instruction_kind kind, uint32_t from,
                         uint32_t consumer)
{
    /* It is gone if the consumer has two edges from one node. */
    uint32_t event = frs_map_get(&planner->node_events, from, FRS_NONE);
    if (event == FRS_NONE)
        return;
    uint32_t plan_stream =
        kind == FRS_INSTRUCTION_WAIT ? planner->plan_streams[consumer] : FRS_NONE;
    uint32_t instruction = frs_planner_instruction(planner, kind, plan_stream, event);
    if (planner->err)
        return;
    const struct frs_instruction *instructions = planner->plan->instructions.items;
    struct frs_event_use *use = &planner->event_uses.items[event];
    use->is_shared |= use->is_consumed && instructions[use->last_instruction].thread !=
                                              instructions[instruction].thread;
    use->is_consumed = true;
    use->last_instruction = instruction;
    if (planner->last_consumers[from] == consumer) {
        frs_map_remove(&planner->node_events, from);
        release_event(planner, event);
    }
}
