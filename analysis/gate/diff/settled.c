/*
 * Finds where a poll may have spared a wait. A program that waits only for what it has not yet seen
 * finish leaves no sign of the waits that it left out. What can be told is where a wait would have
 * changed nothing: in a gap by whose end, every time, the work was waited for or seen to finish.
 *
 * Each wait proposes its own gap. Each poll that succeeded proposes the gaps from there on, of
 * every thread of its process, up to the first by which polls alone have always settled that work.
 * A proposal is tried on all the runs of its item, once.
 */
#include "analysis/gate/diff/settled.h"

#include "analysis/gate/diff/gaps.h"
#include "analysis/gate/diff/occurrences.h"
#include "schedule/graph/order.h"

enum {
    MAX_GAPS_PER_POLL = 32
};

struct proposal {
    struct frs_settled fact;
    bool is_kept;
};

struct finder {
    struct frs_full_outline *full;
    FRS_VEC(struct proposal) proposals;
    struct frs_map numbers;
    bool stops_at_miss; /* once the waits are done, all that matters is whether a class is ever
                           missed */
};

static struct proposal try_out(const struct finder *finder, struct frs_settled_key key)
{
    const struct frs_full_outline *full = finder->full;
    struct proposal proposal = {.fact = {.key = key, .wait_path = FRS_NONE}};
    const struct frs_item *item = &full->outline.items.items[key.item];
    const struct frs_groups *groups = &full->by_item;
    uint8_t unrecorded = 0;
    for (uint32_t i = groups->starts[key.item]; i < groups->starts[key.item + 1]; i++) {
        uint32_t gap = groups->members[i];
        uint32_t source = frs_settled_run(full, &key, gap);
        if (source == FRS_NONE)
            continue;
        enum frs_settling how = frs_settling_of(full, gap, source);
        uint8_t run_class = frs_class_bit(item, full->runs.items[gap].ordinal);
        unrecorded |= how == FRS_UNRECORDED ? run_class : 0;
        proposal.fact.missed |= how == FRS_UNSETTLED ? run_class : 0;
        proposal.fact.held |= how >= FRS_SYNCED ? run_class : 0;
        proposal.fact.is_polled |= how == FRS_POLLED;
        proposal.fact.by_wait |= how == FRS_WAITED;
        const struct frs_item_run *run = &full->runs.items[gap];
        if (finder->stops_at_miss && how == FRS_UNSETTLED && run->ordinal >= FRS_CLASSES - 1)
            i = frs_groups_seek(groups, key.item, full->thread_starts[run->thread + 1]) - 1;
    }
    /* What polls saw is judged by the runs that they could have seen. */
    proposal.fact.missed |= proposal.fact.is_polled ? 0 : unrecorded;
    return proposal;
}

/* The result is good until the next call. NULL if memory is short. */
static struct proposal *propose(struct finder *finder, uint32_t gap, uint32_t source)
{
    struct frs_settled_key key = frs_settled_key(finder->full, gap, source);
    uint64_t hash = frs_hash_mix(frs_hash_mix(1, (uint64_t)key.item << 32 | key.next),
                                 (uint64_t)key.source << 32 | key.back << 1 | key.is_foreign);
    int64_t number = frs_map_get(&finder->numbers, hash, (int64_t)finder->proposals.count);
    if ((size_t)number == finder->proposals.count &&
        (frs_vec_push(&finder->proposals, try_out(finder, key)) ||
         frs_map_put(&finder->numbers, hash, number)))
        return NULL;
    return &finder->proposals.items[number];
}

static int follow_wait(struct finder *finder, struct frs_sync_point point)
{
    const struct frs_full_outline *full = finder->full;
    uint32_t source = frs_awaited_run(full, point.call);
    if (source == FRS_NONE)
        return 0;
    struct frs_scheduled_call call = frs_schedule_call(full->analysis->schedule, point.call);
    struct proposal *proposal =
        propose(finder, frs_gap_at(full, full->threads[call.thread], point.call), source);
    if (!proposal)
        return -ENOMEM;
    proposal->is_kept |= proposal->fact.is_polled;
    /* A SYNC or WAIT fact does not say what it is for, which another run's polls must match. */
    if (frs_call_is_sync(&call) || frs_wait_involves_others(full, &call)) {
        const struct frs_outline *outline = &full->outline;
        uint32_t scope = outline->items.items[full->runs.items[point.run].item].scope;
        proposal->fact.wait_path = outline->scopes.items[scope].path;
        proposal->is_kept = true;
    }
    return 0;
}

static int follow_poll(struct finder *finder, uint32_t source, uint32_t poll, uint32_t thread)
{
    const struct frs_full_outline *full = finder->full;
    uint32_t gap = frs_gap_at(full, thread, poll);
    for (int left = MAX_GAPS_PER_POLL; left > 0 && gap < full->thread_starts[thread + 1]; gap++) {
        if (full->gaps.items[gap] != gap)
            continue;
        left--;
        struct proposal *proposal = propose(finder, gap, source);
        if (!proposal)
            return -ENOMEM;
        const struct frs_item_run *run = &full->runs.items[gap];
        uint8_t run_class = frs_class_bit(&full->outline.items.items[run->item], run->ordinal);
        const struct frs_settled *fact = &proposal->fact;
        if (fact->is_polled && !fact->by_wait && !(fact->missed & run_class)) {
            proposal->is_kept = true;
            break;
        }
    }
    return 0;
}

static int follow_polls(struct finder *finder)
{
    const struct frs_full_outline *full = finder->full;
    const struct frs_analysis *analysis = full->analysis;
    const struct frs_schedule *schedule = analysis->schedule;
    int err = 0;
    frs_map_each(first, &full->first_polls) {
        uint32_t source = first->key, poll = first->value;
        if (poll == FRS_NONE)
            continue;
        struct frs_scheduled_call call = frs_schedule_call(schedule, poll);
        uint32_t node = frs_run_node(full, source);
        /* After a sync, a poll has no news. */
        if (frs_order_precedes(analysis->certain_order, node, call.node))
            continue;
        for (uint32_t thread = 0; thread < schedule->thread_count && !err; thread++) {
            if (schedule->threads[thread].process_id == call.shape->process_id)
                err = follow_poll(finder, source, poll, thread);
        }
    }
    return err;
}

static int compare_facts(const void *left, const void *right)
{
    const struct frs_settled_key *a = left, *b = right;
    if (a->item != b->item)
        return FRS_COMPARE(a->item, b->item);
    if (a->source != b->source)
        return FRS_COMPARE(a->source, b->source);
    if (a->is_foreign != b->is_foreign)
        return FRS_COMPARE(a->is_foreign, b->is_foreign);
    if (a->back != b->back)
        return FRS_COMPARE(a->back, b->back);
    return FRS_COMPARE(a->next, b->next);
}

int frs_find_settled(struct frs_full_outline *full)
{
    struct frs_outline *outline = &full->outline;
    struct finder finder = {.full = full};
    int err = frs_index_gaps(full);
    for (size_t i = 0; i < full->sync_points.count && !err; i++)
        err = follow_wait(&finder, full->sync_points.items[i]);
    finder.stops_at_miss = true;
    if (!err)
        err = follow_polls(&finder);
    frs_vec_each(proposal, &finder.proposals) {
        if (!err && proposal->is_kept && proposal->fact.held)
            err = frs_vec_push(&outline->settled, proposal->fact);
    }
    frs_vec_sort(&outline->settled, compare_facts);
    frs_vec_free(&finder.proposals);
    frs_map_free(&finder.numbers);
    return err;
}
