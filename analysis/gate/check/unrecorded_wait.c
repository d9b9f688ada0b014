/* Waits for an event that was not yet recorded, which wait for nothing. */
#include "analysis/gate/rules.h"

struct event_scan {
    struct frs_findings *findings;
    struct frs_map local_events; /* made in this trace, and shared with no other process */
};

static int note_private_event(const void *row, void *context)
{
    const struct frs_event_row *event = row;
    struct event_scan *scan = context;
    if (frs_has_flag(event->flags, FRS_EVENT_FLAG_INTERPROCESS))
        frs_map_remove(&scan->local_events, event->id);
    return 0;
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
    if (frs_call_took_effect(&call) && !frs_call_names_target(&call))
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
    }
    if (!err && scan.local_events.count > 0)
        err = frs_trace_scan(analysis->trace, FRS_TABLE_EVENTS, note_private_event, &scan);
    if (!err && scan.local_events.count > 0)
        err = frs_trace_scan(analysis->trace, FRS_TABLE_CALLS, judge_wait, &scan);
    frs_map_free(&scan.local_events);
    return err;
}
