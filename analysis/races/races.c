#include "analysis/races/races.h"

#include "analysis/context/location.h"

static const struct frs_allocation_row *block_of(const struct frs_races *races, uint32_t access)
{
    uint32_t block = races->accesses.all.items[access].block;
    return block == FRS_NONE ? NULL : &races->accesses.blocks.items[block];
}

bool frs_conflict_is_reuse(const struct frs_races *races, const struct frs_conflict *conflict)
{
    const struct frs_allocation_row *old = block_of(races, conflict->earlier_access);
    const struct frs_allocation_row *new = block_of(races, conflict->later_access);
    return old && new &&old != new && (old->flags & new->flags &FRS_BLOCK_CACHED);
}

/*
 * The allocator of pinned memory tells nothing of its blocks, and reuses one after a poll. The
 * device allocator records its events later for a block that is freed during a capture. And the
 * tensors of a collective are kept alive until a poll has seen it end.
 */
bool frs_conflict_trusts_pytorch(const struct frs_analysis *analysis,
                                 const struct frs_conflict *conflict)
{
    const struct frs_races *races = analysis->races;
    uint32_t op = races->accesses.accessors.items[conflict->earlier].index;
    return races->accesses.all.items[conflict->earlier_access].is_on_host ||
           (frs_conflict_is_reuse(races, conflict) &&
            ((block_of(races, conflict->earlier_access)->flags & FRS_BLOCK_FREED_IN_CAPTURE) ||
             frs_schedule_op(analysis->schedule, op).is_collective));
}

bool frs_sweep_orders(const struct frs_analysis *analysis, const uint32_t *ended,
                      const struct frs_conflict *conflict)
{
    const struct frs_accessor *accessors = analysis->races->accesses.accessors.items;
    return ended[frs_sweep_place(analysis->schedule, &accessors[conflict->later])] >
           accessors[conflict->earlier].node;
}

uint32_t frs_origin_of_op(const struct frs_analysis *analysis, uint32_t op)
{
    struct frs_scheduled_op scheduled = frs_schedule_op(analysis->schedule, op);
    uint32_t captured =
        scheduled.shape->captured_call_id == FRS_NULL
            ? FRS_NONE
            : frs_schedule_find_call(analysis->schedule, scheduled.shape->captured_call_id);
    return captured == FRS_NONE ? scheduled.call : captured;
}

/* record_stream() has the allocator record an event as the block is freed, and wait for it. */
static bool is_held_back(const struct frs_analysis *analysis, const struct frs_sweep *sweep,
                         const uint32_t *ended, const struct frs_conflict *conflict)
{
    const struct frs_races *races = analysis->races;
    uint32_t block = races->accesses.all.items[conflict->earlier_access].block;
    const int64_t *last = frs_map_find(&races->completion.last_holds, block);
    if (!last || !frs_conflict_is_reuse(races, conflict))
        return false;
    int64_t first_id = block_of(races, conflict->earlier_access)->hold_call_id;
    int64_t reused_ns = block_of(races, conflict->later_access)->start_ns;
    for (uint32_t call = frs_schedule_find_call(analysis->schedule, first_id); call <= *last;
         call++) {
        uint32_t marker = frs_last_node(analysis->schedule, call);
        if (frs_map_get(&races->completion.completed_ns, call, INT64_MAX) <= reused_ns &&
            marker >= sweep->first_node && marker <= sweep->last_node &&
            ended[marker] > races->accesses.accessors.items[conflict->earlier].node)
            return true;
    }
    return false;
}

/* Each kernel of an operator is given all its tensors, so they seem to clash if it uses streams. */
static bool is_within_one_operator(const struct frs_analysis *analysis,
                                   const struct frs_conflict *conflict)
{
    const struct frs_accesses *accesses = &analysis->races->accesses;
    const struct frs_accessor *later = &accesses->accessors.items[conflict->later];
    if (later->kind != FRS_ACCESSOR_OP ||
        (accesses->all.items[conflict->earlier_access].source != FRS_SOURCE_SCHEMA &&
         accesses->all.items[conflict->later_access].source != FRS_SOURCE_SCHEMA))
        return false;
    uint32_t first = frs_origin_of_op(analysis, accesses->accessors.items[conflict->earlier].index);
    uint32_t second = frs_origin_of_op(analysis, later->index);
    const struct frs_nested_range *range = frs_call_ranges(analysis, first).own;
    return first != second && range && range->kind == FRS_RANGE_OPERATOR &&
           range == frs_call_ranges(analysis, second).own;
}

/* The conflicts of one stream. Each further sweep is made only if one of them needs it. */
static void judge(struct frs_analysis *analysis, struct frs_conflict *first,
                  struct frs_conflict *end, uint32_t *ended)
{
    const struct frs_accessor *accessors = analysis->races->accesses.accessors.items;
    struct frs_sweep sweep = {.stream = first->stream, .first_node = FRS_NONE};
    for (const struct frs_conflict *conflict = first; conflict < end; conflict++) {
        sweep.first_node = FRS_MIN(sweep.first_node, accessors[conflict->earlier].node);
        sweep.last_node = FRS_MAX(sweep.last_node, accessors[conflict->later].node);
    }
    static const unsigned further[] = {0, FRS_TRUST_INTERNAL, FRS_TRUST_POLL};
    for (size_t round = 0; round < FRS_COUNT(further); round++) {
        bool is_swept = false;
        sweep.trust = FRS_TRUST_SURE | further[round];
        for (struct frs_conflict *conflict = first; conflict < end; conflict++) {
            if (conflict->state != FRS_UNORDERED || conflict->is_in_graph ||
                (further[round] == FRS_TRUST_INTERNAL &&
                 !frs_conflict_trusts_pytorch(analysis, conflict)))
                continue;
            if (!is_swept)
                frs_sweep_stream(&analysis->races->completion, &sweep, ended);
            is_swept = true;
            /* An imported trace does not show whose polls are whose. */
            bool is_doubtful = further[round] == FRS_TRUST_POLL && !analysis->is_imported;
            if (round == 0 && is_held_back(analysis, &sweep, ended, conflict))
                conflict->state = FRS_EXEMPT;
            else if (frs_sweep_orders(analysis, ended, conflict))
                conflict->state = is_doubtful ? FRS_ORDERED_IF_POLL_COUNTS : FRS_ORDERED;
        }
    }
    for (struct frs_conflict *conflict = first; conflict < end; conflict++) {
        if (frs_conflict_is_race(conflict) && is_within_one_operator(analysis, conflict))
            conflict->state = FRS_EXEMPT;
    }
}

static int compare_conflicts(const void *left, const void *right)
{
    const struct frs_conflict *a = left, *b = right;
    const uint32_t ours[] = {a->stream, a->later, a->earlier, a->later_access, a->earlier_access};
    const uint32_t theirs[] = {b->stream, b->later, b->earlier, b->later_access, b->earlier_access};
    size_t i = 0;
    while (i + 1 < FRS_COUNT(ours) && ours[i] == theirs[i])
        i++;
    return FRS_COMPARE(ours[i], theirs[i]);
}

static int find_races(struct frs_analysis *analysis, struct frs_races *races)
{
    int err = frs_accesses_load(analysis, &races->accesses);
    if (err || !races->accesses.accessors.count ||
        (err = frs_find_conflicts(analysis, &races->accesses, &races->conflicts)) ||
        (err = frs_completion_load(analysis, &races->accesses, &races->completion)) ||
        !races->conflicts.count)
        return err;
    uint32_t *ended =
        calloc(analysis->schedule->node_count + races->accesses.host_rows.count, sizeof *ended);
    if (!ended)
        return frs_fail_memory();
    frs_vec_sort(&races->conflicts, compare_conflicts);
    struct frs_conflict *end = races->conflicts.items + races->conflicts.count;
    for (struct frs_conflict *first = races->conflicts.items, *next = first; first < end;
         first = next) {
        while (next < end && next->stream == first->stream)
            next++;
        judge(analysis, first, next, ended);
    }
    free(ended);
    return 0;
}

int frs_analysis_open_races(struct frs_analysis *analysis)
{
    if (analysis->races)
        return 0;
    analysis->races = calloc(1, sizeof *analysis->races);
    int err = analysis->races ? find_races(analysis, analysis->races) : frs_fail_memory();
    if (err) {
        frs_races_free(analysis->races);
        analysis->races = NULL;
    }
    return err;
}

void frs_races_free(struct frs_races *races)
{
    if (!races)
        return;
    frs_accesses_free(&races->accesses);
    frs_vec_free(&races->conflicts);
    frs_completion_free(&races->completion);
    frs_vec_free(&races->suspects);
    free(races);
}
