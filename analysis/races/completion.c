#include "analysis/races/completion.h"

#include <string.h>

#include "analysis/context/location.h"
#include "common/bits.h"
#include "common/search.h"

enum {
    MOST_HOLD_CALLS = 1024, /* looked at, of all threads, after a block's first hold */
    MOST_MARKERS = 16,      /* between a collective and the event that marks its end */
};

struct loader {
    struct frs_analysis *analysis;
    const struct frs_accesses *accesses;
    struct frs_completion *completion;
    uint64_t *is_hold;    /* by call */
    uint64_t *is_working; /* by thread: it enqueues something */
};

static int find_holds(struct loader *loader, size_t number)
{
    const struct frs_schedule *schedule = loader->analysis->schedule;
    const struct frs_allocation_row *block = &loader->accesses->blocks.items[number];
    uint32_t first = block->hold_call_id == FRS_NULL
                         ? FRS_NONE
                         : frs_schedule_find_call(schedule, block->hold_call_id);
    if (first == FRS_NONE)
        return 0;
    uint32_t last = first, thread = frs_schedule_call(schedule, first).thread;
    for (uint32_t i = first; i < schedule->call_count && i - first < MOST_HOLD_CALLS; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        if (call.thread != thread)
            continue;
        if (frs_call_times(loader->analysis, i).start_ns > block->end_ns)
            break;
        frs_bit_set(loader->is_hold, i);
        last = i;
    }
    return frs_map_put(&loader->completion->last_holds, number, last);
}

static bool ends_collective(const struct frs_schedule *schedule, uint32_t node)
{
    for (int step = 0; step < MOST_MARKERS && node != FRS_NONE; step++) {
        struct frs_node info = frs_schedule_node(schedule, node);
        if (info.kind == FRS_NODE_OP)
            return frs_schedule_op(schedule, info.op).is_collective;
        uint32_t marker = node;
        node = FRS_NONE;
        for (uint32_t i = 0; i < info.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, marker, i);
            node = edge.reason == FRS_REASON_STREAM ? edge.from : node;
        }
    }
    return false;
}

static bool is_within_pytorch(const struct frs_analysis *analysis, uint32_t call)
{
    static const char *const starts[] = {"aten::", "c10d::", "record_param_comms"};
    const struct frs_nested_range *range = frs_call_ranges(analysis, call).own;
    for (size_t i = 0; range && range->kind == FRS_RANGE_OPERATOR && i < FRS_COUNT(starts); i++) {
        if (strncmp(frs_range_name(analysis, range), starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

static void weigh_poll(const struct loader *loader, const struct frs_scheduled_call *call,
                       struct frs_host_event *event)
{
    const struct frs_schedule *schedule = loader->analysis->schedule;
    bool only_polls = !frs_bit(loader->is_working, call->thread);
    event->is_of_collective = ends_collective(schedule, call->source);
    /* The allocators' polls cannot be told apart, as a block of each may be freed at one moment. */
    if (is_within_pytorch(loader->analysis, event->index) ||
        (only_polls && event->is_of_collective))
        event->trust = FRS_TRUST_INTERNAL;
    else if (!call->blocks)
        event->trust = FRS_TRUST_POLL | (only_polls ? FRS_TRUST_INTERNAL : 0);
}

static int add_event(struct loader *loader, struct frs_host_event event, int64_t process_id)
{
    uint32_t next = frs_node_after(loader->analysis, loader->accesses, process_id, event.time_ns);
    event.position = FRS_MAX(event.position, next);
    return frs_vec_push(&loader->completion->events, event);
}

static int add_return(struct loader *loader, uint32_t number)
{
    const struct frs_schedule *schedule = loader->analysis->schedule;
    struct frs_scheduled_call call = frs_schedule_call(schedule, number);
    if (!call.has_return || call.is_unreturned || !frs_call_took_effect(&call))
        return 0;
    struct frs_host_event event = {FRS_HOST_LEARNS, call.last_node + 1, number, FRS_TRUST_SURE,
                                   .time_ns = frs_call_times(loader->analysis, number).end_ns};
    if (frs_action_kind(call.shape->action) == FRS_CALL_QUERY)
        weigh_poll(loader, &call, &event);
    struct frs_map *completed_ns = &loader->completion->completed_ns;
    uint32_t record =
        call.source == FRS_NONE ? FRS_NONE : frs_schedule_node(schedule, call.source).call;
    int err = record == FRS_NONE || !frs_bit(loader->is_hold, record) ||
                      frs_map_find(completed_ns, record)
                  ? 0
                  : frs_map_put(completed_ns, record, event.time_ns);
    return err ? err : add_event(loader, event, call.shape->process_id);
}

static int add_work_wait(struct loader *loader, const struct frs_nested_range *range)
{
    const struct frs_analysis *analysis = loader->analysis;
    if (range->kind != FRS_RANGE_OPERATOR ||
        strcmp(frs_range_name(analysis, range), FRS_WORK_WAIT_RANGE) != 0)
        return 0;
    const struct frs_thread_row *thread =
        frs_trace_row(analysis->trace, FRS_TABLE_THREADS, range->thread_id);
    struct frs_host_event event = {.kind = FRS_HOST_AWAITS_WORK, .time_ns = range->start_ns};
    return thread ? add_event(loader, event, thread->process_id) : 0;
}

static int compare_events(const void *left, const void *right)
{
    const struct frs_host_event *a = left, *b = right;
    return a->position != b->position ? FRS_COMPARE(a->position, b->position)
           : a->time_ns != b->time_ns ? FRS_COMPARE(a->time_ns, b->time_ns)
                                      : FRS_COMPARE(a->kind, b->kind);
}

static int load_events(struct loader *loader)
{
    const struct frs_analysis *analysis = loader->analysis;
    const struct frs_schedule *schedule = analysis->schedule;
    int err = 0;
    for (uint32_t i = 0; i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        if (call.op_count)
            frs_bit_set(loader->is_working, call.thread);
    }
    for (size_t i = 0; !err && i < loader->accesses->blocks.count; i++)
        err = find_holds(loader, i);
    for (uint32_t i = 0; !err && i < schedule->call_count; i++)
        err = add_return(loader, i);
    for (size_t i = 0; !err && i < analysis->nesting->nested_count; i++)
        err = add_work_wait(loader, &analysis->nesting->ranges[i]);
    for (uint32_t i = 0; !err && i < loader->accesses->host_rows.count; i++) {
        const struct frs_host_access_row *row = &loader->accesses->host_rows.items[i];
        err = add_event(
            loader,
            (struct frs_host_event){FRS_HOST_ACCESSES, .index = i, .time_ns = row->start_ns},
            row->process_id);
    }
    frs_vec_sort(&loader->completion->events, compare_events);
    return err;
}

int frs_completion_load(struct frs_analysis *analysis, const struct frs_accesses *accesses,
                        struct frs_completion *completion)
{
    const struct frs_schedule *schedule = analysis->schedule;
    *completion = (struct frs_completion){.schedule = schedule};
    struct loader loader = {analysis, accesses, completion, frs_bits_new(schedule->call_count + 1),
                            frs_bits_new(schedule->thread_count + 1)};
    int err = loader.is_hold && loader.is_working ? load_events(&loader) : frs_fail_memory();
    free(loader.is_hold);
    free(loader.is_working);
    return err;
}

void frs_completion_free(struct frs_completion *completion)
{
    frs_vec_free(&completion->events);
    frs_map_free(&completion->completed_ns);
    frs_map_free(&completion->last_holds);
}

/* What the host of the stream's process knows. */
struct host {
    uint32_t ended;
    uint32_t polled; /* up to the end of a collective, by any thread */
};

static uint32_t ended_before(const struct frs_sweep *sweep, const uint32_t *ended, uint32_t node)
{
    return node < sweep->first_node ? 0 : ended[node];
}

static void take_event(const struct frs_schedule *schedule, const struct frs_sweep *sweep,
                       const struct frs_host_event *event, struct host *host, uint32_t *ended)
{
    if (event->kind == FRS_HOST_ACCESSES) {
        ended[schedule->node_count + event->index] = host->ended;
        return;
    }
    if (event->kind == FRS_HOST_AWAITS_WORK) {
        host->ended = FRS_MAX(host->ended, host->polled);
        return;
    }
    if (sweep->removed && frs_bit(sweep->removed, event->index))
        return;
    uint32_t node = frs_last_node(schedule, event->index);
    uint32_t learnt = ended_before(sweep, ended, node);
    for (uint32_t i = 0; i < frs_schedule_node(schedule, node).edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, node, i);
        if (edge.certainty == FRS_INCIDENTAL)
            learnt = FRS_MAX(learnt, ended_before(sweep, ended, edge.from));
    }
    if (event->trust & sweep->trust)
        host->ended = FRS_MAX(host->ended, learnt);
    if (event->is_of_collective)
        host->polled = FRS_MAX(host->polled, learnt);
}

static bool is_awaited(struct frs_edge edge)
{
    return edge.reason == FRS_REASON_EVENT || edge.reason == FRS_REASON_VALUE ||
           edge.reason == FRS_REASON_HOST;
}

void frs_sweep_stream(const struct frs_completion *completion, const struct frs_sweep *sweep,
                      uint32_t *ended)
{
    const struct frs_schedule *schedule = completion->schedule;
    const struct frs_host_event *events = completion->events.items;
    size_t next =
        FRS_COUNT_LEADING(i, completion->events.count, events[i].position <= sweep->first_node);
    struct host host = {0};
    for (uint32_t node = sweep->first_node;; node++) {
        for (; next < completion->events.count && events[next].position <= node; next++)
            take_event(schedule, sweep, &events[next], &host, ended);
        if (node > sweep->last_node || node == schedule->node_count)
            return;
        struct frs_node info = frs_schedule_node(schedule, node);
        bool is_removed =
            sweep->removed && info.call != FRS_NONE && frs_bit(sweep->removed, info.call);
        uint32_t latest = info.kind == FRS_NODE_CALL ? host.ended : 0;
        for (uint32_t i = 0; i < info.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(schedule, node, i);
            if (edge.certainty != FRS_INCIDENTAL && !(is_removed && is_awaited(edge)))
                latest = FRS_MAX(latest, ended_before(sweep, ended, edge.from));
        }
        ended[node] = info.kind == FRS_NODE_OP && info.stream == sweep->stream ? node + 1 : latest;
    }
}
