/* Waits for an event that was not yet recorded, which wait for nothing. */
#include "analysis/gate/rules.h"
#include "schedule/graph/order.h"

struct event_scan {
    struct frs_findings *findings;
    struct frs_map local_events;  /* made in this trace, and shared with no other process */
    struct frs_map first_records; /* by event: a call */
};

static int note_private_event(const void *row, void *context)
{
    const struct frs_event_row *event = row;
    struct event_scan *scan = context;
    if (frs_has_flag(event->flags, FRS_EVENT_FLAG_INTERPROCESS))
        frs_map_remove(&scan->local_events, event->id);
    return 0;
}

/*
 * A loop that guards a buffer with an event waits for it before its first record, in the first
 * trip. That record then stands for work which comes after the wait, so the wait was not meant for
 * it.
 */
static bool is_first_trip(const struct event_scan *scan, uint32_t index,
                          const struct frs_scheduled_call *wait)
{
    struct frs_analysis *analysis = scan->findings->analysis;
    uint32_t record = frs_map_get(&scan->first_records, wait->event_id, FRS_NONE);
    if (record == FRS_NONE)
        return false;
    uint32_t work = frs_work_before(analysis->schedule, record);
    return work != FRS_NONE && work > index &&
           frs_order_precedes(analysis->certain_order, wait->last_node,
                              frs_last_node(analysis->schedule, record));
}

static int judge_wait(const void *row, void *context)
{
    const struct frs_call_row *wait = row;
    struct event_scan *scan = context;
    struct frs_analysis *analysis = scan->findings->analysis;
    bool waits = wait->action == FRS_ACTION_STREAM_WAIT ||
                 wait->action == FRS_ACTION_CONTEXT_WAIT || wait->action == FRS_ACTION_EVENT_SYNC;
    if (!waits || wait->record_call_id != FRS_NULL ||
        !frs_map_find(&scan->local_events, wait->event_id))
        return 0;
    uint32_t index = frs_schedule_find_call(analysis->schedule, wait->id);
    if (index == FRS_NONE)
        return 0;
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
    if (frs_call_took_effect(&call) && !frs_call_names_target(&call) &&
        !is_first_trip(scan, index, &call))
        frs_findings_add(scan->findings, frs_violation(FRS_RULE_UNRECORDED_WAIT, index, FRS_NONE),
                         "%s is for an event that was not yet recorded, so it waits for nothing",
                         frs_call_name(analysis, index));
    return 0;
}

/* Only an event whose whole life is in the trace can be known never to have been recorded. */
int frs_check_unrecorded_waits(struct frs_findings *findings)
{
    struct frs_analysis *analysis = findings->analysis;
    if (!analysis->has_all_records)
        return 0;
    struct event_scan scan = {.findings = findings};
    int err = 0;
    for (uint32_t index = 0; index < analysis->schedule->call_count && !err; index++) {
        struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
        if (call.shape->action == FRS_ACTION_EVENT_CREATE && call.event_id != FRS_NULL)
            err = frs_map_put(&scan.local_events, call.event_id, 1);
        else if (call.shape->action == FRS_ACTION_EVENT_RECORD &&
                 !frs_map_find(&scan.first_records, call.event_id))
            err = frs_map_put(&scan.first_records, call.event_id, index);
    }
    if (!err && scan.local_events.count > 0)
        err = frs_trace_scan(analysis->trace, FRS_TABLE_EVENTS, note_private_event, &scan);
    if (!err && scan.local_events.count > 0)
        err = frs_trace_scan(analysis->trace, FRS_TABLE_CALLS, judge_wait, &scan);
    frs_map_free(&scan.local_events);
    frs_map_free(&scan.first_records);
    return err;
}
