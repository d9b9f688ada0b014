/*
 * Syncs, pageable copies, default-stream work and waits between threads that only one side has.
 * The same test runs both ways: what the new run gains is a regression, what it loses is a note.
 */
#include <string.h>

#include "analysis/gate/diff/compare.h"

enum {
    ALL_CLASSES = (1 << FRS_CLASSES) - 1
};

/* Which sightings of a fact the other side lacks: those in these classes, from this trip on. */
struct excess {
    uint8_t classes;
    uint8_t from_trip;
};

struct ledger {
    const struct frs_side *side, *other;
    /* By home and fact: what the other side has in places that this lacks. */
    struct frs_map credits;
    struct frs_map habits; /* the same by step name, matched or not, in runs */
    bool is_mostly_legacy; /* of the other side's steps */
};

static bool is_compared(enum frs_fact_kind kind)
{
    return kind == FRS_FACT_SYNC || kind == FRS_FACT_WAIT || kind == FRS_FACT_PAGEABLE ||
           kind == FRS_FACT_LEGACY;
}

static uint32_t home_of(const struct frs_side *side, const struct frs_fact *fact)
{
    return side->homes[frs_side_step(side, fact->key.step)->scope];
}

static uint64_t credit_key(const struct frs_side *side, const struct frs_fact *fact)
{
    uint32_t path = side->outline->scopes.items[home_of(side, fact)].path;
    return frs_fact_hash((struct frs_fact_key){path, fact->key.kind, fact->key.object, 0});
}

static uint64_t habit_key(const struct frs_side *side, const struct frs_fact *fact)
{
    return frs_hash_mix(credit_key(side, fact), frs_side_step(side, fact->key.step)->name);
}

/* About how often it holds in one instance. */
static int weight_of(const struct frs_side *side, const struct frs_fact *fact)
{
    return !fact ? 0 : fact->missed ? 1 : frs_side_step(side, fact->key.step)->trips;
}

/* How much of one of the other side's facts may turn up elsewhere on this side. */
static int credit_for(const struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_side *other = ledger->other;
    const struct frs_step *step = frs_side_step(other, fact->key.step);
    if (!other->changed[step->scope])
        return 0;
    int kept = weight_of(ledger->side, frs_counterpart(other, ledger->side, fact->key));
    bool may_split = other->guessed[fact->key.step] && !frs_scope_is_fixed(other, step->scope) &&
                     frs_count_places(other->outline, fact->key.step) > 1;
    return FRS_MAX(weight_of(other, fact) - kept, 0) + (may_split ? FRS_MANY : 0);
}

static int open_ledger(struct ledger *ledger)
{
    const struct frs_side *other = ledger->other;
    int64_t balance = 0;
    frs_vec_each(step, &other->outline->steps)
        balance -= frs_step_is_work(step);
    frs_vec_each(fact, &other->outline->facts) {
        balance += fact->key.kind == FRS_FACT_LEGACY ? 2 : 0;
        bool is_idle = fact->key.kind == FRS_FACT_IDLE;
        if ((!is_compared(fact->key.kind) && !is_idle) || home_of(other, fact) == FRS_NONE)
            continue;
        const struct frs_step *step = frs_side_step(other, fact->key.step);
        uint64_t credit = credit_key(other, fact), habit = habit_key(other, fact);
        int spare = credit_for(ledger, fact);
        if (frs_map_put(&ledger->credits, credit,
                        frs_map_get(&ledger->credits, credit, 0) + spare) ||
            frs_map_put(&ledger->habits, habit,
                        frs_map_get(&ledger->habits, habit, 0) + step->runs))
            return -ENOMEM;
    }
    ledger->is_mostly_legacy = balance > 0;
    return 0;
}

/* NULL if the other side has no such call that is idle. */
static int64_t *find_idle_credit(const struct ledger *ledger, const struct frs_fact *fact)
{
    struct frs_fact idle = {.key = {fact->key.step, FRS_FACT_IDLE, fact->key.object, 0}};
    return frs_map_find(&ledger->credits, credit_key(ledger->side, &idle));
}

/* Where steps were added, removed or folded otherwise, the same call can hang on another step. */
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
        struct frs_fact_key key = {fact->key.step, FRS_FACT_IDLE, fact->key.object, number};
        const struct frs_fact *theirs = frs_counterpart(ledger->side, ledger->other, key);
        const struct frs_fact *ours = frs_outline_fact(ledger->side->outline, key);
        if (!theirs)
            break;
        uint8_t still_idle = ours ? ours->held & ~ours->missed : 0;
        bool pairs = frs_runs_pair_off(ledger->side, ledger->other, key.step);
        classes |= (pairs ? theirs->held : ALL_CLASSES) & ~still_idle;
    }
    return classes;
}

/* A pipeline waits for old work only once it is full, which a short run may never be. */
static bool awaits_full_pipeline(const struct ledger *ledger, const struct frs_fact *fact)
{
    uint32_t match = ledger->side->steps[fact->key.step];
    const char *action = frs_outline_spell(ledger->side->outline, fact->key.object);
    return match != FRS_NONE && !(fact->held & 1) &&
           (fact->key.kind == FRS_FACT_WAIT || strcmp(action, "event_sync") == 0) &&
           frs_side_step(ledger->other, match)->runs <
               frs_side_step(ledger->side, fact->key.step)->runs;
}

/*
 * A loop's length can change which step a call hangs on. One that stops part of the way round a
 * ring of streams leaves steps that fold into nothing. A single trip does not fold at all, and a
 * sync at its top has nothing to wait for yet.
 */
static bool is_folded_otherwise(const struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_side *side = ledger->side;
    const struct frs_step *step = frs_side_step(side, fact->key.step);
    uint32_t match = side->steps[fact->key.step];
    int64_t habit = frs_map_get(&ledger->habits, habit_key(side, fact), 0);
    if (frs_scope_is_fixed(side, step->scope))
        return false;
    if (match == FRS_NONE)
        return step->runs == 1 && habit >= 2;
    return frs_side_step(ledger->other, match)->runs < step->runs &&
           (habit > 0 || find_idle_credit(ledger, fact));
}

/* In a program that lives on the default stream, as PyTorch's do, it is just more work. */
static bool joins_default_stream(const struct ledger *ledger, const struct frs_fact *fact)
{
    return fact->key.kind == FRS_FACT_LEGACY && ledger->is_mostly_legacy;
}

static struct excess find_excess(struct ledger *ledger, const struct frs_fact *fact)
{
    const struct frs_side *side = ledger->side, *other = ledger->other;
    const struct frs_fact *theirs = frs_counterpart(side, other, fact->key);
    uint8_t classes = fact->held & ~idle_classes(ledger, fact);
    if (joins_default_stream(ledger, fact) &&
        (side->steps[fact->key.step] == FRS_NONE || (theirs && !theirs->missed)))
        return (struct excess){0};
    if (!theirs) {
        bool is_excused = !classes || awaits_full_pipeline(ledger, fact) ||
                          has_moved(ledger, fact, weight_of(side, fact)) ||
                          is_folded_otherwise(ledger, fact);
        return (struct excess){is_excused ? 0 : classes, 0};
    }
    const struct frs_step *step = frs_side_step(side, fact->key.step);
    const struct frs_step *match = frs_side_step(other, theirs->key.step);
    if (!fact->missed && step->trips > match->trips && frs_step_is_work(step) &&
        frs_scope_is_fixed(other, match->scope) &&
        !has_moved(ledger, fact, step->trips - match->trips))
        return (struct excess){classes, match->trips};
    if (frs_runs_pair_off(side, other, fact->key.step))
        return (struct excess){classes & (~theirs->held | (theirs->missed & ~fact->missed)), 0};
    bool is_now_always = !fact->missed && theirs->missed && !side->changed[step->scope] &&
                         step->runs >= FRS_MIN(match->runs, FRS_CLASSES);
    return (struct excess){is_now_always ? classes : 0, 0};
}

/* Gives a new array, with an entry for each of the side's facts. */
static int find_excesses(const struct frs_side *side, const struct frs_side *other,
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
    frs_map_free(&ledger.habits);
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
                         const struct frs_sighting *sighting)
{
    const struct frs_side *base = &comparison->base, *new = &comparison->new;
    uint32_t match = new->steps[sighting->key.step];
    if (match == FRS_NONE || frs_counterpart(new, base, sighting->key))
        return;
    const struct frs_step *step = frs_side_step(base, match);
    for (uint32_t i = step->first_fact; i < step->first_fact + step->fact_count; i++) {
        struct frs_fact_key key = base->outline->facts.items[i].key;
        if (key.kind != FRS_FACT_EVENT)
            continue;
        frs_findings_add(comparison->findings,
                         frs_breach(FRS_RULE_CHANGED_FLAGS, sighting->call, FRS_NONE),
                         "%s is for an event with the flags '%s', where the base has '%s'",
                         frs_call_name(comparison->outlined->analysis, sighting->call),
                         frs_outline_spell(new->outline, sighting->key.object),
                         frs_outline_spell(base->outline, key.object));
        return;
    }
}

static void report_gain(const struct frs_comparison *comparison,
                        const struct frs_sighting *sighting)
{
    struct frs_findings *findings = comparison->findings;
    const char *api = frs_call_name(comparison->outlined->analysis, sighting->call);
    const char *name = frs_step_name(&comparison->new, sighting->key.step);
    struct frs_breach breach = {.rule = FRS_RULE_NEW_SYNC, .call = sighting->call, .op = FRS_NONE};
    if (sighting->key.kind == FRS_FACT_SYNC) {
        char detail[600];
        snprintf(detail, sizeof detail, ", first after %s", name);
        breach.detail = *name ? detail : NULL;
        frs_findings_add(findings, breach, "a new %s blocks the host", api);
    } else if (sighting->key.kind == FRS_FACT_WAIT) {
        breach.rule = FRS_RULE_LOST_OVERLAP;
        breach.is_mild = comparison->base.outline->is_blind;
        frs_findings_add(findings, breach, "a new %s orders work that several threads take part in",
                         api);
    } else {
        bool is_copy = sighting->key.kind == FRS_FACT_PAGEABLE;
        breach.rule = is_copy ? FRS_RULE_NEW_PAGEABLE_COPY : FRS_RULE_NEW_DEFAULT_STREAM;
        breach.op = frs_run_op(comparison->outlined, sighting->run);
        frs_findings_add(findings, breach, "%s by %s now uses %s", name, api,
                         is_copy ? "pageable memory" : "the default stream");
    }
}

/* Calls in a row are numbered, so one that the base was spared makes a later one seem new. */
static bool is_excused_by_polls(struct gains *gains, const struct frs_sighting *sighting,
                                bool is_excess)
{
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_schedule *schedule = comparison->outlined->analysis->schedule;
    struct allowance *allowance =
        &gains->allowances[frs_shape_of_call(schedule, sighting->call)->action];
    if (allowance->run != sighting->run)
        *allowance = (struct allowance){.run = sighting->run};
    allowance->count += frs_base_was_spared(comparison, sighting->call);
    if (!is_excess)
        return false;
    if (allowance->count > 0) {
        allowance->count--;
        return true;
    }
    /* Where the base lacked the call in some runs, it did not lack it in this one. */
    const struct frs_fact *theirs =
        frs_counterpart(&comparison->new, &comparison->base, sighting->key);
    return theirs && theirs->missed && frs_base_had_wait(comparison, sighting->call);
}

static int judge_sighting(const struct frs_sighting *sighting, void *context)
{
    struct gains *gains = context;
    const struct frs_comparison *comparison = gains->comparison;
    const struct frs_outline *outline = comparison->new.outline;
    const struct frs_run_of_step *run = &comparison->outlined->runs.items[sighting->run];
    struct excess excess =
        gains->excesses[frs_outline_fact(outline, sighting->key) - outline->facts.items];
    bool is_excess =
        (excess.classes & frs_class_bit(&outline->steps.items[run->step], run->ordinal)) &&
        run->trip >= excess.from_trip;
    enum frs_fact_kind kind = sighting->key.kind;
    if (kind == FRS_FACT_EVENT && !frs_base_was_spared(comparison, sighting->call))
        report_event(comparison, sighting);
    bool is_excused = (kind == FRS_FACT_SYNC || kind == FRS_FACT_WAIT) &&
                      is_excused_by_polls(gains, sighting, is_excess);
    if (is_excess && !is_excused)
        report_gain(comparison, sighting);
    return comparison->findings->err;
}

static void report_loss(struct frs_comparison *comparison, const struct frs_fact *fact)
{
    const struct frs_side *base = &comparison->base;
    const char *name = frs_step_name(base, fact->key.step);
    const char *action = frs_outline_spell(base->outline, fact->key.object);
    struct frs_breach breach = {
        .rule = FRS_RULE_REMOVED_SYNC,
        .call = FRS_NONE,
        .op = FRS_NONE,
        .range = frs_outline_path(base->outline, frs_side_step(base, fact->key.step)->scope)};
    bool has_target = fact->key.kind == FRS_FACT_WAIT || strcmp(action, "stream_sync") == 0 ||
                      strcmp(action, "event_sync") == 0;
    if (has_target && frs_new_run_was_spared(comparison, fact->key.step))
        return;
    if (fact->key.kind == FRS_FACT_WAIT) {
        breach.rule = FRS_RULE_LOST_DEPENDENCY;
        breach.is_mild = comparison->new.outline->is_blind;
        frs_findings_add(comparison->findings, breach, "a %s between threads is gone%s%s", action,
                         *name ? ", after " : "", name);
        return;
    }
    comparison->is_relieved = true;
    if (fact->key.kind == FRS_FACT_SYNC) {
        frs_findings_add(comparison->findings, breach, "a blocking %s is gone%s%s", action,
                         *name ? ", after " : "", name);
        return;
    }
    bool is_copy = fact->key.kind == FRS_FACT_PAGEABLE;
    breach.rule = is_copy ? FRS_RULE_REMOVED_PAGEABLE_COPY : FRS_RULE_REMOVED_DEFAULT_STREAM;
    frs_findings_add(comparison->findings, breach, "%s no longer uses %s", name,
                     is_copy ? "pageable memory" : "the default stream");
}

int frs_compare_calls(struct frs_comparison *comparison)
{
    struct excess *gained = NULL, *lost = NULL;
    int err = find_excesses(&comparison->new, &comparison->base, &gained);
    if (!err)
        err = find_excesses(&comparison->base, &comparison->new, &lost);
    if (!err)
        err = frs_sight_calls(comparison->outlined, judge_sighting,
                              &(struct gains){.comparison = comparison, .excesses = gained});
    const struct frs_outline *base = comparison->base.outline;
    for (size_t i = 0; i < base->facts.count && !err; i++) {
        if (lost[i].classes)
            report_loss(comparison, &base->facts.items[i]);
        comparison->is_relieved |= is_compared(base->facts.items[i].key.kind) &&
                                   home_of(&comparison->base, &base->facts.items[i]) == FRS_NONE;
    }
    free(gained);
    free(lost);
    return err;
}
