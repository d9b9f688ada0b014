#include "analysis/context/ordering.h"

#include "common/search.h"
#include "schedule/graph/order.h"

enum {
    MAX_LOOKS = 200
};

static int compare_polls(const void *left, const void *right)
{
    const struct frs_poll *a = left, *b = right;
    return a->thread != b->thread ? FRS_COMPARE(a->thread, b->thread)
                                  : FRS_COMPARE(a->call, b->call);
}

/*
 * What a process has learnt from its polls. The graph orders only the polling thread's later calls,
 * but a thread may act on what another saw: a watchdog marks work as complete, or an allocator
 * frees its memory, and then nobody waits for it.
 */
static int find_polls(struct frs_analysis *analysis)
{
    const struct frs_schedule *schedule = analysis->schedule;
    for (uint32_t call = 0; call < schedule->call_count; call++) {
        const struct frs_call_row *shape = frs_schedule_call(schedule, call).shape;
        if (frs_action_kind(shape->action) != FRS_CALL_QUERY)
            continue;
        analysis->has_polls = true;
        if (shape->result == FRS_RESULT_SUCCESS &&
            frs_vec_push(&analysis->polls,
                         (struct frs_poll){frs_schedule_call(schedule, call).thread, call}))
            return -ENOMEM;
    }
    frs_vec_sort(&analysis->polls, compare_polls);
    return 0;
}

int frs_analysis_open_ordered(struct frs_analysis *analysis)
{
    int err = frs_analysis_open(analysis);
    if (err || analysis->any_order)
        return err;
    err = frs_order_create(analysis->schedule, FRS_EDGES_CERTAIN, &analysis->certain_order);
    if (!err)
        err = frs_order_create(analysis->schedule, FRS_EDGES_ALL, &analysis->any_order);
    return err ? err : find_polls(analysis);
}

bool frs_polled_before(const struct frs_analysis *analysis, uint32_t node, uint32_t call)
{
    const struct frs_schedule *schedule = analysis->schedule;
    int64_t process_id = frs_schedule_call(schedule, call).shape->process_id;
    for (size_t first = 0, count; first < analysis->polls.count; first += count) {
        const struct frs_poll *polls = analysis->polls.items + first;
        count =
            FRS_COUNT_LEADING(i, analysis->polls.count - first, polls[i].thread == polls->thread);
        if (schedule->threads[polls->thread].process_id != process_id)
            continue;
        /* A thread's latest poll comes after all that its earlier ones saw. */
        size_t earlier = FRS_COUNT_LEADING(i, count, polls[i].call < call);
        if (earlier > 0 &&
            frs_order_precedes(analysis->any_order, node,
                               frs_schedule_call(schedule, polls[earlier - 1].call).last_node))
            return true;
    }
    return false;
}

bool frs_may_be_ordered(const struct frs_analysis *analysis, uint32_t from_op, uint32_t to_op)
{
    uint32_t from = frs_schedule_op(analysis->schedule, from_op).node;
    struct frs_scheduled_op to = frs_schedule_op(analysis->schedule, to_op);
    return frs_order_precedes(analysis->any_order, from, to.node) ||
           (to.call != FRS_NONE && frs_polled_before(analysis, from, to.call));
}

struct search {
    struct frs_analysis *analysis;
    /* What comes before either is no news: the call's entry, and for a wait, its stream's tail. */
    uint32_t entry, tail;
    int budget;
};

/* Markers are not work, so it looks behind them, as far as its budget allows. */
static bool may_be_pending(struct search *search, uint32_t node)
{
    struct frs_analysis *analysis = search->analysis;
    struct frs_node facts = frs_schedule_node(analysis->schedule, node);
    if (node == search->tail || frs_order_precedes(analysis->certain_order, node, search->entry) ||
        (search->tail != FRS_NONE &&
         frs_order_precedes(analysis->certain_order, node, search->tail)))
        return false;
    if (facts.kind == FRS_NODE_OP || --search->budget < 0)
        return true;
    for (uint32_t i = 0; i < facts.edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(analysis->schedule, node, i);
        bool is_host_side = edge.reason >= FRS_REASON_LAUNCH;
        if (!is_host_side && may_be_pending(search, edge.from))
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
        if (call == FRS_NONE || frs_schedule_call(schedule, call).thread == wait->thread)
            return node;
    }
    return FRS_NONE;
}

uint32_t frs_work_before(const struct frs_schedule *schedule, uint32_t call)
{
    for (int looks = 0; looks < MAX_LOOKS; looks++) {
        uint32_t node =
            previous_node(schedule, frs_schedule_call(schedule, call).node, FRS_REASON_THREAD);
        if (node == FRS_NONE)
            break;
        call = frs_schedule_node(schedule, node).call;
        struct frs_scheduled_call earlier = frs_schedule_call(schedule, call);
        if (frs_call_is_sync(&earlier))
            break;
        if (earlier.op_count > 0)
            return call;
    }
    return FRS_NONE;
}

/* An async download to pageable memory has done the waiting that the sync after it asks for. */
static bool completes_async_copy(const struct frs_schedule *schedule,
                                 const struct frs_scheduled_call *sync)
{
    uint32_t work = frs_work_before(schedule, frs_schedule_node(schedule, sync->node).call);
    if (work == FRS_NONE)
        return false;
    struct frs_scheduled_call copy = frs_schedule_call(schedule, work);
    return copy.shape->blocking == 1 && (sync->stream == FRS_NONE || sync->stream == copy.stream);
}

bool frs_call_can_hold_up(struct frs_analysis *analysis, const struct frs_scheduled_call *call)
{
    enum frs_call_kind kind = frs_action_kind(call->shape->action);
    if (kind != FRS_CALL_SYNCHRONIZE && kind != FRS_CALL_WAIT)
        return true;
    if (!frs_call_names_target(call)) {
        bool is_unrecorded = analysis->has_all_records && !analysis->is_imported &&
                             call->event_id != FRS_NULL && call->source == FRS_NONE &&
                             !call->defect;
        return !is_unrecorded;
    }
    struct search search = {analysis, call->node, FRS_NONE, MAX_LOOKS};
    if (kind == FRS_CALL_SYNCHRONIZE)
        return may_be_pending(&search, call->last_node) ||
               completes_async_copy(analysis->schedule, call);
    search.tail = own_predecessor(analysis->schedule, call);
    return may_be_pending(&search, call->source);
}
