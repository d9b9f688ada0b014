/*
 * Waits that one run has and the other was spared by a poll. The base's `settled` facts are put to
 * the new run: a wait that it gains changes nothing where the base had always settled that work,
 * and one that it lacks is no loss if a poll stands in for it each time.
 */
#include "analysis/gate/diff/spared.h"

#include "analysis/gate/diff/gaps.h"
#include "common/search.h"
#include "schedule/graph/order.h"

enum {
    MAX_GAPS_PER_FACT = 32,
    MAX_WAITS_PER_EDGE = 256,
};

/* The run of the new trace that a fact of the base is about, at a gap after its item's match. */
static uint32_t run_meant(const struct frs_comparison *comparison, const struct frs_settled *fact,
                          uint32_t gap)
{
    struct frs_settled_key key = fact->key;
    uint32_t next = frs_item_after_gap(comparison->full, gap);
    /* Where work was added or removed after the gap, it is still the same gap. */
    bool is_changed = (next != FRS_NONE && comparison->new.items[next] == FRS_NONE) ||
                      (key.next != FRS_NONE && comparison->base.items[key.next] == FRS_NONE);
    if (is_changed)
        key.next = next;
    else if (key.next != FRS_NONE)
        key.next = comparison->base.items[key.next];
    key.item = comparison->base.items[key.item];
    key.source = comparison->base.items[key.source];
    return key.source == FRS_NONE ? FRS_NONE : frs_settled_run(comparison->full, &key, gap);
}

static bool always_held(const struct frs_comparison *comparison, const struct frs_settled *fact,
                        uint32_t gap)
{
    uint8_t run_class = frs_class_bit(frs_side_item(&comparison->base, fact->key.item),
                                      comparison->full->runs.items[gap].ordinal);
    return !fact->missed || (fact->held & ~fact->missed & run_class);
}

/* The latest gap, up to `last`, in which a fact is about this run; FRS_NONE if there is none. */
static uint32_t find_gap(const struct frs_comparison *comparison, const struct frs_settled *fact,
                         uint32_t source, uint32_t last)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_item_run *runs = full->runs.items;
    const struct frs_groups *groups = &full->by_item;
    uint32_t item = comparison->base.items[fact->key.item];
    if (item == FRS_NONE)
        return FRS_NONE;
    uint32_t earliest = frs_gap_at(full, runs[last].thread, runs[source].call + 1);
    uint32_t first = frs_groups_seek(groups, item, earliest);
    uint32_t end = frs_groups_seek(groups, item, last + 1);
    for (uint32_t i = end; i > first && end - i < MAX_GAPS_PER_FACT; i--) {
        uint32_t gap = groups->members[i - 1], meant = run_meant(comparison, fact, gap);
        bool is_further = fact->key.back == FRS_MAX_BACK && meant != FRS_NONE && meant > source &&
                          runs[meant].thread == runs[source].thread;
        if (meant == source || is_further)
            return gap;
    }
    return FRS_NONE;
}

/* The base's facts about the item of a run, as places in by_source.members. */
static void find_facts_about(const struct frs_comparison *comparison, uint32_t source,
                             uint32_t *first, uint32_t *end)
{
    uint32_t item = comparison->new.items[comparison->full->runs.items[source].item];
    *first = item == FRS_NONE ? 0 : comparison->settled_by_source.starts[item];
    *end = item == FRS_NONE ? 0 : comparison->settled_by_source.starts[item + 1];
}

static const struct frs_settled *fact_at(const struct frs_comparison *comparison, uint32_t place)
{
    return &comparison->base.outline->settled.items[comparison->settled_by_source.members[place]];
}

/*
 * With no event behind the work yet, no poll could have spared a sync of its stream. PyTorch
 * records one after each .item(), for the pinned buffer that it used.
 */
bool frs_poll_could_spare(const struct frs_full_outline *full, uint32_t call)
{
    uint32_t source = frs_awaited_run(full, call);
    return source != FRS_NONE && frs_map_get(&full->first_records, source, FRS_NONE) < call;
}

/*
 * Whether the base had done what a wait or a sync of the new run does. What the host knew
 * holds from then on. A stream's wait stands only for another in its own gap. Where polls spared
 * some of those waits, it does so even if other runs of the item had neither.
 */
static bool base_settles(const struct frs_comparison *comparison, uint32_t index, bool needs_poll)
{
    const struct frs_full_outline *full = comparison->full;
    if (!frs_poll_could_spare(full, index))
        return false;
    uint32_t source = frs_awaited_run(full, index), first, end;
    struct frs_scheduled_call call = frs_schedule_call(full->analysis->schedule, index);
    uint32_t own = frs_gap_at(full, full->threads[call.thread], index);
    for (find_facts_about(comparison, source, &first, &end); first < end; first++) {
        const struct frs_settled *fact = fact_at(comparison, first);
        uint32_t gap = find_gap(comparison, fact, source, own);
        if (gap == FRS_NONE || (needs_poll && !fact->is_polled))
            continue;
        bool fits = !fact->by_wait || (gap == own && !frs_call_is_sync(&call));
        if (fits && (always_held(comparison, fact, gap) || (fact->by_wait && fact->is_polled)))
            return true;
    }
    return false;
}

static int compare_calls(const void *left, const void *right)
{
    return FRS_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int frs_find_spared_waits(struct frs_comparison *comparison)
{
    const struct frs_outline *base = comparison->base.outline;
    struct frs_full_outline *full = comparison->full;
    uint32_t *sources = frs_index_array(base->settled.count);
    if (!sources)
        return -ENOMEM;
    for (size_t i = 0; i < base->settled.count; i++)
        sources[i] = base->settled.items[i].key.source;
    int err = frs_groups_make(sources, base->settled.count, base->items.count,
                              &comparison->settled_by_source);
    free(sources);
    if (err || base->settled.count == 0)
        return err;
    if (!full->analysis->has_polls)
        err = frs_index_gaps(full);
    frs_vec_each(point, &full->sync_points) {
        if (!err && base_settles(comparison, point->call, true))
            err = frs_vec_push(&comparison->spared_calls, point->call);
    }
    frs_vec_sort(&comparison->spared_calls, compare_calls);
    return err;
}

static size_t count_spared_before(const struct frs_comparison *comparison, uint32_t call)
{
    return FRS_COUNT_LEADING(i, comparison->spared_calls.count,
                             comparison->spared_calls.items[i] < call);
}

bool frs_base_was_spared(const struct frs_comparison *comparison, uint32_t call)
{
    return count_spared_before(comparison, call + 1) > count_spared_before(comparison, call);
}

bool frs_base_had_wait(const struct frs_comparison *comparison, uint32_t call)
{
    return comparison->base.outline->settled.count > 0 && base_settles(comparison, call, false);
}

bool frs_polls_explain_order(const struct frs_comparison *comparison, uint32_t source, uint32_t run,
                             uint32_t cause)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_analysis *analysis = full->analysis;
    uint32_t from = frs_run_node(full, source);
    uint32_t to = frs_run_node(full, run);
    /* The base makes this wait too, but behind a later one, which only the new run was spared. */
    if (frs_base_had_wait(comparison, cause) &&
        frs_polled_before(analysis, from, full->runs.items[run].call))
        return true;
    size_t first = count_spared_before(comparison, full->runs.items[source].call);
    size_t end = count_spared_before(comparison, full->runs.items[run].call);
    for (size_t i = end; i > first && end - i < MAX_WAITS_PER_EDGE; i--) {
        struct frs_scheduled_call wait =
            frs_schedule_call(analysis->schedule, comparison->spared_calls.items[i - 1]);
        uint32_t awaited = wait.source == FRS_NONE ? wait.last_node : wait.source;
        if ((from == awaited || frs_order_precedes(analysis->certain_order, from, awaited)) &&
            frs_order_precedes(analysis->certain_order, wait.last_node, to))
            return true;
    }
    return false;
}

bool frs_base_waited_unless_polled(const struct frs_comparison *comparison, uint32_t source,
                                   uint32_t run)
{
    uint32_t first, end;
    for (find_facts_about(comparison, source, &first, &end); first < end; first++) {
        const struct frs_settled *fact = fact_at(comparison, first);
        uint32_t gap = find_gap(comparison, fact, source, run - 1);
        if (gap != FRS_NONE && fact->by_wait && fact->is_polled &&
            always_held(comparison, fact, gap))
            return true;
    }
    return false;
}

/* A wait after the start or the end of a range lies in the gap of whatever work came before. */
static bool describes(const struct frs_outline *base, const struct frs_settled *fact, uint32_t item)
{
    const struct frs_item *owner = &base->items.items[item];
    return fact->wait_path == base->scopes.items[owner->scope].path &&
           frs_scope_of_item(base, fact->key.item)->root == base->scopes.items[owner->scope].root &&
           (!frs_item_is_work(owner) || fact->key.item == item);
}

bool frs_new_run_was_spared(const struct frs_comparison *comparison, uint32_t item)
{
    const struct frs_full_outline *full = comparison->full;
    const struct frs_groups *groups = &full->by_item;
    bool is_spared = false;
    frs_vec_each(fact, &comparison->base.outline->settled) {
        uint32_t match = comparison->base.items[fact->key.item];
        if (match == FRS_NONE || !describes(comparison->base.outline, fact, item))
            continue;
        for (uint32_t i = groups->starts[match]; i < groups->starts[match + 1]; i++) {
            uint32_t gap = groups->members[i], source = run_meant(comparison, fact, gap);
            if (source == FRS_NONE)
                continue;
            enum frs_settling how = frs_settling_of(full, gap, source);
            if (how == FRS_UNSETTLED && always_held(comparison, fact, gap))
                return false;
            is_spared |= how == FRS_POLLED;
        }
    }
    return is_spared;
}
