/*
 * feeder TRACE paced|hurried: reports a trace's calls, ops and ranges as a CUDA program's preload
 * would have, with their recorded times. Run it under `freshet record`. It is linked with the
 * preload's code and a false clock. In a hurry it starts that clock in the past, and so never
 * waits. Prints the CPU time that it took, in nanoseconds.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/vec.h"
#include "schema/trace.h"
#include "tracer/preload/ring.h"

#define FLUSH_PERIOD_NS (100 * FRS_NS_PER_MS)
#define CUPTI_AHEAD_NS (1700000000 * FRS_NS_PER_S)

/* At one time they happen in this order. */
enum happening {
    CALL_LEAVES,
    RANGE_ENDS,
    RANGE_BEGINS,
    CALL_ENTERS,
    OP_ARRIVES,
};

struct moment {
    int64_t time_ns;
    enum happening what;
    uint32_t index; /* of the row */
};

struct thread {
    struct frs_thread preloads;
    frs_call_token token;
};

static struct frs_trace *trace;
static FRS_VEC(struct frs_call_row) calls;
static FRS_VEC(struct frs_op_row) ops;
static FRS_VEC(struct frs_range_row) ranges;
static FRS_VEC(struct moment) moments;
static struct frs_map first_ops;   /* indexes, by call id */
static struct thread threads[256]; /* by id; 0 is CUPTI's own */
static int64_t start_ns;           /* the trace's origin on the monotonic clock */
static int64_t false_now_ns;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_MONOTONIC || !false_now_ns)
        return __real_clock_gettime(clock, now);
    *now = frs_timespec(false_now_ns);
    return 0;
}

static uint64_t read_cuptis_clock(void)
{
    return false_now_ns + CUPTI_AHEAD_NS;
}

static int64_t known(int64_t value, int64_t otherwise)
{
    return value == FRS_NULL ? otherwise : value;
}

/* What takes no time ends as it begins. */
static int plan_span(int64_t from_ns, int64_t until_ns, enum happening begin, enum happening end,
                     size_t index)
{
    return frs_vec_push(&moments, (struct moment){from_ns, begin, index}) ||
           (until_ns > from_ns && frs_vec_push(&moments, (struct moment){until_ns, end, index}));
}

static int keep_call(const void *row, void *unused)
{
    (void)unused;
    const struct frs_call_row *call = row;
    return plan_span(call->start_ns, call->end_ns, CALL_ENTERS, CALL_LEAVES, calls.count) ||
           frs_vec_push(&calls, *call);
}

static int keep_range(const void *row, void *unused)
{
    (void)unused;
    const struct frs_range_row *range = row;
    return plan_span(range->start_ns, range->end_ns, RANGE_BEGINS, RANGE_ENDS, ranges.count) ||
           frs_vec_push(&ranges, *range);
}

static int keep_op(const void *row, void *unused)
{
    (void)unused;
    const struct frs_op_row *op = row;
    int64_t flush_ns = (known(op->end_ns, 0) / FLUSH_PERIOD_NS + 1) * FLUSH_PERIOD_NS;
    if (!frs_map_find(&first_ops, op->call_id) &&
        frs_map_put(&first_ops, op->call_id, (int64_t)ops.count))
        return -ENOMEM;
    return frs_vec_push(&moments, (struct moment){flush_ns, OP_ARRIVES, ops.count}) ||
           frs_vec_push(&ops, *op);
}

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return FRS_COMPARE(a->time_ns, b->time_ns);
    return a->what != b->what ? FRS_COMPARE(a->what, b->what) : FRS_COMPARE(a->index, b->index);
}

static struct frs_stream_ref place_of(int64_t stream_id)
{
    const uint64_t spacing = 0x1000;
    return (struct frs_stream_ref){
        .is_cuda = true, .context = spacing, .stream = known(stream_id, 0) * spacing};
}

static struct frs_observed_op observed_op(const struct frs_op_row *op)
{
    return (struct frs_observed_op){
        .kind = op->kind,
        .name = frs_trace_text(trace, op->name),
        .grid = {known(op->grid_x, 0), known(op->grid_y, 0), known(op->grid_z, 0)},
        .block = {known(op->block_x, 0), known(op->block_y, 0), known(op->block_z, 0)},
        .shared_bytes = known(op->shared_bytes, 0),
        .direction = known(op->direction, -1),
        .src_kind = known(op->src_kind, -1),
        .dst_kind = known(op->dst_kind, -1),
        .bytes = known(op->bytes, 0),
    };
}

static void leave_call(struct thread *thread, const struct frs_call_row *row)
{
    frs_emit_leave(thread->token, NULL, known(row->result, 0));
}

static void enter_call(struct thread *thread, const struct frs_call_row *row)
{
    struct frs_observed_op op;
    struct frs_observed_call call = {.api = frs_trace_text(trace, row->api),
                                     .action = row->action,
                                     .flags = known(row->flags, 0),
                                     .ref = place_of(row->stream_id),
                                     .event = known(row->event_id, 0)};
    const int64_t *first_op = frs_map_find(&first_ops, row->id);
    if (first_op && row->action != FRS_ACTION_GRAPH_LAUNCH) {
        op = observed_op(&ops.items[*first_op]);
        call.op = &op;
    }
    enum frs_call_kind kind = frs_action_kind(row->action);
    bool binds =
        first_op || kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT;
    thread->token = frs_emit_enter(&call, binds ? row->id : 0);
    if (row->end_ns == row->start_ns)
        leave_call(thread, row);
}

static void deliver_op(const struct frs_op_row *row)
{
    struct frs_observed_op op = observed_op(row);
    struct frs_gpu_run run = {.start = known(row->start_ns, 0) + start_ns + CUPTI_AHEAD_NS,
                              .end = known(row->end_ns, 0) + start_ns + CUPTI_AHEAD_NS,
                              .correlation = known(row->call_id, 0),
                              .context = 1,
                              .stream = known(row->stream_id, 0),
                              .registers = known(row->registers, 0)};
    frs_emit_gpu_op(&run, &op);
}

static void begin_range(const struct frs_range_row *row)
{
    frs_emit_range_push(NULL, frs_trace_text(trace, row->name));
    if (row->end_ns == row->start_ns)
        frs_emit_range_pop(NULL);
}

static int64_t thread_of(const struct moment *moment)
{
    if (moment->what == CALL_ENTERS || moment->what == CALL_LEAVES)
        return calls.items[moment->index].thread_id;
    return moment->what == OP_ARRIVES ? 0 : ranges.items[moment->index].thread_id;
}

/* This one thread writes to the ring of each recorded thread in turn. */
static void act(const struct moment *moment)
{
    static int64_t current;
    int64_t next = known(thread_of(moment), 0);
    struct thread *thread = &threads[next];
    if (next != current) {
        threads[current].preloads = frs_this_thread;
        frs_this_thread = thread->preloads;
        current = next;
    }
    if (moment->what == CALL_ENTERS)
        enter_call(thread, &calls.items[moment->index]);
    else if (moment->what == CALL_LEAVES)
        leave_call(thread, &calls.items[moment->index]);
    else if (moment->what == RANGE_BEGINS)
        begin_range(&ranges.items[moment->index]);
    else if (moment->what == RANGE_ENDS)
        frs_emit_range_pop(NULL);
    else
        deliver_op(&ops.items[moment->index]);
}

static int load(const char *path)
{
    if (frs_trace_open(path, &trace) || frs_trace_scan(trace, FRS_TABLE_CALLS, keep_call, NULL) ||
        frs_trace_scan(trace, FRS_TABLE_OPS, keep_op, NULL) ||
        frs_trace_scan(trace, FRS_TABLE_RANGES, keep_range, NULL) || !moments.count)
        return -EINVAL;
    qsort(moments.items, moments.count, sizeof *moments.items, compare_moments);
    return frs_trace_count(trace, FRS_TABLE_THREADS) < FRS_COUNT(threads)
               ? 0
               : frs_fail(-E2BIG, "too many threads");
}

int main(int argc, char **argv)
{
    if (argc != 3 || load(argv[1])) {
        fprintf(stderr, "feeder TRACE paced|hurried: %s\n", frs_error_message());
        return 2;
    }
    int64_t real_now_ns = frs_now_ns();
    int64_t span_ns = moments.items[moments.count - 1].time_ns - moments.items[0].time_ns;
    false_now_ns = strcmp(argv[2], "paced") == 0 ? real_now_ns : FRS_MAX(real_now_ns - span_ns, 1);
    start_ns = false_now_ns - moments.items[0].time_ns;
    if (!frs_join())
        return 2;
    frs_has_cycle_counter = false;
    frs_emit_clock(read_cuptis_clock);
    frs_vec_each(moment, &moments) {
        false_now_ns = start_ns + moment->time_ns;
        struct timespec due = frs_timespec(false_now_ns);
        if (false_now_ns > real_now_ns)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        act(moment);
    }
    false_now_ns = 0;
    /* Now, so that the time below includes giving their pages back. */
    frs_vec_free(&calls);
    frs_vec_free(&ops);
    frs_vec_free(&moments);
    frs_trace_close(trace);
    printf("%lld\n", (long long)frs_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
