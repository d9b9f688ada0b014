#include "analysis/context/analysis.h"
#include "common/bits.h"
#include "schema/processes.h"

bool frs_focus_has_op(const struct frs_analysis *analysis, uint32_t op)
{
    if (!analysis->focus.calls)
        return true;
    struct frs_scheduled_op facts = frs_schedule_op(analysis->schedule, op);
    if (analysis->focus.is_in_range &&
        (facts.call == FRS_NONE || !frs_focus_has_call(analysis, facts.call)))
        return false;
    return !facts.is_untimed && frs_time_set_meets(frs_focus_of_device(analysis, facts.device),
                                                   frs_op_times(analysis, op));
}

void frs_focus_clear(struct frs_analysis *analysis)
{
    struct frs_focus *focus = &analysis->focus;
    for (uint32_t slot = 0; focus->by_device && slot <= analysis->schedule->device_count; slot++)
        frs_vec_free(&focus->by_device[slot]);
    free(focus->by_device);
    frs_vec_free(&analysis->gap_causes);
    frs_vec_free(&focus->all);
    frs_vec_free(&focus->ops);
    free(focus->calls);
    *focus = (struct frs_focus){0};
}

static int64_t process_of_slot(const struct frs_schedule *schedule, uint32_t slot)
{
    return frs_process_of_device(schedule, slot < schedule->device_count ? slot : FRS_NONE);
}

static struct frs_interval widened(struct frs_interval a, struct frs_interval b)
{
    return (struct frs_interval){FRS_MIN(a.start_ns, b.start_ns), FRS_MAX(a.end_ns, b.end_ns)};
}

static const struct frs_interval no_time = {FRS_MAX_TIME_NS, -FRS_MAX_TIME_NS};

static int begin_focus(struct frs_analysis *analysis)
{
    frs_focus_clear(analysis);
    analysis->focus.by_device =
        calloc(analysis->schedule->device_count + 1, sizeof(struct frs_time_set));
    return analysis->focus.by_device ? 0 : frs_fail_memory();
}

/* Ops come by start. Each of a profiler's cycles has a span of its own. */
static int extend_span(const struct frs_analysis *analysis, uint32_t op, struct frs_time_set *span,
                       size_t *window)
{
    struct frs_interval ran = frs_op_times(analysis, op);
    if (frs_begins_window(analysis->schedule, op, window) || !span->count)
        return frs_time_set_add(span, ran);
    span->items[span->count - 1].end_ns = FRS_MAX(span->items[span->count - 1].end_ns, ran.end_ns);
    return 0;
}

/* The ranks of a job that was recorded in one piece have one span. */
static int share_span(struct frs_analysis *analysis)
{
    const struct frs_trace *whole = frs_trace_whole(analysis->trace);
    const struct frs_process_row *process = frs_trace_rows(analysis->trace, FRS_TABLE_PROCESSES);
    if (whole == analysis->trace || frs_trace_is_sliced(analysis->trace) ||
        process->rank == FRS_NULL || !analysis->focus.all.count ||
        frs_trace_count(whole, FRS_TABLE_WINDOWS))
        return 0;
    return frs_time_set_add(
        &analysis->focus.all,
        (struct frs_interval){frs_column_bounds(whole, FRS_TABLE_OPS, FRS_COLUMN(op, start_ns)).min,
                              frs_column_bounds(whole, FRS_TABLE_OPS, FRS_COLUMN(op, end_ns)).max});
}

static int focus_on_spans(struct frs_analysis *analysis, int64_t process_id)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_focus *focus = &analysis->focus;
    size_t window = 0, *windows = calloc(schedule->device_count + 1, sizeof *windows);
    int err = windows ? begin_focus(analysis) : frs_fail_memory();
    for (size_t i = 0; !err && i < analysis->by_start.count; i++) {
        uint32_t op = analysis->by_start.items[i];
        uint32_t slot = frs_device_slot(schedule, frs_schedule_op(schedule, op).device);
        if (process_id && process_of_slot(schedule, slot) != process_id)
            continue;
        err = extend_span(analysis, op, &focus->by_device[slot], &windows[slot]);
        err = err ? err : extend_span(analysis, op, &focus->all, &window);
    }
    if (!err && !process_id)
        err = share_span(analysis);
    for (uint32_t slot = 0; !err && slot <= schedule->device_count; slot++)
        frs_time_set_settle(&focus->by_device[slot]);
    frs_time_set_settle(&focus->all);
    focus->process_id = process_id;
    free(windows);
    return err;
}

int frs_focus_on_all(struct frs_analysis *analysis)
{
    return focus_on_spans(analysis, 0);
}

/* What is known of one process while the focus is narrowed. */
struct process_focus {
    struct frs_time_set time;
    bool has_loop;
    const struct frs_nested_range *range; /* the chosen one that its last call was in */
    int64_t done_ns;                      /* when the ops of its calls so far end */
};

struct narrowing {
    struct frs_analysis *analysis;
    const struct frs_part *part;
    struct frs_range_filter filter;
    struct frs_map numbers; /* of processes, by id */
    FRS_VEC(struct process_focus) processes;
    const struct frs_nested_range *match;
};

/* Good until the next is added; NULL if memory ran out. */
static struct process_focus *process_focus(struct narrowing *narrowing, int64_t id)
{
    size_t number = frs_map_get(&narrowing->numbers, id, (int64_t)narrowing->processes.count);
    if (number == narrowing->processes.count &&
        (frs_map_put(&narrowing->numbers, id, (int64_t)number) ||
         frs_vec_push(&narrowing->processes, (struct process_focus){.done_ns = FRS_NULL})))
        return NULL;
    return &narrowing->processes.items[number];
}

static int note_match(const struct frs_nested_range *range, void *context)
{
    struct narrowing *narrowing = context;
    bool matches = frs_bit(narrowing->filter.matches, range - narrowing->filter.nesting->ranges);
    narrowing->match = matches ? range : NULL;
    return matches;
}

/* Leaves the range that it is chosen by in narrowing->match. */
static bool is_in_part(struct narrowing *narrowing, uint32_t call)
{
    const struct frs_part *part = narrowing->part;
    if (!part->process_id && !part->range)
        return true;
    struct frs_call_origin origin = frs_origin_of(narrowing->analysis->schedule, call);
    return (!part->process_id || origin.process_id == part->process_id) &&
           (!part->range ||
            frs_walk_ranges(narrowing->filter.nesting, origin, note_match, narrowing));
}

static bool is_steady_call(const struct frs_analysis *analysis, uint32_t call)
{
    return frs_phase_of_call(analysis->steps, call) == FRS_PHASE_STEADY;
}

/* The steady steps are worth a focus if the part has some, and they are not simply all of it. */
static bool has_steady_steps(struct narrowing *narrowing)
{
    const struct frs_analysis *analysis = narrowing->analysis;
    bool has_steady = false, has_more = false;
    for (uint32_t call = 0; call < analysis->schedule->call_count && !(has_steady && has_more);
         call++) {
        if (!frs_schedule_call(analysis->schedule, call).op_count || !is_in_part(narrowing, call))
            continue;
        uint32_t step = frs_step_of_call(analysis->steps, call);
        if (!is_steady_call(analysis, call)) {
            has_more = true;
        } else if (step != FRS_NONE) {
            has_steady = true;
            has_more |= frs_loop_of_call(analysis->steps, call)->step_count > 1;
        }
    }
    return has_steady && has_more;
}

/* As a step does, a range begins when the work before it is done, and lasts until its own is. */
static int add_range_time(struct narrowing *narrowing, uint32_t call, bool is_chosen)
{
    const struct frs_analysis *analysis = narrowing->analysis;
    struct frs_scheduled_call facts = frs_schedule_call(analysis->schedule, call);
    if (!facts.op_count)
        return 0;
    struct process_focus *process =
        process_focus(narrowing, analysis->schedule->threads[facts.thread].process_id);
    if (!process)
        return -ENOMEM;
    struct frs_interval ran = no_time;
    for (uint32_t op = facts.first_op; op < facts.first_op + facts.op_count; op++)
        if (!frs_schedule_op(analysis->schedule, op).is_untimed)
            ran = widened(ran, frs_op_times(analysis, op));
    int64_t ready_ns = process->done_ns;
    process->done_ns = FRS_MAX(ready_ns, ran.end_ns);
    if (!is_chosen || ran.start_ns > ran.end_ns)
        return 0;
    const struct frs_nested_range *range = narrowing->match;
    if (range == process->range) {
        struct frs_time_piece *last = &process->time.items[process->time.count - 1];
        last->start_ns = FRS_MIN(last->start_ns, ran.start_ns);
        last->end_ns = FRS_MAX(last->end_ns, ran.end_ns);
        return 0;
    }
    process->range = range;
    ran.start_ns = FRS_MIN(ran.start_ns, FRS_MAX(range->start_ns, ready_ns));
    ran.end_ns = FRS_MAX(ran.end_ns, range->end_ns == FRS_MAX_TIME_NS ? FRS_NULL : range->end_ns);
    return frs_time_set_add(&process->time, ran);
}

static int choose_calls(struct narrowing *narrowing)
{
    struct frs_analysis *analysis = narrowing->analysis;
    const struct frs_part *part = narrowing->part;
    struct frs_focus *focus = &analysis->focus;
    if (!(focus->calls = frs_bits_new(analysis->schedule->call_count)))
        return frs_fail_memory();
    int err = 0;
    for (uint32_t call = 0; !err && call < analysis->schedule->call_count; call++) {
        bool is_chosen =
            is_in_part(narrowing, call) && (!focus->is_steady || is_steady_call(analysis, call));
        if (part->range)
            err = add_range_time(narrowing, call, is_chosen);
        /* With a range, this also chooses ops, which may run in the window though launched before.
         */
        int64_t start_ns = part->has_window ? frs_call_times(analysis, call).start_ns : FRS_NULL;
        bool is_outside =
            part->has_window &&
            (start_ns >= part->to_ns ||
             (start_ns < part->from_ns && !frs_schedule_call(analysis->schedule, call).op_count));
        if (is_chosen && !is_outside)
            frs_bit_set(focus->calls, call);
    }
    return err;
}

static int add_step_times(struct narrowing *narrowing)
{
    const struct frs_steps *steps = narrowing->analysis->steps;
    for (size_t i = 0; i < steps->steps.count; i++) {
        const struct frs_program_step *step = &steps->steps.items[i];
        struct process_focus *process =
            process_focus(narrowing, steps->loops.items[step->loop].process_id);
        if (!process || (step->phase == FRS_PHASE_STEADY &&
                         frs_time_set_add(&process->time, narrowing->analysis->step_times[i])))
            return -ENOMEM;
        process->has_loop = true;
    }
    return 0;
}

/* Adds what the part's window leaves of a set to two others. */
static int add_times(const struct frs_part *part, const struct frs_time_set *from,
                     struct frs_time_set *own, struct frs_time_set *all)
{
    frs_vec_each(piece, from) {
        struct frs_interval time = {piece->start_ns, piece->end_ns};
        if (part->has_window)
            time = (struct frs_interval){FRS_MAX(time.start_ns, part->from_ns),
                                         FRS_MIN(time.end_ns, part->to_ns)};
        if (frs_time_set_add(own, time) || frs_time_set_add(all, time))
            return -ENOMEM;
    }
    return 0;
}

/* Replaces the spans that the focus has. */
static int choose_times(struct narrowing *narrowing)
{
    const struct frs_schedule *schedule = narrowing->analysis->schedule;
    struct frs_focus *focus = &narrowing->analysis->focus;
    struct frs_time_set whole = focus->all;
    focus->all = (struct frs_time_set){0};
    int err = 0;
    for (uint32_t slot = 0; !err && slot <= schedule->device_count; slot++) {
        struct frs_time_set span = focus->by_device[slot];
        const struct process_focus *process =
            process_focus(narrowing, process_of_slot(schedule, slot));
        focus->by_device[slot] = (struct frs_time_set){0};
        if (!process) {
            err = -ENOMEM;
        } else if (span.count) {
            const struct frs_time_set *chosen = focus->is_steady ? &span : &whole;
            err = add_times(narrowing->part,
                            focus->is_in_range || process->has_loop ? &process->time : chosen,
                            &focus->by_device[slot], &focus->all);
        }
        frs_time_set_settle(&focus->by_device[slot]);
        frs_vec_free(&span);
    }
    frs_time_set_settle(&focus->all);
    frs_vec_free(&whole);
    return err;
}

/* A device that takes no part in the steps or the range, as one that only set-up used, is not idle.
 */
static int choose_ops(struct frs_analysis *analysis)
{
    const struct frs_schedule *schedule = analysis->schedule;
    uint64_t *is_used = frs_bits_new(schedule->device_count);
    int err = is_used ? frs_vec_reserve(&analysis->focus.ops, analysis->by_start.count)
                      : frs_fail_memory();
    for (size_t i = 0; !err && i < analysis->by_start.count; i++) {
        uint32_t op = analysis->by_start.items[i];
        if (!frs_focus_has_op(analysis, op))
            continue;
        frs_bit_set(is_used, frs_device_slot(schedule, frs_schedule_op(schedule, op).device));
        err = frs_vec_push(&analysis->focus.ops, op);
    }
    for (uint32_t slot = 0; !err && slot <= schedule->device_count; slot++)
        if (!frs_bit(is_used, slot) && (analysis->focus.is_steady || analysis->focus.is_in_range))
            analysis->focus.by_device[slot].count = 0;
    free(is_used);
    return err;
}

int frs_focus_on(struct frs_analysis *analysis, const struct frs_part *part, bool wants_steady)
{
    struct narrowing narrowing = {.analysis = analysis, .part = part};
    struct frs_focus *focus = &analysis->focus;
    int err = frs_analysis_open_steps(analysis);
    if (!err && (focus->calls || focus->process_id != part->process_id))
        err = focus_on_spans(analysis, part->process_id);
    if (!err && part->range)
        err = frs_range_filter_init(&narrowing.filter, analysis->trace, part->range);
    if (!err && part->range && !narrowing.filter.match_count)
        err = frs_fail(-ENOENT, "no range is named %s", part->range);
    if (!err) {
        focus->is_in_range = part->range;
        focus->is_steady = wants_steady && !part->has_window && has_steady_steps(&narrowing);
        err = choose_calls(&narrowing);
    }
    if (!err && focus->is_steady && !part->range)
        err = add_step_times(&narrowing);
    err = err ? err : choose_times(&narrowing);
    err = err ? err : choose_ops(analysis);
    frs_vec_each(process, &narrowing.processes)
        frs_vec_free(&process->time);
    frs_vec_free(&narrowing.processes);
    frs_map_free(&narrowing.numbers);
    free(narrowing.filter.matches);
    return err;
}
