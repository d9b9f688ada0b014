/*
 * Syncs, pageable copies, default-stream work and waits between threads that only one side has.
 * The same test runs both ways: what the new run gains is a regression, what it loses is a note.
 *
 * A fact is in excess if the matching item of the other side lacks it, or had it in fewer of its
 * runs. Where items were added or removed, a call may only have moved: each fact that the other
 * side has and this one lacks is a credit, which cancels one excess of its kind in the same scope.
 * The trace is then walked again, and each occurrence of a fact in excess is reported at its own
 * call.
 */
#include <string.h>

#include "analysis/gate/diff/spared.h"
#include "analysis/gate/rules.h"

enum {
    ALL_CLASSES = (1 << FRS_CLASSES) - 1
};

/* Which occurrences of a fact the other side lacks: those in these classes, from this trip on. */
struct excess {
    uint8_t classes;
    uint8_t from_trip;
};

struct ledger {
    const struct frs_diff_side *side, *other;
    /* By home and fact: what the other side has in places that this lacks. */
    struct frs_map credits;
    struct frs_map by_name; /* the same by item name, matched or not, in runs */
    bool is_mostly_legacy;  /* of the other side's items */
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

static uint64_t credit_key(const struct frs_diff_side *side, const struct frs_fact *fact)
{
    uint32_t path = side->outline->scopes.items[home_of(side, fact)].path;
    return frs_fact_hash((struct frs_fact_key){path, fact->key.kind, fact->key.object, 0});
}

static uint64_t by_name_key(const struct frs_diff_side *side, const struct frs_fact *fact)
{
    return frs_hash_mix(credit_key(side, fact), frs_side_item(side, fact->key.item)->name);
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

static int open_ledger(struct ledger *ledger)
{
    const struct frs_diff_side *other = ledger->other;
    int64_t balance = 0;
    frs_vec_each(item, &other->outline->items)
        balance -= frs_item_is_work(item);
    frs_vec_each(fact, &other->outline->facts) {
        balance += fact->key.kind == FRS_FACT_LEGACY ? 2 : 0;
        bool is_idle = fact->key.kind == FRS_FACT_IDLE;
        if ((!is_compared(fact->key.kind) && !is_idle) || home_of(other, fact) == FRS_NONE)
            continue;
        const struct frs_item *item = frs_side_item(other, fact->key.item);
        uint64_t credit = credit_key(other, fact), by_name = by_name_key(other, fact);
        int spare = credit_for(ledger, fact);
        if (frs_map_put(&ledger->credits, credit,
                        frs_map_get(&ledger->credits, credit, 0) + spare) ||
            frs_map_put(&ledger->by_name, by_name,
                        frs_map_get(&ledger->by_name, by_name, 0) + item->runs))
            return -ENOMEM;
    }
    ledger->is_mostly_legacy = balance > 0;
    return 0;
}

/* NULL if the other side has no such call that is idle. */
static int64_t *find_idle_credit(const struct ledger *ledger, const struct frs_fact *fact)
{
    struct frs_fact idle = {.key = {fact->key.item, FRS_FACT_IDLE, fact->key.object, 0}};
    return frs_map_find(&ledger->credits, credit_key(ledger->side, &idle));
}

/* Where items were added, removed or folded otherwise, the same call can hang on another item. */
static bool has_moved(struct ledger *ledger, const struct frs_fact *fact, int weight)
{
    int64_t *credit = frs_map_find(&ledger->credits, credit_key(ledger->side, fact));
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
        classes |= (pairs ? theirs->held : ALL_CLASSES) & ~still_idle;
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
    int64_t by_name = frs_map_get(&ledger->by_name, by_name_key(side, fact), 0);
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

static struct excess find_excess(struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_diff_side *side = ledger->side, *other = ledger->other;
    const struct frs_fact *theirs = frs_counterpart(side, other, fact->key);
    uint8_t classes = fact->held & ~idle_classes(ledger, fact);
    if (joins_default_stream(ledger, fact) &&
        (side->items[fact->key.item] == FRS_NONE || (theirs && !theirs->missed)))
        return (struct excess){0};
    if (!theirs) {
        bool is_excused = !classes || awaits_full_pipeline(ledger, fact) ||
                          has_moved(ledger, fact, weight_of(side, fact)) ||
                          is_folded_otherwise(ledger, fact);
        return (struct excess){is_excused ? 0 : classes, 0};
    }
    const struct frs_item *item = frs_side_item(side, fact->key.item);
    const struct frs_item *match = frs_side_item(other, theirs->key.item);
    if (!fact->missed && item->trips > match->trips && frs_item_is_work(item) &&
        frs_scope_is_fixed(other, match->scope) &&
        !has_moved(ledger, fact, item->trips - match->trips))
        return (struct excess){classes, match->trips};
    if (frs_runs_pair_off(side, other, fact->key.item))
        return (struct excess){classes & (~theirs->held | (theirs->missed & ~fact->missed)), 0};
    bool is_now_always = !fact->missed && theirs->missed && !side->changed[item->scope] &&
                         item->runs >= FRS_MIN(match->runs, FRS_CLASSES);
    return (struct excess){is_now_always ? classes : 0, 0};
}

/* Gives a new array, with an entry for each of the side's facts. */
static int find_excesses(const struct frs_diff_side *side, const struct frs_diff_side *other,
                         struct excess **out)
{
    struct ledger ledger = {.side = side, .other = other};
    *out = calloc(side->outline->facts.count + 1, sizeof **out);
    int err = *out ? open_ledger(&ledger) : frs_fail_memory();
    for (size_t i = 0; i < side->outline->facts.count && !err; i++) {
        const struct frs_fact *fact = &side->outline->facts.items[i];
        if (is_compared(fact->key.kind) && home_of(side, fact) != FRS_NONE)
            (*out)[i] = find_excess(&ledger, fact);
    }
    frs_map_free(&ledger.credits);
    frs_map_free(&ledger.by_name);
    return err;
}

struct gains {
    const struct frs_comparison *comparison;
    const struct excess *excesses;
    /* By action: of the calls after a run so far, those that the base was spared, less those used.
     */
    struct allowance {
        uint32_t run, count;
    } allowances[FRS_ACTION_COUNT];
};

static void report_event(const struct frs_comparison *comparison,
                         const struct frs_occurrence *occurrence)
{
    const struct frs_diff_side *base = &comparison->base, *new = &comparison->new;
    uint32_t match = new->items[occurrence->key.item];
    if (match == FRS_NONE || frs_counterpart(new, base, occurrence->key))
        return;
    const struct frs_item *item = frs_side_item(base, match);
    for (uint32_t i = item->first_fact; i < item->first_fact + item->fact_count; i++) {
        struct frs_fact_key key = base->outline->facts.items[i].key;
        if (key.kind != FRS_FACT_EVENT)
            continue;
        frs_findings_add(comparison->findings,
                         frs_violation(FRS_RULE_CHANGED_FLAGS, occurrence->call, FRS_NONE),
                         "%s is for an event with the flags '%s', where the base has '%s'",
                         frs_call_name(comparison->full->analysis, occurrence->call),
                         frs_outline_string(new->outline, occurrence->key.object),
                         frs_outline_string(base->outline, key.object));
        return;
    }
}

static void report_gain(const struct frs_comparison *comparison,
                        const struct frs_occurrence *occurrence)
{
    struct frs_findings *findings = comparison->findings;
    const char *api = frs_call_name(comparison->full->analysis, occurrence->call);
    const char *name = frs_item_name(&comparison->new, occurrence->key.item);
    struct frs_violation violation = {
        .rule = FRS_RULE_NEW_SYNC, .call = occurrence->call, .op = FRS_NONE};
    if (occurrence->key.kind == FRS_FACT_SYNC) {
        char detail[600];
        snprintf(detail, sizeof detail, ", first after %s", name);
        violation.detail = *name ? detail : NULL;
        frs_findings_add(findings, violation, "a new %s blocks the host", api);
    } else if (occurrence->key.kind == FRS_FACT_WAIT) {
        violation.rule = FRS_RULE_LOST_OVERLAP;
        violation.at_most_warns = comparison->base.outline->hides_waits;
        frs_findings_add(findings, violation,
                         "a new %s orders work that several threads take part in", api);
    } else {
        bool is_copy = occurrence->key.kind == FRS_FACT_PAGEABLE;
        violation.rule = is_copy ? FRS_RULE_NEW_PAGEABLE_COPY : FRS_RULE_NEW_DEFAULT_STREAM;
        violation.op = frs_run_op(comparison->full, occurrence->run);
        frs_findings_add(findings, violation, "%s by %s now uses %s", name, api,
                         is_copy ? "pageable memory" : "the default stream");
    }
}

/* Calls in a row are numbered, so one that the base was spared makes a later one seem new. */
static bool is_excused_by_polls(struct gains *gains, const struct frs_occurrence *occurrence,
                                bool is_excess)
{
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_schedule *schedule = comparison->full->analysis->schedule;
    struct allowance *allowance =
        &gains->allowances[frs_schedule_call(schedule, occurrence->call).shape->action];
    if (allowance->run != occurrence->run)
        *allowance = (struct allowance){.run = occurrence->run};
    allowance->count += frs_base_was_spared(comparison, occurrence->call);
    if (!is_excess)
        return false;
    if (allowance->count > 0) {
        allowance->count--;
        return true;
    }
    /* Where the base lacked the call in some runs, it did not lack it in this one. */
    const struct frs_fact *theirs =
        frs_counterpart(&comparison->new, &comparison->base, occurrence->key);
    return theirs && theirs->missed && frs_base_had_wait(comparison, occurrence->call);
}

static int judge_occurrence(const struct frs_occurrence *occurrence, void *context)
{
    struct gains *gains = context;
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_outline *outline = comparison->new.outline;
    const struct frs_item_run *run = &comparison->full->runs.items[occurrence->run];
    struct excess excess =
        gains->excesses[frs_outline_fact(outline, occurrence->key) - outline->facts.items];
    bool is_excess =
        (excess.classes & frs_class_bit(&outline->items.items[run->item], run->ordinal)) &&
        run->trip >= excess.from_trip;
    enum frs_fact_kind kind = occurrence->key.kind;
    if (kind == FRS_FACT_EVENT && !frs_base_was_spared(comparison, occurrence->call))
        report_event(comparison, occurrence);
    bool is_excused = (kind == FRS_FACT_SYNC || kind == FRS_FACT_WAIT) &&
                      is_excused_by_polls(gains, occurrence, is_excess);
    if (is_excess && !is_excused)
        report_gain(comparison, occurrence);
    return comparison->findings->err;
}

static void report_loss(struct frs_comparison *comparison, const struct frs_fact *fact)
{
    const struct frs_diff_side *base = &comparison->base;
    const char *name = frs_item_name(base, fact->key.item);
    const char *action = frs_outline_string(base->outline, fact->key.object);
    struct frs_violation violation = frs_violation_in(
        FRS_RULE_REMOVED_SYNC,
        frs_outline_path(base->outline, frs_side_item(base, fact->key.item)->scope));
    bool has_target = fact->key.kind == FRS_FACT_WAIT || strcmp(action, "stream_sync") == 0 ||
                      strcmp(action, "event_sync") == 0;
    if (has_target && frs_new_run_was_spared(comparison, fact->key.item))
        return;
    if (fact->key.kind == FRS_FACT_WAIT) {
        violation.rule = FRS_RULE_LOST_DEPENDENCY;
        violation.at_most_warns = comparison->new.outline->hides_waits;
        frs_findings_add(comparison->findings, violation, "a %s between threads is gone%s%s",
                         action, *name ? ", after " : "", name);
        return;
    }
    comparison->has_lost_stall = true;
    if (fact->key.kind == FRS_FACT_SYNC) {
        frs_findings_add(comparison->findings, violation, "a blocking %s is gone%s%s", action,
                         *name ? ", after " : "", name);
        return;
    }
    bool is_copy = fact->key.kind == FRS_FACT_PAGEABLE;
    violation.rule = is_copy ? FRS_RULE_REMOVED_PAGEABLE_COPY : FRS_RULE_REMOVED_DEFAULT_STREAM;
    frs_findings_add(comparison->findings, violation, "%s no longer uses %s", name,
                     is_copy ? "pageable memory" : "the default stream");
}

int frs_compare_calls(struct frs_comparison *comparison)
{
    struct excess *gained = NULL, *lost = NULL;
    int err = find_excesses(&comparison->new, &comparison->base, &gained);
    if (!err)
        err = find_excesses(&comparison->base, &comparison->new, &lost);
    if (!err)
        err = frs_visit_call_facts(comparison->full, judge_occurrence,
                                   &(struct gains){.comparison = comparison, .excesses = gained});
    const struct frs_outline *base = comparison->base.outline;
    for (size_t i = 0; i < base->facts.count && !err; i++) {
        if (lost[i].classes)
            report_loss(comparison, &base->facts.items[i]);
        comparison->has_lost_stall |= is_compared(base->facts.items[i].key.kind) &&
                                      home_of(&comparison->base, &base->facts.items[i]) == FRS_NONE;
    }
    free(gained);
    free(lost);
    return err;
}
