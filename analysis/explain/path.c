/*
 * The critical path: the walk back from the last op of each piece of the focus.
 *
 * Where a process is analysed alone, the path of its job may leave it at any collective that
 * waited, and enter it at any that it was last to reach. So it is walked from each of those too.
 * Walks that meet go on together, so a first pass finds where they meet, and the second cuts them
 * into legs there. Each node is then accounted for once, however many walks pass it.
 */
#include "analysis/explain/walk.h"
#include "common/bits.h"
#include "common/search.h"

struct path {
    struct frs_walk walk;
    int (*visit_leg)(const struct frs_leg *leg, void *context);
    uint32_t leg_count;
    uint64_t *is_passed, *is_junction; /* by node; NULL if the path stays in the schedule */
    struct frs_map legs;               /* from a junction, and the time after it, to the leg on */
};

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
        int64_t pause_ns = FRS_MIN((before.end_ns - before.start_ns) / 10, FRS_LONGEST_LATENCY_NS);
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

static void find_junction(struct path *path, uint32_t node)
{
    for (; node != FRS_NONE && !frs_bit(path->is_passed, node);
         node = frs_move_back(&path->walk, node))
        frs_bit_set(path->is_passed, node);
    if (node != FRS_NONE)
        frs_bit_set(path->is_junction, node);
}

static void end_leg(struct path *path, struct frs_leg *leg, uint32_t earlier)
{
    struct frs_walk *walk = &path->walk;
    leg->start_ns = walk->now_ns;
    leg->earlier = earlier;
    leg->exit_op_id = walk->exit_op_id;
    if (!walk->result && path->visit_leg)
        walk->result = path->visit_leg(leg, walk->context);
    path->leg_count++;
    *leg =
        (struct frs_leg){.end_ns = walk->now_ns, .last_op_ns = FRS_NULL, .entry_op_id = FRS_NULL};
}

/* Walks on from an op, which may be FRS_NONE, until it meets a leg that is known. */
static void follow(struct path *path, struct frs_leg leg, uint32_t op)
{
    struct frs_walk *walk = &path->walk;
    uint32_t node = op == FRS_NONE ? FRS_NONE : walk->analysis->schedule->op_nodes[op];
    walk->exit_op_id = FRS_NULL;
    if (!walk->visit) {
        find_junction(path, node);
        return;
    }
    while (node != FRS_NONE) {
        uint32_t passed = node;
        node = frs_move_back(walk, node);
        if (node == FRS_NONE || !path->is_junction || !frs_bit(path->is_junction, passed))
            continue;
        uint64_t key = frs_hash_mix(frs_hash_mix(1, passed), walk->now_ns);
        uint32_t earlier = frs_map_get(&path->legs, key, path->leg_count + 1);
        bool is_known = earlier != path->leg_count + 1;
        end_leg(path, &leg, earlier);
        walk->result = walk->result ? walk->result : frs_map_put(&path->legs, key, earlier);
        if (is_known)
            return;
    }
    end_leg(path, &leg, FRS_NONE);
}

/* A piece that ends with no op running leads to the next op. */
static void follow_pieces(struct path *path)
{
    struct frs_walk *walk = &path->walk;
    const struct frs_analysis *analysis = walk->analysis;
    const struct frs_op_list *ops = &analysis->by_start;
    uint32_t last_op = FRS_NONE;
    int64_t last_end_ns = INT64_MIN + 1;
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
        walk->now_ns = piece->end_ns;
        walk->limit_ns = piece->start_ns;
        bool leads_on = last_end_ns < piece->end_ns && next < ops->count;
        if (!leads_on)
            frs_account(walk, last_end_ns, FRS_CAUSE_FINISHED, FRS_NONE, FRS_NONE);
        follow(path,
               (struct frs_leg){
                   .end_ns = piece->end_ns, .last_op_ns = last_end_ns, .entry_op_id = FRS_NULL},
               leads_on ? ops->items[next] : last_op);
    }
}

static void follow_entries(struct path *path)
{
    struct frs_walk *walk = &path->walk;
    const struct frs_time_set *focus = &walk->analysis->focus.all;
    frs_vec_each(op, &walk->analysis->by_start) {
        const struct frs_collective *own = frs_matched_collective(walk->analysis, *op);
        if (!own || !own->is_last)
            continue;
        size_t piece =
            FRS_COUNT_LEADING(i, focus->count, focus->items[i].end_ns < own->time.start_ns);
        if (piece == focus->count || focus->items[piece].start_ns >= own->time.start_ns)
            continue;
        walk->now_ns = own->time.start_ns;
        walk->limit_ns = focus->items[piece].start_ns;
        follow(path,
               (struct frs_leg){
                   .end_ns = walk->now_ns, .last_op_ns = FRS_NULL, .entry_op_id = own->op_id},
               *op);
    }
}

int frs_walk_legs(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                  int (*visit_leg)(const struct frs_leg *leg, void *context), void *context)
{
    uint32_t *rivals = find_rivals(analysis);
    /* A late rank need not be in the same range, and is not analysed if one process was chosen. */
    bool may_exit = analysis->peers && analysis->collective_of_op.count &&
                    !analysis->focus.process_id && !analysis->focus.is_in_range;
    struct path path = {{analysis, .context = context, .may_exit = may_exit, .rivals = rivals},
                        .visit_leg = visit_leg};
    if (may_exit) {
        path.is_passed = frs_bits_new(analysis->schedule->node_count);
        path.is_junction = frs_bits_new(analysis->schedule->node_count);
    }
    if (!rivals || (may_exit && !(path.is_passed && path.is_junction)))
        path.walk.result = frs_fail_memory();
    for (int pass = !may_exit; !path.walk.result && pass < 2; pass++) {
        path.walk.visit = pass ? visit : NULL;
        follow_pieces(&path);
        if (may_exit)
            follow_entries(&path);
    }
    frs_map_free(&path.legs);
    free(path.is_passed);
    free(path.is_junction);
    free(rivals);
    return path.walk.result;
}

int frs_walk_critical_path(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                           void *context)
{
    return frs_walk_legs(analysis, visit, NULL, context);
}
