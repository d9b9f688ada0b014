/* Each time that a fact holds in a trace. Nothing here may depend on how threads interleaved. */
#include "analysis/gate/diff/outlined.h"
#include "common/search.h"

enum {
    MAX_ALIKE = 8 /* syncs in a row that are told apart */
};

struct sighter {
    struct frs_outlined_trace *outlined;
    frs_sighting_visitor *visit;
    void *context;
    struct frs_map event_flags; /* by id */
    struct frs_map frontiers; /* for a thread and two streams: the latest run known to come first */
};

static int sight(const struct sighter *sighter, uint32_t run, uint32_t call,
                 enum frs_fact_kind kind, const char *text, uint32_t number)
{
    struct frs_outlined_trace *outlined = sighter->outlined;
    struct frs_fact_key key = {outlined->runs.items[run].step, kind,
                               frs_outline_text(&outlined->outline, text), number};
    return sighter->visit(&(struct frs_sighting){.key = key, .run = run, .call = call},
                          sighter->context);
}

static int sight_work(const struct sighter *sighter, uint32_t run)
{
    struct frs_analysis *analysis = sighter->outlined->analysis;
    uint32_t index = sighter->outlined->runs.items[run].call;
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
    bool is_graph = call.shape->action == FRS_ACTION_GRAPH_LAUNCH;
    bool is_pageable = false;
    int err = 0;
    for (uint32_t op = call.first_op; op < call.first_op + call.op_count && !err; op++) {
        const struct frs_op_row *shape = frs_shape_of_op(analysis->schedule, op);
        is_pageable |= frs_op_is_pageable(shape);
        if (is_graph && shape->kind == FRS_OP_KERNEL)
            err = sight(sighter, run, index, FRS_FACT_CONTAINS, frs_op_name(analysis, op), 0);
    }
    if (!err && is_pageable)
        err = sight(sighter, run, index, FRS_FACT_PAGEABLE, NULL, 0);
    if (!err && frs_stream_is_legacy(analysis, frs_run_stream(sighter->outlined, run)))
        err = sight(sighter, run, index, FRS_FACT_LEGACY, NULL, 0);
    return err;
}

static bool others_use(const struct frs_outlined_trace *outlined, uint32_t stream, uint32_t thread)
{
    const struct frs_groups *groups = &outlined->by_stream;
    if (stream == FRS_NONE || groups->starts[stream] == groups->starts[stream + 1])
        return false;
    return outlined->runs.items[groups->members[groups->starts[stream]]].thread != thread ||
           outlined->runs.items[groups->members[groups->starts[stream + 1] - 1]].thread != thread;
}

static bool awaits_other_thread(const struct frs_schedule *schedule,
                                const struct frs_scheduled_call *call)
{
    uint32_t record =
        call->source == FRS_NONE ? FRS_NONE : frs_schedule_node(schedule, call->source).call;
    return record != FRS_NONE && frs_thread_of_call(schedule, record) != call->thread;
}

bool frs_wait_involves_others(const struct frs_outlined_trace *outlined,
                              const struct frs_scheduled_call *wait)
{
    const struct frs_schedule *schedule = outlined->analysis->schedule;
    return frs_call_names_target(wait) &&
           (awaits_other_thread(schedule, wait) ||
            others_use(outlined, wait->stream, wait->thread) ||
            others_use(outlined, frs_schedule_node(schedule, wait->source).stream, wait->thread));
}

static int note_event(const void *row, void *flags)
{
    const struct frs_event_row *event = row;
    return event->flags == FRS_NULL ? 0 : frs_map_put(flags, event->id, event->flags);
}

static int sight_event(const struct sighter *sighter, struct frs_between between, int64_t event_id)
{
    int64_t flags = frs_map_get(&sighter->event_flags, event_id, FRS_NULL);
    if (flags == FRS_NULL)
        return 0;
    char text[64];
    snprintf(text, sizeof text, "%s%s%s",
             flags & FRS_EVENT_FLAG_DISABLE_TIMING ? "no timing" : "timing",
             flags & FRS_EVENT_FLAG_BLOCKING_SYNC ? ", blocking sync" : "",
             flags & FRS_EVENT_FLAG_INTERPROCESS ? ", interprocess" : "");
    return sight(sighter, between.run, between.call, FRS_FACT_EVENT, text, 0);
}

/* The calls of one action after one run: those that could hold work up, and the others. */
struct streak {
    uint32_t run;
    uint32_t busy, idle;
};

static int sight_between(const struct sighter *sighter, struct frs_between between,
                         struct streak streaks[FRS_ACTION_COUNT])
{
    struct frs_analysis *analysis = sighter->outlined->analysis;
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, between.call);
    const char *action = frs_word(&frs_actions, call.shape->action);
    bool is_sync = frs_call_is_sync(&call);
    int err = sight_event(sighter, between, call.event_id);
    if (err || !action || (!is_sync && !frs_wait_involves_others(sighter->outlined, &call)))
        return err;
    struct streak *streak = &streaks[call.shape->action];
    if (streak->run != between.run)
        *streak = (struct streak){.run = between.run};
    if (!frs_call_can_hold_up(analysis, &call))
        return sight(sighter, between.run, between.call, FRS_FACT_IDLE, action, streak->idle++ > 0);

    /* Draining a list of events, or freeing one of buffers, takes as many calls as it is long. */
    bool is_numbered = call.shape->action == FRS_ACTION_STREAM_SYNC || !is_sync;
    uint32_t number = is_numbered ? streak->busy++ : 0;
    return sight(sighter, between.run, between.call, is_sync ? FRS_FACT_SYNC : FRS_FACT_WAIT,
                 action, FRS_MIN(number, MAX_ALIKE - 1));
}

int frs_sight_calls(struct frs_outlined_trace *outlined, frs_sighting_visitor *visit, void *context)
{
    struct sighter sighter = {.outlined = outlined, .visit = visit, .context = context};
    int err = frs_trace_scan(outlined->analysis->trace, FRS_TABLE_EVENTS, note_event,
                             &sighter.event_flags);
    for (size_t run = 0; run < outlined->runs.count && !err; run++) {
        if (frs_step_is_work(&outlined->outline.steps.items[outlined->runs.items[run].step]))
            err = sight_work(&sighter, run);
    }
    struct streak streaks[FRS_ACTION_COUNT] = {0};
    for (size_t i = 0; i < outlined->betweens.count && !err; i++)
        err = sight_between(&sighter, outlined->betweens.items[i], streaks);
    frs_map_free(&sighter.event_flags);
    return err;
}

/* Which tests run, and in what order, is no part of any test's schedule. */
static int sight_order(const struct sighter *sighter, uint32_t source, uint32_t run, uint32_t call,
                       enum frs_reason reason)
{
    const struct frs_outlined_trace *outlined = sighter->outlined;
    const struct frs_run_of_step *from = &outlined->runs.items[source],
                                 *to = &outlined->runs.items[run];
    const struct frs_step *steps = outlined->outline.steps.items;
    const uint32_t *tests = outlined->scope_tests.items;
    if (tests[steps[from->step].scope] != tests[steps[to->step].scope])
        return 0;
    uint32_t runs =
        from->step == to->step ? to->ordinal : frs_runs_before(outlined, from->step, run);
    struct frs_fact_key key = {to->step, FRS_FACT_AFTER, from->step,
                               FRS_MIN(runs - 1 - from->ordinal, FRS_MAX_BACK)};
    return sighter->visit(&(struct frs_sighting){key, run, call, source, reason}, sighter->context);
}

/*
 * The run of `thread` that stands for an op: the op's own, or if another thread enqueued it, the
 * nearest on its stream before or after it. FRS_NONE if there is none.
 */
static uint32_t stand_in(const struct frs_outlined_trace *outlined, uint32_t op, uint32_t thread,
                         bool after)
{
    struct frs_scheduled_op facts = frs_schedule_op(outlined->analysis->schedule, op);
    if (facts.call == FRS_NONE)
        return FRS_NONE;
    uint32_t own = outlined->call_runs[facts.call];
    if (outlined->runs.items[own].thread == thread)
        return own;
    const struct frs_groups *groups = &outlined->by_stream;
    uint32_t stream = frs_run_stream(outlined, own);
    if (stream == FRS_NONE)
        return FRS_NONE;
    uint32_t first = frs_groups_seek(groups, stream, outlined->thread_starts[thread]);
    uint32_t end = frs_groups_seek(groups, stream, outlined->thread_starts[thread + 1]);
    uint32_t low = first + FRS_COUNT_LEADING(i, end - first,
                                             outlined->runs.items[groups->members[first + i]].call <
                                                 facts.call);
    if (after)
        return low < end ? groups->members[low] : FRS_NONE;
    return low > first ? groups->members[low - 1] : FRS_NONE;
}

static int sight_dep(const struct frs_dep *dep, void *context)
{
    struct sighter *sighter = context;
    const struct frs_outlined_trace *outlined = sighter->outlined;
    const struct frs_schedule *schedule = outlined->analysis->schedule;
    uint32_t cause = dep->call != FRS_NONE ? dep->call : frs_schedule_op(schedule, dep->to_op).call;
    if (cause == FRS_NONE || dep->reason == FRS_REASON_STREAM)
        return 0;
    struct frs_scheduled_call call = frs_schedule_call(schedule, cause);
    uint32_t source = stand_in(outlined, dep->from_op, call.thread, false);
    uint32_t run = stand_in(outlined, dep->to_op, call.thread, true);
    if (run == FRS_NONE || source >= run || awaits_other_thread(schedule, &call))
        return 0;
    uint32_t from_stream = frs_run_stream(outlined, source),
             to_stream = frs_run_stream(outlined, run);
    uint64_t pair =
        frs_hash_mix(frs_hash_mix(1, call.thread), (uint64_t)from_stream << 32 | to_stream);
    if (from_stream == to_stream || frs_map_get(&sighter->frontiers, pair, -1) >= source)
        return 0;
    int err = frs_map_put(&sighter->frontiers, pair, source);
    return err ? err : sight_order(sighter, source, run, cause, dep->reason);
}

int frs_sight_orders(struct frs_outlined_trace *outlined, frs_sighting_visitor *visit,
                     void *context)
{
    struct sighter sighter = {.outlined = outlined, .visit = visit, .context = context};
    const struct frs_schedule *schedule = outlined->analysis->schedule;
    const struct frs_groups *groups = &outlined->by_stream;
    int err = 0;
    for (uint32_t stream = 0; stream < schedule->stream_count; stream++) {
        for (uint32_t i = groups->starts[stream] + 1; i < groups->starts[stream + 1] && !err; i++) {
            uint32_t source = groups->members[i - 1], run = groups->members[i];
            if (outlined->runs.items[source].thread == outlined->runs.items[run].thread)
                err = sight_order(&sighter, source, run, outlined->runs.items[run].call,
                                  FRS_REASON_STREAM);
        }
    }
    if (!err)
        err = frs_schedule_deps(schedule, FRS_EDGES_CERTAIN, sight_dep, &sighter);
    frs_map_free(&sighter.frontiers);
    return err;
}
