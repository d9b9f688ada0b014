/*
 * A fact is in excess if the matching item of the other side lacks it, or had it in fewer of its
 * runs. Where items were added or removed, a call may only have moved: each fact that the other
 * side has and this one lacks is a credit, which cancels one excess of its kind in the same scope.
 */
#include "analysis/gate/diff/excess.h"

#include <string.h>

struct ledger {
    const struct frs_diff_side *side, *other;
    /* By home and fact: what the other side has in places that this lacks. */
    struct frs_map credits;
    struct frs_map by_name;    /* the same by item name, matched or not, in runs */
    bool splits_phases;        /* both sides know which of their facts are steady */
    struct frs_map steady_ops; /* by top scope and name: what the other side's steps launch */
    bool is_mostly_legacy;     /* of the other side's steady items */
};

static bool is_compared(enum frs_fact_kind kind)
{
    return kind == FRS_FACT_SYNC || kind == FRS_FACT_WAIT || kind == FRS_FACT_PAGEABLE ||
           kind == FRS_FACT_LEGACY;
}

static uint32_t home_of(const struct frs_diff_side *side, const struct frs_fact *fact)
{
    return side->homes[frs_side_item(side, fact->key.item)->scope];
}

static uint64_t credit_key(const struct ledger *ledger, const struct frs_diff_side *side,
                           const struct frs_fact *fact)
{
    uint32_t home = home_of(side, fact), match = side->scopes[home];
    /* The same from either side. Set-up gives the steady state no credit. */
    uint32_t scope = side == ledger->side ? home : match;
    bool is_counted = fact->key.kind == FRS_FACT_SYNC || fact->key.kind == FRS_FACT_PAGEABLE;
    bool is_unsteady = is_counted && fact->per_step == 0 && ledger->splits_phases;
    return frs_fact_hash(
        (struct frs_fact_key){scope, fact->key.kind, fact->key.object, is_unsteady});
}

static uint64_t by_name_key(const struct ledger *ledger, const struct frs_diff_side *side,
                            const struct frs_fact *fact)
{
    return frs_hash_mix(credit_key(ledger, side, fact), frs_side_item(side, fact->key.item)->name);
}

/* About how often it holds in one instance. */
static int weight_of(const struct frs_diff_side *side, const struct frs_fact *fact)
{
    return !fact ? 0 : fact->missed ? 1 : frs_side_item(side, fact->key.item)->trips;
}

/* How much of one of the other side's facts may turn up elsewhere on this side. */
static int credit_for(const struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_diff_side *other = ledger->other;
    const struct frs_item *item = frs_side_item(other, fact->key.item);
    if (!other->changed[item->scope])
        return 0;
    int kept = weight_of(ledger->side, frs_counterpart(other, ledger->side, fact->key));
    bool may_split = other->guessed[fact->key.item] && !frs_scope_is_fixed(other, item->scope) &&
                     frs_count_positions(other->outline, fact->key.item) > 1;
    return FRS_MAX(weight_of(other, fact) - kept, 0) + (may_split ? FRS_MANY : 0);
}

/* False for work of the other side that no step launches, as a warm-up before a capture is. */
static bool is_steady_work(const struct ledger *ledger, uint32_t index)
{
    const struct frs_outline *outline = ledger->other->outline;
    const struct frs_item *item = &outline->items.items[index];
    uint64_t key = (uint64_t)frs_scope_of_item(outline, index)->top << 32 | item->name;
    return frs_item_is_work(item) && (outline->is_version_1 || item->kind == FRS_ITEM_GRAPH ||
                                      frs_map_find(&ledger->steady_ops, key));
}

static int weigh_default_stream(struct ledger *ledger)
{
    const struct frs_outline *outline = ledger->other->outline;
    frs_vec_each(measure, &outline->measures) {
        uint64_t top = outline->workloads.items[measure->workload].top;
        if (measure->kind == FRS_MEASURE_EAGER &&
            frs_map_put(&ledger->steady_ops, top << 32 | measure->name, true))
            return -ENOMEM;
    }
    int64_t balance = 0;
    for (uint32_t item = 0; item < outline->items.count; item++) {
        struct frs_fact_key key = {item, FRS_FACT_LEGACY, FRS_NONE, 0};
        if (is_steady_work(ledger, item))
            balance += frs_outline_fact(outline, key) ? 1 : -1;
    }
    ledger->is_mostly_legacy = balance > 0;
    return 0;
}

static int open_ledger(struct ledger *ledger)
{
    const struct frs_diff_side *other = ledger->other;
    frs_vec_each(fact, &other->outline->facts) {
        bool is_idle = fact->key.kind == FRS_FACT_IDLE;
        if ((!is_compared(fact->key.kind) && !is_idle) || home_of(other, fact) == FRS_NONE)
            continue;
        const struct frs_item *item = frs_side_item(other, fact->key.item);
        uint64_t credit = credit_key(ledger, other, fact),
                 by_name = by_name_key(ledger, other, fact);
        int spare = credit_for(ledger, fact);
        if (frs_map_put(&ledger->credits, credit,
                        frs_map_get(&ledger->credits, credit, 0) + spare) ||
            frs_map_put(&ledger->by_name, by_name,
                        frs_map_get(&ledger->by_name, by_name, 0) + item->runs))
            return -ENOMEM;
    }
    return weigh_default_stream(ledger);
}

/* NULL if the other side has no such call that is idle. */
static int64_t *find_idle_credit(const struct ledger *ledger, const struct frs_fact *fact)
{
    struct frs_fact idle = {.key = {fact->key.item, FRS_FACT_IDLE, fact->key.object, 0}};
    return frs_map_find(&ledger->credits, credit_key(ledger, ledger->side, &idle));
}

/* Where items were added, removed or folded otherwise, the same call can hang on another item. */
static bool has_moved(struct ledger *ledger, const struct frs_fact *fact, int weight)
{
    int64_t *credit = frs_map_find(&ledger->credits, credit_key(ledger, ledger->side, fact));
    if (!credit || *credit <= 0)
        credit = find_idle_credit(ledger, fact);
    if (!credit || *credit <= 0)
        return false;
    *credit -= FRS_MIN(*credit, weight);
    return true;
}

/* The classes in which the other side makes the call too, but finds nothing to wait for. */
static uint8_t idle_classes(const struct ledger *ledger, const struct frs_fact *fact)
{
    uint8_t classes = 0;
    for (uint32_t number = 0; number < 2; number++) {
        struct frs_fact_key key = {fact->key.item, FRS_FACT_IDLE, fact->key.object, number};
        const struct frs_fact *theirs = frs_counterpart(ledger->side, ledger->other, key);
        const struct frs_fact *ours = frs_outline_fact(ledger->side->outline, key);
        if (!theirs)
            break;
        uint8_t still_idle = ours ? ours->held & ~ours->missed : 0;
        bool pairs = frs_runs_pair_off(ledger->side, ledger->other, key.item);
        classes |= (pairs ? theirs->held : FRS_ALL_CLASSES) & ~still_idle;
    }
    return classes;
}

/* A pipeline waits for old work only once it is full, which a short run may never be. */
static bool awaits_full_pipeline(const struct ledger *ledger, const struct frs_fact *fact)
{
    uint32_t match = ledger->side->items[fact->key.item];
    const char *action = frs_outline_string(ledger->side->outline, fact->key.object);
    return match != FRS_NONE && !(fact->held & 1) &&
           (fact->key.kind == FRS_FACT_WAIT || strcmp(action, "event_sync") == 0) &&
           frs_side_item(ledger->other, match)->runs <
               frs_side_item(ledger->side, fact->key.item)->runs;
}

/*
 * A loop's length can change which item a call hangs on. One that stops part of the way round a
 * ring of streams leaves items that fold into nothing. A single trip does not fold at all, and a
 * sync at its top has nothing to wait for yet.
 */
static bool is_folded_otherwise(const struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_diff_side *side = ledger->side;
    const struct frs_item *item = frs_side_item(side, fact->key.item);
    uint32_t match = side->items[fact->key.item];
    int64_t by_name = frs_map_get(&ledger->by_name, by_name_key(ledger, side, fact), 0);
    if (frs_scope_is_fixed(side, item->scope))
        return false;
    if (match == FRS_NONE)
        return item->runs == 1 && by_name >= 2;
    return frs_side_item(ledger->other, match)->runs < item->runs &&
           (by_name > 0 || find_idle_credit(ledger, fact));
}

/* In a program that lives on the default stream, as PyTorch's do, it is just more work. */
static bool joins_default_stream(const struct ledger *ledger, const struct frs_fact *fact)
{
    return fact->key.kind == FRS_FACT_LEGACY && ledger->is_mostly_legacy;
}

static struct frs_excess find_excess(struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_diff_side *side = ledger->side, *other = ledger->other;
    const struct frs_fact *theirs = frs_counterpart(side, other, fact->key);
    uint8_t classes = fact->held & ~idle_classes(ledger, fact);
    if (joins_default_stream(ledger, fact) &&
        (side->items[fact->key.item] == FRS_NONE ||
         !is_steady_work(ledger, side->items[fact->key.item]) || (theirs && !theirs->missed)))
        return (struct frs_excess){0};
    if (!theirs) {
        bool is_excused = !classes || awaits_full_pipeline(ledger, fact) ||
                          has_moved(ledger, fact, weight_of(side, fact)) ||
                          is_folded_otherwise(ledger, fact);
        return (struct frs_excess){is_excused ? 0 : classes, 0};
    }
    const struct frs_item *item = frs_side_item(side, fact->key.item);
    const struct frs_item *match = frs_side_item(other, theirs->key.item);
    if (!fact->missed && item->trips > match->trips && frs_item_is_work(item) &&
        frs_scope_is_fixed(other, match->scope) &&
        frs_scopes_correspond(side, other, fact->key.item) &&
        !has_moved(ledger, fact, item->trips - match->trips))
        return (struct frs_excess){classes, match->trips};
    if (frs_runs_pair_off(side, other, fact->key.item))
        return (struct frs_excess){classes & (~theirs->held | (theirs->missed & ~fact->missed)), 0};
    bool is_now_always = !fact->missed && theirs->missed && !side->changed[item->scope] &&
                         item->runs >= FRS_MIN(match->runs, FRS_CLASSES);
    return (struct frs_excess){is_now_always ? classes : 0, 0};
}

static bool has_loop(const struct frs_outline *outline)
{
    frs_vec_each(workload, &outline->workloads) {
        if (workload->kind == FRS_WORKLOAD_LOOP)
            return true;
    }
    return false;
}

int frs_find_excesses(const struct frs_diff_side *side, const struct frs_diff_side *other,
                      struct frs_excess **out)
{
    struct ledger ledger = {.side = side,
                            .other = other,
                            .splits_phases = has_loop(side->outline) && has_loop(other->outline)};
    *out = calloc(side->outline->facts.count + 1, sizeof **out);
    int err = *out ? open_ledger(&ledger) : frs_fail_memory();
    for (size_t i = 0; i < side->outline->facts.count && !err; i++) {
        const struct frs_fact *fact = &side->outline->facts.items[i];
        if (is_compared(fact->key.kind) && home_of(side, fact) != FRS_NONE)
            (*out)[i] = find_excess(&ledger, fact);
    }
    frs_map_free(&ledger.credits);
    frs_map_free(&ledger.by_name);
    frs_map_free(&ledger.steady_ops);
    return err;
}
