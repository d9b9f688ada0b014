#include "analysis/gate/diff/gaps.h"

#include "analysis/gate/diff/threads.h"
#include "common/search.h"
#include "schedule/graph/order.h"

static bool is_work(const struct frs_full_outline *full, uint32_t run)
{
    return frs_item_is_work(&full->outline.items.items[full->runs.items[run].item]);
}

/* The thread's first run at or after a call, or else the end of its runs. */
static uint32_t first_run_from(const struct frs_full_outline *full, uint32_t thread, uint32_t call)
{
    uint32_t first = full->thread_starts[thread];
    return first + FRS_COUNT_LEADING(i, full->thread_starts[thread + 1] - first,
                                     full->runs.items[first + i].call < call);
}

uint32_t frs_gap_at(const struct frs_full_outline *full, uint32_t thread, uint32_t call)
{
    uint32_t first = full->thread_starts[thread];
    if (first == full->thread_starts[thread + 1])
        return FRS_NONE;
    uint32_t run = first_run_from(full, thread, call);
    return run > first ? full->gaps.items[run - 1] : first;
}

/* The run of work that ends a gap; FRS_NONE if the thread does no more. */
static uint32_t run_after_gap(const struct frs_full_outline *full, uint32_t gap)
{
    uint32_t end = full->thread_starts[full->runs.items[gap].thread + 1];
    uint32_t run = gap + 1;
    if (run < end && !is_work(full, run))
        run += FRS_COUNT_LEADING(i, end - run, full->gaps.items[run + i] <= gap);
    return run < end ? run : FRS_NONE;
}

static uint32_t call_after_gap(const struct frs_full_outline *full, uint32_t gap)
{
    uint32_t run = run_after_gap(full, gap);
    return run == FRS_NONE ? FRS_NONE : full->runs.items[run].call;
}

uint32_t frs_item_after_gap(const struct frs_full_outline *full, uint32_t gap)
{
    uint32_t run = run_after_gap(full, gap);
    return run == FRS_NONE ? FRS_NONE : full->runs.items[run].item;
}

/* A thread's latest run but `back` in a group, up to a call; FRS_NONE if it has too few. */
static uint32_t latest_in(const struct frs_full_outline *full, const struct frs_groups *groups,
                          uint32_t group, uint32_t thread, uint32_t call, uint32_t back)
{
    uint32_t first = frs_groups_seek(groups, group, full->thread_starts[thread]);
    uint32_t end = frs_groups_seek(groups, group, first_run_from(full, thread, call));
    return end - first > back ? groups->members[end - 1 - back] : FRS_NONE;
}

/* An event stands for the last work that the thread which recorded it had put on its stream. */
static uint32_t recorded_run(const struct frs_full_outline *full, uint32_t call, uint32_t stream)
{
    if (stream == FRS_NONE || call == FRS_NONE)
        return FRS_NONE;
    uint32_t thread = frs_outlined_thread(full, call);
    return latest_in(full, &full->by_stream, stream, thread, call + 1, 0);
}

static uint32_t run_of_event(const struct frs_full_outline *full,
                             const struct frs_scheduled_call *call)
{
    if (call->source == FRS_NONE || call->certainty != FRS_CERTAIN)
        return FRS_NONE;
    struct frs_node record = frs_schedule_node(full->analysis->schedule, call->source);
    return recorded_run(full, record.call, record.stream);
}

/* A stream that ends in a wait, for work that comes after its own, is done when that work is. */
static uint32_t run_of_stream(const struct frs_full_outline *full, uint32_t index,
                              const struct frs_scheduled_call *call)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    uint32_t own = recorded_run(full, index, call->stream);
    for (uint32_t i = 0; i < frs_schedule_node(schedule, call->last_node).edge_count; i++) {
        struct frs_edge edge = frs_schedule_edge(schedule, call->last_node, i);
        uint32_t last = frs_schedule_node(schedule, edge.from).call;
        if (edge.reason != FRS_REASON_HOST || last == FRS_NONE)
            continue;
        struct frs_scheduled_call wait = frs_schedule_call(schedule, last);
        uint32_t source = wait.role == FRS_ROLE_WAIT ? run_of_event(full, &wait) : FRS_NONE;
        if (source != FRS_NONE &&
            (own == FRS_NONE || frs_order_precedes(full->analysis->certain_order,
                                                   frs_run_node(full, own), wait.source)))
            return source;
    }
    return own;
}

uint32_t frs_awaited_run(const struct frs_full_outline *full, uint32_t call)
{
    struct frs_scheduled_call facts = frs_schedule_call(full->analysis->schedule, call);
    return facts.role == FRS_ROLE_SYNC_STREAM ? run_of_stream(full, call, &facts)
                                              : run_of_event(full, &facts);
}

/* Of the other threads of the process, the one that last ran the item before a call. */
static uint32_t other_thread(const struct frs_full_outline *full, uint32_t item, uint32_t own,
                             uint32_t call)
{
    const struct frs_thread_row *threads = full->analysis->schedule->threads;
    const struct frs_item_run *runs = full->runs.items;
    const struct frs_groups *groups = &full->by_item;
    uint32_t latest = FRS_NONE;
    for (uint32_t i = groups->starts[item]; i < groups->starts[item + 1];) {
        uint32_t thread = runs[groups->members[i]].thread;
        i = frs_groups_seek(groups, item, full->thread_starts[thread + 1]);
        if (thread == own || threads[thread].process_id != threads[own].process_id)
            continue;
        uint32_t run = latest_in(full, groups, item, thread, call, 0);
        if (run != FRS_NONE && (latest == FRS_NONE || runs[run].call > runs[latest].call))
            latest = run;
    }
    return latest == FRS_NONE ? FRS_NONE : runs[latest].thread;
}

uint32_t frs_settled_run(const struct frs_full_outline *full, const struct frs_settled_key *key,
                         uint32_t gap)
{
    if (full->gaps.items[gap] != gap || frs_item_after_gap(full, gap) != key->next)
        return FRS_NONE;
    uint32_t end = call_after_gap(full, gap), thread = full->runs.items[gap].thread;
    if (key->is_foreign)
        thread = other_thread(full, key->source, thread, end);
    return thread == FRS_NONE
               ? FRS_NONE
               : latest_in(full, &full->by_item, key->source, thread, end, key->back);
}

struct frs_settled_key frs_settled_key(const struct frs_full_outline *full, uint32_t gap,
                                       uint32_t source)
{
    const struct frs_item_run *runs = full->runs.items;
    uint32_t latest = latest_in(full, &full->by_item, runs[source].item, runs[source].thread,
                                call_after_gap(full, gap), 0);
    return (struct frs_settled_key){
        .item = runs[gap].item,
        .next = frs_item_after_gap(full, gap),
        .source = runs[source].item,
        .back = FRS_MIN(runs[latest].ordinal - runs[source].ordinal, FRS_MAX_BACK),
        .is_foreign = runs[source].thread != runs[gap].thread};
}

static uint64_t wait_key(uint32_t gap, uint32_t source)
{
    return (uint64_t)gap << 32 | source;
}

enum frs_settling frs_settling_of(const struct frs_full_outline *full, uint32_t gap,
                                  uint32_t source)
{
    const int64_t *poll = frs_map_find(&full->first_polls, source);
    enum frs_settling how =
        frs_map_get(&full->gap_waits, wait_key(gap, source), poll ? FRS_UNSETTLED : FRS_UNRECORDED);
    return poll && *poll < call_after_gap(full, gap) && how != FRS_SYNCED ? FRS_POLLED : how;
}

/* A sync that comes after a successful poll has nothing left to do. */
static int note_wait(struct frs_full_outline *full, uint32_t index, uint32_t source)
{
    struct frs_scheduled_call call = frs_schedule_call(full->analysis->schedule, index);
    uint64_t key = wait_key(frs_gap_at(full, full->threads[call.thread], index), source);
    if (source == FRS_NONE || frs_map_get(&full->gap_waits, key, FRS_UNSETTLED) == FRS_SYNCED)
        return 0;
    bool syncs =
        frs_call_is_sync(&call) && index < frs_map_get(&full->first_polls, source, FRS_NONE);
    return frs_map_put(&full->gap_waits, key, syncs ? FRS_SYNCED : FRS_WAITED);
}

/* A stream's sync covers its own work too, whether or not a wait came in between. */
static int note_waits(struct frs_full_outline *full)
{
    int err = 0;
    for (size_t i = 0; i < full->sync_points.count && !err; i++) {
        uint32_t index = full->sync_points.items[i].call;
        struct frs_scheduled_call call = frs_schedule_call(full->analysis->schedule, index);
        err = note_wait(full, index, frs_awaited_run(full, index));
        if (!err && call.role == FRS_ROLE_SYNC_STREAM)
            err = note_wait(full, index, recorded_run(full, index, call.stream));
    }
    return err;
}

static int note_records(struct frs_full_outline *full)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    int err = 0;
    for (uint32_t call = 0; call < schedule->call_count && !err; call++) {
        if (frs_action_kind(frs_schedule_call(schedule, call).shape->action) != FRS_CALL_RECORD)
            continue;
        uint32_t run = recorded_run(full, call, frs_schedule_call(schedule, call).stream);
        if (run != FRS_NONE && !frs_map_find(&full->first_records, run))
            err = frs_map_put(&full->first_records, run, call)
                      ?: frs_map_put(&full->first_polls, run, FRS_NONE);
    }
    return err;
}

int frs_index_gaps(struct frs_full_outline *full)
{
    int err = frs_vec_reserve(&full->gaps, full->runs.count);
    for (uint32_t run = 0, gap = 0; run < full->runs.count && !err; run++) {
        if (is_work(full, run) || run == full->thread_starts[full->runs.items[run].thread])
            gap = run;
        err = frs_vec_push(&full->gaps, gap);
    }
    if (!err)
        err = note_records(full);
    frs_vec_each(poll, &full->analysis->polls) {
        uint32_t source = frs_awaited_run(full, poll->call);
        if (!err && source != FRS_NONE &&
            poll->call < frs_map_get(&full->first_polls, source, FRS_NONE))
            err = frs_map_put(&full->first_polls, source, poll->call);
    }
    return err ? err : note_waits(full);
}
