/*
 * Follows last causes back in time, which gives the critical path and the reasons for idling.
 *
 * From an op, the walk goes to whichever of its predecessors in the graph ended last, and so on.
 * Each stretch of time that it passes is given one cause, so the segments add up exactly. It
 * assumes that the last predecessor to end is what held a node up; a longer delay after it is
 * "unexplained".
 */
#include "analysis/explain/explain.h"
#include "common/clock.h"
#include "common/search.h"

#define WORD(symbol, word) word,
static const char *const cause_words[] = {FRS_CAUSES(WORD)};
const struct frs_vocabulary frs_causes = {cause_words, FRS_COUNT(cause_words)};

/* Longer than a device takes to start work that is ready. What lies beyond has an unseen cause. */
#define LONGEST_LATENCY_NS (100 * FRS_NS_PER_US)

/* Where the clocks disagree, causes lie after their effects. The walk gives up after this many. */
enum {
    MAX_MOVES_IN_PLACE = 4096
};

struct walk {
    const struct frs_analysis *analysis;
    frs_segment_visitor *visit;
    void *context;
    int64_t now_ns;   /* moves back... */
    int64_t limit_ns; /* ...to here */
    bool is_in_gap;
    enum frs_cause last_wait;
    int result;
};

/* The stall at segment->start_ns, if any, sets its cause; the next change of that sets its end. */
static void apply_stalls(const struct frs_analysis *analysis, int64_t thread_id,
                         struct frs_segment *segment)
{
    static const enum frs_cause causes[] = {
        [FRS_STALL_LAUNCH_QUEUE] = FRS_CAUSE_LAUNCH_QUEUE,
        [FRS_STALL_LAZY_LOADING] = FRS_CAUSE_LAZY_LOADING,
        [FRS_STALL_TRACER] = FRS_CAUSE_TRACER,
    };
    const struct frs_stall_row *stalls = analysis->stalls.items;
    size_t next = FRS_COUNT_LEADING(
        i, analysis->stalls.count,
        stalls[i].thread_id < thread_id ||
            (stalls[i].thread_id == thread_id && stalls[i].start_ns <= segment->start_ns));
    if (next < analysis->stalls.count && stalls[next].thread_id == thread_id)
        segment->end_ns = FRS_MIN(segment->end_ns, stalls[next].start_ns);
    if (next > 0 && stalls[next - 1].thread_id == thread_id &&
        stalls[next - 1].end_ns > segment->start_ns) {
        segment->cause = causes[stalls[next - 1].kind];
        segment->end_ns = FRS_MIN(segment->end_ns, stalls[next - 1].end_ns);
    }
}

/* Accounts for the time back to `from_ns`. A thread's time is split by its ranges and stalls. */
static void account(struct walk *walk, int64_t from_ns, enum frs_cause cause, uint32_t op,
                    uint32_t call)
{
    const struct frs_analysis *analysis = walk->analysis;
    const struct frs_schedule *schedule = analysis->schedule;
    from_ns = FRS_MAX(from_ns, walk->limit_ns);
    if (from_ns >= walk->now_ns)
        return;
    uint32_t thread = call == FRS_NONE ? FRS_NONE : frs_schedule_call(schedule, call).thread;
    for (int64_t at = from_ns; at < walk->now_ns && !walk->result;) {
        struct frs_segment segment = {at, walk->now_ns, cause, op, call, NULL};
        if (thread != FRS_NONE) {
            int64_t thread_id = schedule->threads[thread].id;
            segment.range = frs_nesting_at(analysis->nesting, thread_id, at, &segment.end_ns);
            apply_stalls(analysis, thread_id, &segment);
        }
        walk->result = walk->visit(&segment, walk->context);
        at = segment.end_ns;
    }
    walk->now_ns = from_ns;
}

struct predecessor {
    uint32_t node; /* FRS_NONE if there is none */
    int64_t ready_ns;
    enum frs_cause wait; /* the kind of ordering that leads from it */
};

/* The op or call that let a node start. Markers take no time, and only tell the kind of wait. */
static struct predecessor last_predecessor(const struct walk *walk, uint32_t node)
{
    const struct frs_analysis *analysis = walk->analysis;
    struct predecessor last = {.wait = FRS_CAUSE_DISPATCH};
    struct frs_edge edge;
    do {
        if (!frs_last_edge(analysis->schedule, analysis->times, node, &edge, &last.ready_ns))
            return (struct predecessor){.node = FRS_NONE};
        node = edge.from;
        if (edge.reason == FRS_REASON_LEGACY)
            last.wait = FRS_CAUSE_DEFAULT_STREAM;
        else if (edge.reason == FRS_REASON_EVENT || edge.reason == FRS_REASON_VALUE)
            last.wait = FRS_CAUSE_EVENT_WAIT;
    } while (frs_schedule_node(analysis->schedule, node).kind == FRS_NODE_MARKER);
    last.node = node;
    return last;
}

/* The time between an op's last cause and its start. */
static void account_latency(struct walk *walk, uint32_t op, struct predecessor last)
{
    const struct frs_analysis *analysis = walk->analysis;
    struct frs_node from = frs_schedule_node(analysis->schedule, last.node);
    if (from.kind == FRS_NODE_OP) {
        account(walk, last.ready_ns + LONGEST_LATENCY_NS, FRS_CAUSE_UNEXPLAINED, op, FRS_NONE);
        account(walk, last.ready_ns, last.wait, op, FRS_NONE);
        walk->last_wait = last.wait;
        return;
    }
    struct frs_interval call = frs_call_times(analysis, from.call);
    int64_t returned_ns = FRS_MAX(call.end_ns, last.ready_ns);
    account(walk, returned_ns + LONGEST_LATENCY_NS, FRS_CAUSE_UNEXPLAINED, op, FRS_NONE);
    account(walk, returned_ns, FRS_CAUSE_LAUNCH, op, FRS_NONE);
    account(walk, last.ready_ns, FRS_CAUSE_LAUNCH, op, from.call);
}

/* Accounts for a node and for the wait before it. Returns the node to go on with. */
static uint32_t move_back(struct walk *walk, uint32_t number)
{
    const struct frs_analysis *analysis = walk->analysis;
    struct frs_node node = frs_schedule_node(analysis->schedule, number);
    int64_t start_ns = frs_times_get(analysis->times, number).start_ns;
    start_ns = start_ns == FRS_NULL ? walk->now_ns : start_ns;
    struct predecessor last = last_predecessor(walk, number);
    if (node.kind == FRS_NODE_OP) {
        /* In a gap, the op runs on another device, and is what the wait was for. */
        account(walk, start_ns, walk->is_in_gap ? walk->last_wait : FRS_CAUSE_OP, node.op,
                FRS_NONE);
        if (last.node != FRS_NONE)
            account_latency(walk, node.op, last);
        return last.node;
    }
    bool is_sync = frs_schedule_call(analysis->schedule, node.call).blocks;
    account(walk, start_ns, is_sync ? FRS_CAUSE_SYNC : FRS_CAUSE_CUDA_CALL, FRS_NONE, node.call);
    account(walk, last.node == FRS_NONE ? walk->limit_ns : last.ready_ns,
            node.kind == FRS_NODE_RETURN ? FRS_CAUSE_SYNC : FRS_CAUSE_HOST, FRS_NONE, node.call);
    walk->last_wait = FRS_CAUSE_SYNC;
    return last.node;
}

static int walk_back(struct walk *walk, uint32_t op)
{
    uint32_t node = frs_schedule_op(walk->analysis->schedule, op).node;
    int moves_in_place = 0;
    while (node != FRS_NONE && walk->now_ns > walk->limit_ns && !walk->result &&
           moves_in_place < MAX_MOVES_IN_PLACE) {
        int64_t before_ns = walk->now_ns;
        node = move_back(walk, node);
        moves_in_place = walk->now_ns == before_ns ? moves_in_place + 1 : 0;
    }
    account(walk, walk->limit_ns, FRS_CAUSE_UNEXPLAINED, FRS_NONE, FRS_NONE);
    return walk->result;
}

/* Each of a profiler's cycles has its own. */
int frs_walk_critical_path(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                           void *context)
{
    struct walk walk = {analysis, visit, context, .now_ns = INT64_MIN};
    uint32_t last_op = FRS_NONE;
    size_t window = 0;
    frs_vec_each(timed, &analysis->by_start) {
        struct frs_interval ran = frs_op_times(analysis, *timed);
        bool is_apart =
            frs_begins_window(analysis->schedule, *timed, &window) && ran.start_ns > walk.now_ns;
        if (is_apart && last_op != FRS_NONE && walk_back(&walk, last_op))
            return walk.result;
        if (is_apart || last_op == FRS_NONE)
            walk.now_ns = walk.limit_ns = ran.start_ns;
        last_op = ran.end_ns >= walk.now_ns ? *timed : last_op;
        walk.now_ns = FRS_MAX(walk.now_ns, ran.end_ns);
    }
    return last_op == FRS_NONE ? 0 : walk_back(&walk, last_op);
}

int frs_explain_gap(const struct frs_analysis *analysis, const struct frs_idle_gap *gap,
                    frs_segment_visitor *visit, void *context)
{
    struct walk walk = {analysis,
                        visit,
                        context,
                        gap->end_ns,
                        gap->start_ns,
                        .is_in_gap = true,
                        .last_wait = FRS_CAUSE_UNEXPLAINED};
    return walk_back(&walk, gap->next_op);
}

struct gap_search {
    const struct frs_analysis *analysis;
    int64_t dry_ns; /* when the device ran out of work */
    struct frs_gap_cause cause;
};

static int note_cause(const struct frs_segment *segment, void *context)
{
    struct gap_search *search = context;
    const struct frs_analysis *analysis = search->analysis;
    search->cause.waits_for_launch |= segment->cause == FRS_CAUSE_LAUNCH;
    if (segment->cause == FRS_CAUSE_SYNC && segment->call != FRS_NONE &&
        frs_call_times(analysis, segment->call).start_ns <= search->dry_ns)
        search->cause.draining_call = segment->call;
    return 0;
}

struct frs_gap_cause frs_cause_of_gap(const struct frs_analysis *analysis,
                                      const struct frs_idle_gap *gap)
{
    struct gap_search search = {analysis, gap->start_ns, {.draining_call = FRS_NONE}};
    frs_explain_gap(analysis, gap, note_cause, &search);
    return search.cause;
}

int frs_walk_idle_gaps(const struct frs_analysis *analysis,
                       int (*visit)(const struct frs_idle_gap *gap, void *context), void *context)
{
    struct frs_map busy_until = {0};
    size_t *windows = calloc(analysis->schedule->device_count + 1, sizeof *windows);
    int result = windows ? 0 : frs_fail_memory();
    for (size_t i = 0; !result && i < analysis->by_start.count; i++) {
        uint32_t op = analysis->by_start.items[i];
        struct frs_interval ran = frs_op_times(analysis, op);
        uint32_t device = frs_schedule_op(analysis->schedule, op).device;
        int64_t until_ns = frs_map_get(&busy_until, device, ran.start_ns);
        size_t *window = &windows[frs_device_slot(analysis->schedule, device)];
        if (!frs_begins_window(analysis->schedule, op, window) && until_ns < ran.start_ns)
            result = visit(&(struct frs_idle_gap){device, op, until_ns, ran.start_ns}, context);
        if (!result)
            result = frs_map_put(&busy_until, device, FRS_MAX(until_ns, ran.end_ns));
    }
    frs_map_free(&busy_until);
    free(windows);
    return result;
}
