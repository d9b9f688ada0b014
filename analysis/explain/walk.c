/*
 * Follows last causes back in time, which gives the critical path and the reasons for idling.
 *
 * From an op, the walk goes to whichever of its predecessors in the graph ended last, and so on.
 * Each stretch of time that it passes is given one cause, so the segments add up exactly. It
 * assumes that the last predecessor to end is what held a node up; a longer delay after it is
 * "unexplained". A collective that had to wait was held up by the rank that arrived last, so the
 * critical path goes on from there.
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
    bool ignores_ranges; /* for a visitor that does not read them */
    size_t range_hint, parent_hint;
    const uint32_t *rivals; /* on the critical path: see find_rivals() */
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
    uint32_t parent = call == FRS_NONE ? FRS_NONE : frs_schedule_call(schedule, call).parent_thread;
    for (int64_t at = from_ns; at < walk->now_ns && !walk->result;) {
        struct frs_segment segment = {at, walk->now_ns, cause, op, call, NULL, NULL};
        if (thread != FRS_NONE) {
            int64_t thread_id = schedule->threads[thread].id;
            if (!walk->ignores_ranges)
                segment.range = frs_nesting_at(analysis->nesting, thread_id, at, &segment.end_ns,
                                               &walk->range_hint);
            if (!walk->ignores_ranges && parent != FRS_NONE && cause == FRS_CAUSE_HOST)
                segment.parent_range =
                    frs_nesting_at(analysis->nesting, schedule->threads[parent].id, at,
                                   &segment.end_ns, &walk->parent_hint);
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

int64_t frs_time_waited(const struct frs_analysis *analysis, uint32_t call)
{
    struct frs_scheduled_call facts = frs_schedule_call(analysis->schedule, call);
    struct frs_interval time = frs_call_times(analysis, call);
    int64_t over_ns = frs_times_get(analysis->times, facts.last_node).start_ns;
    if (!facts.blocks || time.start_ns == FRS_NULL || time.end_ns == FRS_NULL ||
        over_ns <= time.start_ns)
        return 0;
    return FRS_MIN(over_ns + LONGEST_LATENCY_NS, time.end_ns) - time.start_ns;
}

/* Accounts for a collective from its last peer's start on, and gives that peer's node; or FRS_NONE.
 */
static uint32_t cross_to_late_rank(struct walk *walk, uint32_t op)
{
    const struct frs_analysis *analysis = walk->analysis;
    const struct frs_collective *own =
        walk->is_in_gap ? NULL : frs_matched_collective(analysis, op);
    if (!own || own->wait_ns <= 0)
        return FRS_NONE;
    const struct frs_collective *late = frs_last_to_arrive(analysis, own);
    struct frs_interval ran = frs_op_times(analysis, op);
    int64_t arrival_ns = frs_op_times(analysis, late->op).start_ns;
    account(walk, ran.end_ns - own->transfer_ns, FRS_CAUSE_OP, op, FRS_NONE);
    /* Where the ranks' clocks disagree, there is no moment at which to cross. */
    bool crosses = late->is_last && arrival_ns > ran.start_ns && arrival_ns <= ran.end_ns;
    account(walk, crosses ? arrival_ns : ran.start_ns, FRS_CAUSE_PEER, op, FRS_NONE);
    return crosses ? frs_schedule_op(analysis->schedule, late->op).node : FRS_NONE;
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
        uint32_t late = cross_to_late_rank(walk, node.op);
        if (late != FRS_NONE)
            return late;
        /* In a gap, the op runs on another device, and is what the wait was for. */
        account(walk, start_ns, walk->is_in_gap ? walk->last_wait : FRS_CAUSE_OP, node.op,
                FRS_NONE);
        uint32_t rival = walk->rivals ? walk->rivals[node.op] : FRS_NONE;
        if (rival != FRS_NONE && last.node != FRS_NONE &&
            frs_schedule_node(analysis->schedule, last.node).kind == FRS_NODE_CALL) {
            account(walk, frs_op_times(analysis, rival).end_ns, FRS_CAUSE_LAUNCH, node.op,
                    FRS_NONE);
            return frs_schedule_op(analysis->schedule, rival).node;
        }
        if (last.node != FRS_NONE)
            account_latency(walk, node.op, last);
        return last.node;
    }
    int64_t waited_ns = node.kind == FRS_NODE_RETURN ? frs_time_waited(analysis, node.call) : 0;
    if (waited_ns)
        account(walk, frs_call_times(analysis, node.call).start_ns + waited_ns, FRS_CAUSE_CUDA_CALL,
                FRS_NONE, node.call);
    enum frs_cause cause = waited_ns ? FRS_CAUSE_SYNC : FRS_CAUSE_CUDA_CALL;
    account(walk, start_ns, cause, FRS_NONE, node.call);
    account(walk, last.node == FRS_NONE ? walk->limit_ns : last.ready_ns,
            node.kind == FRS_NODE_RETURN ? cause : FRS_CAUSE_HOST, FRS_NONE, node.call);
    walk->last_wait = FRS_CAUSE_SYNC;
    return last.node;
}

static int walk_back(struct walk *walk, uint32_t op)
{
    if (op == FRS_NONE)
        account(walk, walk->limit_ns, FRS_CAUSE_FINISHED, FRS_NONE, FRS_NONE);
    uint32_t node = op == FRS_NONE ? FRS_NONE : frs_schedule_op(walk->analysis->schedule, op).node;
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

/*
 * For each op, the one of its kind that kept its device busy until it started, or FRS_NONE. A
 * launch that came just in time held nothing up, so the critical path stays on the device.
 */
static uint32_t *find_rivals(const struct frs_analysis *analysis)
{
    const struct frs_schedule *schedule = analysis->schedule;
    uint32_t *rivals = frs_index_array(schedule->op_count);
    uint32_t *latest = frs_index_array(((size_t)schedule->device_count + 1) * FRS_CATEGORY_COUNT);
    for (size_t i = 0; rivals && latest && i < analysis->by_start.count; i++) {
        uint32_t op = analysis->by_start.items[i];
        struct frs_scheduled_op facts = frs_schedule_op(schedule, op);
        uint32_t *last =
            &latest[(size_t)frs_device_slot(schedule, facts.device) * FRS_CATEGORY_COUNT +
                    frs_category_of(facts)];
        struct frs_interval ran = frs_op_times(analysis, op),
                            before = *last == FRS_NONE ? ran : frs_op_times(analysis, *last);
        int64_t pause_ns = FRS_MIN((before.end_ns - before.start_ns) / 10, LONGEST_LATENCY_NS);
        if (*last != FRS_NONE && !facts.is_collective && ran.start_ns <= before.end_ns + pause_ns)
            rivals[op] = *last;
        if (ran.end_ns >= before.end_ns)
            *last = op;
    }
    if (!latest)
        free(rivals);
    rivals = latest ? rivals : NULL;
    free(latest);
    return rivals;
}

static bool is_on_shown_device(const struct frs_analysis *analysis, uint32_t op)
{
    return frs_focus_of_device(analysis, frs_schedule_op(analysis->schedule, op).device)->count;
}

/* Each piece of the focus has its own. One that ends with no op running leads to the next op. */
int frs_walk_critical_path(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                           void *context)
{
    uint32_t *rivals = find_rivals(analysis);
    if (!rivals)
        return -ENOMEM;
    struct walk walk = {analysis, visit, .context = context, .rivals = rivals};
    const struct frs_op_list *ops = &analysis->by_start;
    uint32_t last_op = FRS_NONE;
    int64_t last_end_ns = INT64_MIN;
    size_t next = 0;
    frs_vec_each(piece, &analysis->focus.all) {
        for (; next < ops->count; next++) {
            struct frs_interval ran = frs_op_times(analysis, ops->items[next]);
            if (!is_on_shown_device(analysis, ops->items[next]))
                continue;
            if (ran.start_ns >= piece->end_ns && ran.end_ns > piece->end_ns)
                break;
            last_op = ran.end_ns >= last_end_ns ? ops->items[next] : last_op;
            last_end_ns = FRS_MAX(last_end_ns, ran.end_ns);
        }
        walk.now_ns = piece->end_ns;
        walk.limit_ns = piece->start_ns;
        bool leads_on = last_end_ns < piece->end_ns && next < ops->count;
        if (!leads_on)
            account(&walk, last_end_ns, FRS_CAUSE_FINISHED, FRS_NONE, FRS_NONE);
        if (walk_back(&walk, leads_on ? ops->items[next] : last_op))
            break;
    }
    free(rivals);
    return walk.result;
}

static int walk_gap(struct walk walk, const struct frs_idle_gap *gap)
{
    walk.now_ns = gap->end_ns;
    walk.limit_ns = gap->start_ns;
    walk.is_in_gap = true;
    walk.last_wait = FRS_CAUSE_UNEXPLAINED;
    return walk_back(&walk, gap->next_op);
}

int frs_explain_gap(const struct frs_analysis *analysis, const struct frs_idle_gap *gap,
                    frs_segment_visitor *visit, void *context)
{
    return walk_gap((struct walk){analysis, visit, .context = context}, gap);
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
    walk_gap((struct walk){analysis, note_cause, &search, .ignores_ranges = true}, gap);
    return search.cause;
}

struct gap_cutter {
    struct frs_idle_gap gap;
    int (*visit)(const struct frs_idle_gap *gap, void *context);
    void *context;
};

static int visit_part(struct frs_interval part, void *context)
{
    struct gap_cutter *cutter = context;
    cutter->gap.start_ns = part.start_ns;
    cutter->gap.end_ns = part.end_ns;
    return cutter->visit(&cutter->gap, cutter->context);
}

int frs_walk_idle_gaps(const struct frs_analysis *analysis,
                       int (*visit)(const struct frs_idle_gap *gap, void *context), void *context)
{
    const struct frs_schedule *schedule = analysis->schedule;
    int64_t *busy_until = calloc(schedule->device_count + 1, sizeof *busy_until);
    if (!busy_until)
        return frs_fail_memory();
    for (uint32_t slot = 0; slot <= schedule->device_count; slot++)
        busy_until[slot] = INT64_MIN;
    struct gap_cutter cutter = {.visit = visit, .context = context};
    int result = 0;
    for (size_t i = 0; !result && i < analysis->by_start.count; i++) {
        uint32_t op = analysis->by_start.items[i], device = frs_schedule_op(schedule, op).device;
        struct frs_interval ran = frs_op_times(analysis, op);
        int64_t *until_ns = &busy_until[frs_device_slot(schedule, device)];
        cutter.gap = (struct frs_idle_gap){.device = device, .next_op = op};
        result =
            frs_time_set_cut(frs_focus_of_device(analysis, device),
                             (struct frs_interval){*until_ns, ran.start_ns}, visit_part, &cutter);
        *until_ns = FRS_MAX(*until_ns, ran.end_ns);
    }
    for (uint32_t device = 0; !result && device < schedule->device_count; device++) {
        cutter.gap = (struct frs_idle_gap){.device = device, .next_op = FRS_NONE};
        result = frs_time_set_cut(frs_focus_of_device(analysis, device),
                                  (struct frs_interval){busy_until[device], INT64_MAX}, visit_part,
                                  &cutter);
    }
    free(busy_until);
    return result;
}
