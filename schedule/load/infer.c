/*
 * An imported trace often has a cudaStreamWaitEvent or a sync that names no event or stream. One
 * pass in call order keeps the waits that are still unexplained, by stream and by process.
 *
 * - An op that started later than its certain edges allow was held up by the latest such wait, for
 *   the op on another stream that ended last before it started. Each wait explains one delay.
 * - A sync waited for its thread's latest work, unless it went on until some other op had ended.
 *
 * This assumes that host and device times are on one clock to within a few microseconds. A wait
 * that held nothing up leaves no sign, and stays unresolved.
 */
#include "schedule/load/infer.h"

#include "common/search.h"
#include "common/sort.h"
#include "schedule/load/handovers.h"
#include "schedule/load/recorded.h"

enum {
    /* A shorter delay of an op needs no explanation. */
    DELAY_NS = 5000,
    /* With no wait call as evidence, an op must start this soon after the one it waited for. */
    PROMPT_NS = 50000,
    /* A sync may take this long with nothing to wait for. */
    SYNC_NS = 20000,
    MAX_CANDIDATES = 512,
};

/* Waits that have no source yet, the latest last. */
typedef FRS_VEC(uint32_t) wait_list;

struct thread_state {
    /* Whose stream is unknown too. Any thread may launch what they hold up, so the first thread of
     * a process keeps them all. */
    wait_list waits;
    uint32_t last_stream;
    uint32_t last_record;
};

struct stream_state {
    wait_list waits; /* since its last op */
    uint32_t last_op;
};

/* Ops are named by their nodes here. */
struct inference {
    struct frs_schedule *schedule;
    struct frs_listed_call *calls;
    uint32_t *first_threads;
    struct thread_state *threads;
    struct stream_state *streams;
    uint32_t *by_end; /* the timed ops on streams */
    size_t timed_count;
    uint32_t *earlier_ops; /* by op: the one before it on its stream */
};

static struct frs_interval recorded(const struct inference *in, uint32_t node)
{
    return frs_times_get(in->schedule->recorded, node);
}

static uint32_t stream_of(const struct inference *in, uint32_t node)
{
    return frs_schedule_node(in->schedule, node).stream;
}

static int compare_ends(const void *left, const void *right, void *context)
{
    int64_t a_ns = recorded(context, *(const uint32_t *)left).end_ns;
    int64_t b_ns = recorded(context, *(const uint32_t *)right).end_ns;
    return FRS_COMPARE(a_ns, b_ns);
}

struct search {
    int64_t process_id;
    int64_t after_ns, by_ns; /* it ends in (after_ns, by_ns] */
    uint32_t before_node;
    uint32_t other_than; /* a stream */
    bool must_be_tail;   /* the last op of its stream so far */
};

/* The op that ended last, of those that fit. */
static uint32_t find_source(const struct inference *in, struct search search)
{
    size_t low =
        FRS_COUNT_LEADING(i, in->timed_count, recorded(in, in->by_end[i]).end_ns <= search.by_ns);
    for (size_t tried = 0; low-- > 0 && tried < MAX_CANDIDATES; tried++) {
        uint32_t op = in->by_end[low];
        if (recorded(in, op).end_ns <= search.after_ns)
            break;
        uint32_t stream = stream_of(in, op);
        if (op < search.before_node && stream != search.other_than &&
            in->schedule->streams[stream].process_id == search.process_id &&
            (!search.must_be_tail || in->streams[stream].last_op == op))
            return op;
    }
    return FRS_NONE;
}

/* Steps back along a stream to an op that had ended by a time. */
static uint32_t last_ended(const struct inference *in, uint32_t op, int64_t by_ns)
{
    for (int i = 0; op != FRS_NONE && i < MAX_CANDIDATES; i++) {
        if (recorded(in, op).end_ns <= by_ns)
            return op;
        op = in->earlier_ops[in->schedule->nodes[op].item];
    }
    return FRS_NONE;
}

static void resolve(struct inference *in, uint32_t call, uint32_t source)
{
    in->calls[call].source = source == FRS_NONE ? FRS_NONE : in->schedule->nodes[source].item;
    in->calls[call].source_is_op = true;
    in->calls[call].is_inferred = true;
    in->calls[call].is_unresolved = false;
}

static wait_list *streamless_waits(const struct inference *in, uint32_t call)
{
    return &in->threads[in->first_threads[frs_schedule_call(in->schedule, call).thread]].waits;
}

static bool explain_by_wait(struct inference *in, wait_list *waits, struct search search)
{
    if (!waits->count)
        return false;
    uint32_t wait = waits->items[waits->count - 1];
    uint32_t previous = in->streams[search.other_than].last_op;
    search.before_node = in->schedule->call_nodes[wait];
    if (previous != FRS_NONE && previous > search.before_node)
        return false;
    uint32_t source = find_source(in, search);
    if (source == FRS_NONE)
        return false;
    waits->count--;
    resolve(in, wait, source);
    in->calls[wait].skips_legacy_rule = in->calls[wait].stream == FRS_NONE;
    in->calls[wait].role = FRS_ROLE_WAIT;
    in->calls[wait].stream = search.other_than;
    return true;
}

/* An op that started late, just as one on another stream ended, was held by a wait before it. */
static int explain_delay(struct inference *in, uint32_t index, const struct frs_scheduled_op *op)
{
    uint32_t node = op->node;
    struct stream_state *stream = &in->streams[op->stream];
    int64_t start_ns = recorded(in, node).start_ns;
    size_t open = 0;
    frs_vec_each(wait, &stream->waits) {
        if (in->calls[*wait].is_unresolved)
            stream->waits.items[open++] = *wait;
        else /* only its source's stream was known, and the record may have been earlier on it */
            resolve(in, *wait,
                    last_ended(in, frs_schedule_call(in->schedule, *wait).source, start_ns));
    }
    stream->waits.count = open;
    int64_t ready_ns = frs_ready_time(in->schedule, index);
    if (ready_ns != FRS_NULL && start_ns - ready_ns < DELAY_NS)
        return 0;
    struct search search = {.process_id = in->schedule->streams[op->stream].process_id,
                            .after_ns = FRS_MAX(ready_ns, start_ns - PROMPT_NS),
                            .by_ns = start_ns,
                            .before_node = node,
                            .other_than = op->stream};
    if (op->call == FRS_NONE) {
        uint32_t source = find_source(in, search);
        return source == FRS_NONE
                   ? 0
                   : frs_vec_push(&in->schedule->list.wait_edges,
                                  (struct frs_op_edge){in->schedule->nodes[source].item, index,
                                                       true, false});
    }
    search.after_ns = ready_ns;
    if (!explain_by_wait(in, &stream->waits, search))
        explain_by_wait(in, streamless_waits(in, op->call), search);
    return 0;
}

static int visit_op(struct inference *in, uint32_t index)
{
    struct frs_scheduled_op op = frs_schedule_op(in->schedule, index);
    if (op.stream == FRS_NONE)
        return 0;
    int err = op.is_untimed ? 0 : explain_delay(in, index, &op);
    struct stream_state *stream = &in->streams[op.stream];
    stream->waits.count = 0;
    in->earlier_ops[index] = stream->last_op;
    stream->last_op = op.node;
    if (op.call != FRS_NONE)
        in->threads[frs_schedule_call(in->schedule, op.call).thread].last_stream = op.stream;
    return err;
}

static int visit_wait(struct inference *in, uint32_t index, const struct frs_scheduled_call *call)
{
    uint32_t source_stream = frs_call_shape(&in->schedule->list, &in->calls[index])->source_stream;
    if (call->stream == FRS_NONE)
        return call->shape->action == FRS_ACTION_STREAM_WAIT
                   ? frs_vec_push(streamless_waits(in, index), index)
                   : 0;
    if (source_stream != FRS_NONE)
        resolve(in, index, in->streams[source_stream].last_op);
    return frs_vec_push(&in->streams[call->stream].waits, index);
}

/* A sync waited for its thread's latest work, unless it went on until some other op had ended. */
static void visit_sync(struct inference *in, uint32_t index, const struct frs_scheduled_call *call)
{
    struct frs_interval time = frs_times_of_call(in->schedule, in->schedule->recorded, index);
    const struct thread_state *thread = &in->threads[call->thread];
    bool is_stream_sync = call->role == FRS_ROLE_SYNC_STREAM;
    int64_t by_ns = call->is_unreturned ? INT64_MAX : time.end_ns + FRS_ROUNDING_NS;
    uint32_t source_stream = frs_call_shape(&in->schedule->list, &in->calls[index])->source_stream;
    if (!is_stream_sync && source_stream != FRS_NONE) {
        resolve(in, index, last_ended(in, in->streams[source_stream].last_op, by_ns));
        return;
    }
    if (frs_action_kind(call->shape->action) == FRS_CALL_QUERY)
        return;
    uint32_t source = find_source(in, (struct search){call->shape->process_id, time.start_ns, by_ns,
                                                      call->node, FRS_NONE, is_stream_sync});
    if (thread->last_stream != FRS_NONE) {
        uint32_t own = in->streams[thread->last_stream].last_op;
        int64_t own_ns = FRS_MAX(recorded(in, own).end_ns, time.start_ns);
        bool is_covered = thread->last_record != FRS_NONE && thread->last_record > own;
        if (own_ns <= by_ns && (is_stream_sync || is_covered) &&
            (source == FRS_NONE || recorded(in, source).end_ns - own_ns < SYNC_NS))
            source = own;
    }
    if (source == FRS_NONE)
        return;
    resolve(in, index, is_stream_sync ? FRS_NONE : source);
    if (is_stream_sync) {
        in->calls[index].stream = stream_of(in, source);
        in->calls[index].skips_legacy_rule = true;
    }
}

static int visit_call(struct inference *in, uint32_t index)
{
    const struct frs_call_shape *shape = frs_call_shape(&in->schedule->list, &in->calls[index]);
    enum frs_call_kind kind = frs_action_kind(shape->row->action);
    if (kind == FRS_CALL_RECORD)
        in->threads[shape->thread].last_record = in->schedule->call_nodes[index];
    if (!in->calls[index].is_unresolved)
        return 0;
    struct frs_scheduled_call call = frs_schedule_call(in->schedule, index);
    if (kind == FRS_CALL_WAIT)
        return visit_wait(in, index, &call);
    visit_sync(in, index, &call);
    return 0;
}

static int infer_sources(struct inference *in)
{
    const struct frs_schedule *schedule = in->schedule;
    for (uint32_t i = 0; i < schedule->thread_count; i++)
        in->threads[i].last_stream = in->threads[i].last_record = FRS_NONE;
    for (uint32_t i = 0; i < schedule->stream_count; i++)
        in->streams[i].last_op = FRS_NONE;
    for (uint32_t i = 0; i < schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        if (!op.is_untimed && op.stream != FRS_NONE)
            in->by_end[in->timed_count++] = op.node;
    }
    int err = frs_sort(in->by_end, in->timed_count, sizeof *in->by_end, compare_ends, in);
    for (uint32_t node = 0; !err && node < schedule->node_count; node++) {
        struct frs_node info = frs_schedule_node(schedule, node);
        if (info.kind == FRS_NODE_CALL)
            err = visit_call(in, info.call);
        else if (info.kind == FRS_NODE_OP)
            err = visit_op(in, info.op);
    }
    return err;
}

static bool has_unknowns(const struct frs_call_list *list)
{
    frs_vec_each(call, &list->calls)
        if (call->is_unresolved)
            return true;
    frs_vec_each(op, &list->ops)
        if (!op->has_call)
            return true;
    return false;
}

int frs_infer_sources(struct frs_schedule *schedule)
{
    if (!has_unknowns(&schedule->list))
        return 0;
    struct inference in = {.schedule = schedule,
                           .calls = schedule->list.calls.items,
                           .first_threads = frs_first_threads(&schedule->list),
                           .threads = calloc(schedule->thread_count + 1, sizeof *in.threads),
                           .streams = calloc(schedule->stream_count + 1, sizeof *in.streams),
                           .by_end = frs_index_array(schedule->op_count),
                           .earlier_ops = frs_index_array(schedule->op_count)};
    int err = in.first_threads && in.threads && in.streams && in.by_end && in.earlier_ops
                  ? infer_sources(&in)
                  : frs_fail_memory();
    for (uint32_t i = 0; in.threads && i < schedule->thread_count; i++)
        frs_vec_free(&in.threads[i].waits);
    for (uint32_t i = 0; in.streams && i < schedule->stream_count; i++)
        frs_vec_free(&in.streams[i].waits);
    free(in.first_threads);
    free(in.threads);
    free(in.streams);
    free(in.by_end);
    free(in.earlier_ops);
    return err ? err : 1;
}
