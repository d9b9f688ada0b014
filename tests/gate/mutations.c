/*
 * Each kind of regression is planted in real traces, alone and with each harmless change. It goes
 * into one process, after every launch of a kernel that the seed picks among those of its loop.
 * Where the trace has nothing of the kind to spoil, the base gets the sound form and the new run
 * the faulty one.
 */
#include <stdio.h>
#include <string.h>

#include "schedule/load/load.h"
#include "schedule/steps/steps.h"
#include "tests/gate/edit.h"
#include "tests/gate/verdict.h"

static const struct {
    const char *path;
    bool names_waits; /* else a change of order is only a warning */
} traces[] = {
    {"kineto/a100_nccl.json.gz", false},
    {"kineto/dlrm_8ranks", false},
    {"../pairs/graph_whole.before.json.gz", true},
    {"../pairs/sync_redundant.after.sqlite", true},
    {"kineto/b200_eager.json.gz", false},
    {"nsys/h100_2proc_2026.sqlite", false},
    {"kineto/a100_graphs_nccl.json.gz", false},
    {"kineto/old_bare_array.json.gz", false},
    {"kineto/old2021_13streams.json.gz", false},
    {"kineto/pg509_nonblocking.json.gz", true},
    {"kineto/sampled_rank0.json.gz", true},
    {"../pairs/kernel_copybound.before.sqlite", true},
};

enum {
    QUICK_TRACES = 4,
    ROUNDS = 3, /* each with other seeds */
};

enum regression {
    NO_REGRESSION,
    SYNC,
    FREQUENT_SYNC,
    PAGEABLE,
    COPY,
    FAULTS,
    GRAPH,
    DEPENDENCY,
    OVERLAP,
    REGRESSIONS
};
static const char *const rules[] = {"",
                                    "new-sync",
                                    "new-sync",
                                    "new-pageable-copy",
                                    "new-copy",
                                    "new-page-faults",
                                    "lost-graph",
                                    "lost-dependency",
                                    "lost-overlap"};

enum harmless {
    NO_CHANGE,
    RENAMED_RANGE,
    ADDED_RANGE,
    NEW_KERNEL,
    FEWER_STEPS,
    RANK_ORDER,
    HARMLESS_CHANGES
};

struct subject {
    struct frs_trace *trace;
    struct frs_schedule *schedule;
    struct frs_steps *steps;
};

/* The launches of one kernel in one process. */
struct anchor {
    int64_t process_id, name;
};

/* A launch in a steady step that other work follows, so that a sync there is a stall of its own. */
static struct anchor pick_anchor(const struct subject *subject, uint64_t *seed)
{
    const struct frs_schedule *schedule = subject->schedule;
    for (;;) {
        uint32_t index = (uint32_t)frs_random(seed, schedule->op_count - 1);
        struct frs_scheduled_op op = frs_schedule_op(schedule, index);
        if (op.call == FRS_NONE || op.shape->kind != FRS_OP_KERNEL ||
            frs_phase_of_call(subject->steps, op.call) != FRS_PHASE_STEADY)
            continue;
        struct frs_scheduled_call call = frs_schedule_call(schedule, op.call), next = call;
        for (uint32_t i = op.call + 1; i < schedule->call_count; i++) {
            next = frs_schedule_call(schedule, i);
            if (next.thread == call.thread && (next.op_count || next.shape->blocking == 1))
                break;
        }
        if (!call.is_graph && next.op_count && next.shape->blocking != 1)
            return (struct anchor){call.shape->process_id, op.shape->name};
    }
}

typedef void planter(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                     int variant);

/* Returns how many launches there are. */
static int plant(struct edit *edit, struct anchor anchor, planter *visit, int variant)
{
    struct frs_map calls = {0};
    for (size_t i = 0; i < edit->calls.count; i++) {
        if (frs_map_put(&calls, edit->calls.items[i].id, (int64_t)i))
            abort();
    }
    int nth = 0;
    for (size_t i = 0, count = edit->ops.count; i < count; i++) {
        struct frs_op_row op = edit->ops.items[i];
        int64_t call =
            op.id == FRS_NULL || op.call_id == FRS_NULL ? -1 : frs_map_get(&calls, op.call_id, -1);
        if (op.name == anchor.name && call >= 0 &&
            edit->calls.items[call].process_id == anchor.process_id)
            visit(edit, edit->calls.items[call], op, nth++, variant);
    }
    frs_map_free(&calls);
    return nth;
}

static void add_sync(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                     int period)
{
    if (nth % period == 0)
        edit_add_call(edit, call, 1, FRS_ACTION_STREAM_SYNC, op.stream_id);
}

static void add_copy(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                     int regression)
{
    (void)nth;
    edit_add_call(edit, call, 1, FRS_ACTION_MEMCPY, op.stream_id);
    struct frs_op_row *copy = edit_add_op(edit, op, FRS_OP_MEMCPY);
    copy->direction = FRS_DIRECTION_HTOD;
    copy->src_kind = regression == PAGEABLE ? FRS_MEMORY_KIND_PAGEABLE : FRS_MEMORY_KIND_PINNED;
    copy->dst_kind = FRS_MEMORY_KIND_DEVICE;
    copy->bytes = regression == COPY ? INT64_C(8) << 30 : 4096;
}

static void add_fault(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                      int variant)
{
    (void)call, (void)nth, (void)variant;
    struct frs_op_row *fault = edit_add_op(edit, op, FRS_OP_MIGRATION);
    fault->call_id = fault->stream_id = FRS_NULL;
    fault->start_ns = op.start_ns + 1;
    fault->direction = FRS_DIRECTION_HTOD;
    fault->bytes = 2 << 20;
}

static void add_side_kernel(struct edit *edit, struct frs_call_row call, struct frs_op_row op,
                            int nth, int waits)
{
    if (nth == 0) {
        struct frs_stream_row stream = *(const struct frs_stream_row *)frs_trace_row(
            edit->trace, FRS_TABLE_STREAMS, op.stream_id);
        stream.id = stream.native_id = ++edit->last_id;
        stream.kind = FRS_STREAM_KIND_NONBLOCKING;
        frs_assert_ok(frs_vec_push(&edit->streams, stream));
    }
    int64_t side = edit->streams.items[edit->streams.count - 1].id;
    struct frs_call_row *record =
        edit_add_call(edit, call, 1, FRS_ACTION_EVENT_RECORD, op.stream_id);
    int64_t record_id = record->event_id = record->id;
    if (waits) {
        struct frs_call_row *wait = edit_add_call(edit, call, 2, FRS_ACTION_STREAM_WAIT, side);
        wait->event_id = wait->record_call_id = record_id;
    }
    edit_add_call(edit, call, 3, FRS_ACTION_LAUNCH, side);
    edit_add_op(edit, op, FRS_OP_KERNEL)->name = edit_text(edit, "side");
}

static void make_graph(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                       int variant)
{
    (void)op, (void)nth, (void)variant;
    frs_vec_each(row, &edit->calls) {
        if (row->id == call.id) {
            row->action = FRS_ACTION_GRAPH_LAUNCH;
            row->graph_id = 1;
        }
    }
}

static void add_kernel(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                       int variant)
{
    (void)nth, (void)variant;
    edit_add_call(edit, call, 5, FRS_ACTION_LAUNCH, op.stream_id);
    edit_add_op(edit, op, FRS_OP_KERNEL)->name = edit_text(edit, "added");
}

static void add_range(struct edit *edit, struct frs_call_row call, struct frs_op_row op, int nth,
                      int variant)
{
    (void)op, (void)nth, (void)variant;
    struct frs_range_row range = frs_null_range;
    range.id = ++edit->last_id;
    range.process_id = call.process_id;
    range.thread_id = call.thread_id;
    range.name = edit_text(edit, "added");
    range.start_ns = call.start_ns;
    range.end_ns = call.end_ns + 7;
    range.kind = FRS_RANGE_ANNOTATION;
    if (frs_vec_push(&edit->ranges, range))
        abort();
}

/* False if the anchor is too rare for it. */
static bool plant_regression(struct edit *edit, struct anchor anchor, enum regression regression,
                             bool is_new)
{
    if (regression == FREQUENT_SYNC)
        return plant(edit, anchor, add_sync, is_new ? 1 : 10) >= 5;
    if (regression == SYNC && is_new)
        plant(edit, anchor, add_sync, 1);
    else if (regression == PAGEABLE || regression == COPY)
        plant(edit, anchor, add_copy, is_new ? (int)regression : NO_REGRESSION);
    else if (regression == FAULTS && is_new)
        plant(edit, anchor, add_fault, 0);
    else if (regression == GRAPH && !is_new)
        plant(edit, anchor, make_graph, 0);
    else if (regression == DEPENDENCY || regression == OVERLAP)
        plant(edit, anchor, add_side_kernel, is_new == (regression == OVERLAP));
    return true;
}

/* Those that begin as one that the seed picks does. */
static bool rename_ranges(struct edit *edit, uint64_t *seed)
{
    const char *chosen = NULL;
    uint64_t count = 0;
    frs_vec_each(range, &edit->ranges) {
        const char *name = frs_trace_text(edit->trace, range->name);
        if (range->kind == FRS_RANGE_ANNOTATION && name && frs_random(seed, ++count) == 0)
            chosen = name;
    }
    frs_vec_each(range, &edit->ranges) {
        const char *name = frs_trace_text(edit->trace, range->name);
        if (chosen && range->kind == FRS_RANGE_ANNOTATION && name && strncmp(name, chosen, 8) == 0)
            range->name = edit_text(edit, frs_test_format("renamed %s", name));
    }
    return chosen;
}

/* Of the first loop's steady steps: a third, from the second on. False if it has too few. */
static bool drop_steps(struct edit *edit, const struct subject *subject)
{
    const struct frs_steps *steps = subject->steps;
    const struct frs_loop *loop = steps->loops.items;
    if (!loop || loop->steady_count < 3)
        return false;
    uint32_t end = loop->first_step + loop->step_count - 1, first = end - loop->steady_count / 3;
    struct frs_map dropped = {0};
    frs_vec_each(call, &edit->calls) {
        uint32_t step =
            frs_step_of_call(steps, frs_schedule_find_call(subject->schedule, call->id));
        if (step >= first && step < end && frs_map_put(&dropped, call->id, true) == 0)
            call->id = FRS_NULL;
    }
    frs_vec_each(op, &edit->ops)
        op->id = frs_map_find(&dropped, op->call_id) ? FRS_NULL : op->id;
    frs_vec_each(range, &edit->ranges) {
        for (uint32_t step = first; step < end && steps->steps.items[step].mark; step++)
            range->id = range->id == steps->steps.items[step].mark->id ? FRS_NULL : range->id;
    }
    frs_map_free(&dropped);
    return true;
}

/* False if the trace has no room for the change. */
static bool change_harmlessly(struct edit *edit, const struct subject *subject,
                              enum harmless change, struct anchor anchor, uint64_t *seed)
{
    if (change == RENAMED_RANGE)
        return rename_ranges(edit, seed);
    if (change == FEWER_STEPS)
        return drop_steps(edit, subject);
    if (change == RANK_ORDER)
        return edit->reverses_processes = frs_trace_count(edit->trace, FRS_TABLE_PROCESSES) > 1;
    if (change != NO_CHANGE)
        plant(edit, frs_random(seed, 2) ? anchor : pick_anchor(subject, seed),
              change == ADDED_RANGE ? add_range : add_kernel, 0);
    return true;
}

/* Returns whether it was tried. */
static bool try_mutation(const struct subject *subject, enum regression regression,
                         enum harmless change, uint64_t seed)
{
    const char *which =
        frs_test_format("regression %d, change %d, seed %d", regression, change, (int)seed);
    struct anchor anchor = pick_anchor(subject, &seed);
    struct edit base = edit_begin(subject->trace), new = edit_begin(subject->trace);
    bool fits = change_harmlessly(&new, subject, change, anchor, &seed);
    plant_regression(&base, anchor, regression, false);
    fits &= plant_regression(&new, anchor, regression, true);
    edit_write(&base, "base.db");
    edit_write(&new, "new.db");
    if (!fits)
        return false;
    /* Half of them are judged by a baseline. */
    bool saves = frs_random(&seed, 2);
    if (saves)
        frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline", "-f"), 0);
    struct frs_run run =
        FRESHET("diff", saves ? "baseline" : "base.db", "new.db", "--format", "csv");
    bool is_found = strstr(run.out, frs_test_format("\n%s,error,", rules[regression]));
    ck_assert_msg(regression == NO_REGRESSION ? run.status == 0 : run.status == 1 && is_found,
                  "%s: exit %d with '%s' %s", which, run.status, rules_in(run), run.err);
    return true;
}

FRS_TEST_LOOP(no_regression_passes_and_no_harmless_change_fails, ROUNDS *FRS_COUNT(traces))
{
    int trace = _i % FRS_COUNT(traces), round = _i / FRS_COUNT(traces);
    if (_i >= QUICK_TRACES && !frs_test_is_full())
        frs_test_skip("set FRESHET_TEST_FULL=1 for more traces and seeds");
    frs_assert_status(FRESHET("import", frs_real_trace(traces[trace].path), "-o", "real.db"), 0);
    struct subject subject;
    frs_assert_ok(frs_trace_open("real.db", &subject.trace));
    frs_assert_ok(frs_schedule_load(subject.trace, NULL, &subject.schedule));
    frs_assert_ok(frs_steps_find(subject.schedule, &subject.steps));
    int counts[2] = {0};
    uint64_t seed = 1000 * (uint64_t)trace + 1 + round;
    for (int regression = 0; regression < (traces[trace].names_waits ? REGRESSIONS : DEPENDENCY);
         regression++) {
        for (int change = 0; change < HARMLESS_CHANGES; change++, seed += ROUNDS) {
            /* A quick run tries each regression with two of the changes. */
            bool is_skipped = !frs_test_is_full() && regression && (regression + change + _i) % 3;
            if (!is_skipped && (regression || change))
                counts[regression > 0] += try_mutation(&subject, regression, change, seed);
        }
    }
    printf("# %s: %d regressions failed, %d harmless changes passed\n", traces[trace].path,
           counts[1], counts[0]);
    fflush(stdout);
    frs_steps_free(subject.steps);
    frs_schedule_free(subject.schedule);
    frs_trace_close(subject.trace);
}
