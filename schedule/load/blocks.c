#include "schedule/load/blocks.h"

#include "schedule/load/recorded.h"

/* Uploads up to this size are copied into the command buffer, and wait for nothing. */
#define INLINE_BYTES (64 << 10)

/* A call that only may block, or a query of unknown result, stands if the times bear it out. */
static void confirm_block(struct frs_schedule *schedule, uint32_t index,
                          const struct frs_scheduled_call *call)
{
    struct frs_listed_call *listed = &schedule->list.calls.items[index];
    struct frs_interval time = frs_times_of_call(schedule, schedule->recorded, index);
    struct frs_edge edge;
    int64_t done_ns = FRS_NULL;
    frs_last_edge(schedule, schedule->recorded, call->last_node, &edge, &done_ns);
    if (call->is_unreturned)
        return;
    listed->waits = done_ns <= time.end_ns + FRS_ROUNDING_NS;
    if (!listed->waits || !call->op_count || listed->waits_for_ops)
        return;
    struct frs_scheduled_op upload = frs_schedule_op(schedule, call->first_op);
    listed->waits = upload.shape->bytes > INLINE_BYTES;
}

static bool polls_the_same(const struct frs_scheduled_call *a, const struct frs_scheduled_call *b)
{
    return a->shape->action == b->shape->action && a->event_id == b->event_id &&
           a->stream == b->stream && (a->event_id != FRS_NULL || a->stream != FRS_NONE);
}

/* A thread that polls one object, and does nothing else until it is ready, waits for it. */
static void mark_polls(struct frs_schedule *schedule, uint32_t *first_polls,
                       uint32_t *previous_calls, uint32_t index,
                       const struct frs_scheduled_call *call)
{
    struct frs_listed_call *calls = schedule->list.calls.items;
    uint32_t *first = &first_polls[call->thread];
    bool is_query = frs_action_kind(call->shape->action) == FRS_CALL_QUERY;
    if (*first != FRS_NONE) {
        struct frs_scheduled_call earlier = frs_schedule_call(schedule, *first);
        if (!is_query || !polls_the_same(&earlier, call))
            *first = FRS_NONE;
    }
    if (!is_query)
        return;
    if (!calls[index].waits) {
        *first = *first == FRS_NONE ? index : *first;
    } else if (*first != FRS_NONE && !calls[index].is_unresolved) {
        calls[index].ends_polls = true;
        for (uint32_t poll = previous_calls[index]; poll != *first; poll = previous_calls[poll])
            calls[poll].is_removed = true;
        *first = FRS_NONE;
    }
}

int frs_settle_blocks(struct frs_schedule *schedule)
{
    uint32_t *first_polls = frs_index_array(schedule->thread_count);
    uint32_t *last_calls = frs_index_array(schedule->thread_count);
    uint32_t *previous_calls = frs_index_array(schedule->call_count);
    int result = first_polls && last_calls && previous_calls ? 0 : -ENOMEM;
    for (uint32_t i = 0; result >= 0 && i < schedule->call_count; i++) {
        const struct frs_listed_call *listed = &schedule->list.calls.items[i];
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        bool waited = listed->waits;
        bool is_unsure = frs_action_kind(call.shape->action) == FRS_CALL_QUERY
                             ? call.shape->result == FRS_NULL
                             : call.certainty == FRS_INFERRED;
        if (waited && is_unsure)
            confirm_block(schedule, i, &call);
        previous_calls[i] = last_calls[call.thread];
        last_calls[call.thread] = i;
        mark_polls(schedule, first_polls, previous_calls, i, &call);
        result |= listed->waits != waited || listed->ends_polls;
    }
    free(first_polls);
    free(last_calls);
    free(previous_calls);
    return result;
}
