/* Whether what a sync or a wait is for may still be pending, by the certain order alone. */
#include "analysis/gate/subject.h"

enum {
    MAX_LOOKS = 200
};

struct lookout {
    struct frs_subject *subject;
    /* What comes before either is no news: the call's entry, and for a wait, its stream's tail. */
    uint32_t entry, tail;
    int budget;
};

/* Markers are not work, so it looks behind them, as far as its budget allows. */
static bool may_be_pending(struct lookout *lookout, uint32_t node)
{
    struct frs_subject *subject = lookout->subject;
    struct frs_node facts = frs_schedule_node(subject->schedule, node);
    if (node == lookout->tail || frs_order_precedes(subject->certain_order, node, lookout->entry) ||
        (lookout->tail != FRS_NONE &&
         frs_order_precedes(subject->certain_order, node, lookout->tail)))
        return false;
    if (facts.kind == FRS_NODE_OP || --lookout->budget < 0)
        return true;
    for (uint32_t i = 0; i < facts.edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(subject->schedule, node, i);
        bool is_host_side = edge.reason >= FRS_REASON_LAUNCH;
        if (!is_host_side && may_be_pending(lookout, edge.from))
            return true;
    }
    return false;
}

/* The node before this one in its stream or its thread; FRS_NONE if it is the first. */
static uint32_t previous_node(const struct frs_schedule *schedule, uint32_t node,
                              enum frs_reason lane)
{
    for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, node, i);
        if (edge.reason == lane)
            return edge.from;
    }
    return FRS_NONE;
}

/* What its own thread last put on a wait's stream. What others put there depends on timing. */
static uint32_t own_predecessor(const struct frs_schedule *schedule,
                                const struct frs_scheduled_call *wait)
{
    uint32_t node = wait->last_node;
    for (int step = 0; step < MAX_LOOKS; step++) {
        node = previous_node(schedule, node, FRS_REASON_STREAM);
        uint32_t call = node == FRS_NONE ? FRS_NONE : frs_schedule_node(schedule, node).call;
        if (call == FRS_NONE || frs_thread_of_call(schedule, call) == wait->thread)
            return node;
    }
    return FRS_NONE;
}

/* An async download to pageable memory has done the waiting that the sync after it asks for. */
static bool completes_async_copy(const struct frs_schedule *schedule,
                                 struct frs_scheduled_call call)
{
    uint32_t stream = call.stream;
    for (int step = 0; step < MAX_LOOKS; step++) {
        uint32_t node = previous_node(schedule, call.node, FRS_REASON_THREAD);
        if (node == FRS_NONE)
            break;
        call = frs_schedule_call(schedule, frs_schedule_node(schedule, node).call);
        if (frs_call_is_sync(&call))
            break;
        if (call.op_count > 0)
            return call.shape->blocking == 1 && (stream == FRS_NONE || stream == call.stream);
    }
    return false;
}

bool frs_call_can_hold_up(struct frs_subject *subject, const struct frs_scheduled_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->shape->action);
    if (kind != FRS_CALL_SYNCHRONIZE && kind != FRS_CALL_WAIT)
        return true;
    if (!frs_call_names_target(call)) {
        bool is_unrecorded = subject->has_all_records && !subject->is_imported &&
                             call->event_id != FRS_NULL && call->source == FRS_NONE &&
                             !call->defect;
        return !is_unrecorded;
    }
    struct lookout lookout = {subject, call->node, FRS_NONE, MAX_LOOKS};
    if (kind == FRS_CALL_SYNCHRONIZE)
        return may_be_pending(&lookout, call->last_node) ||
               completes_async_copy(subject->schedule, *call);
    lookout.tail = own_predecessor(subject->schedule, call);
    return may_be_pending(&lookout, call->source);
}
