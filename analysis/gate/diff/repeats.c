/*
 * A request uploads its input, loops, and reads its result. With one request those calls are set-up
 * and tear-down, and with three they are steady, though the program is the same.
 *
 * A read that is added to every tenth step looks much the same, and a baseline does not say how
 * long its loop was. So a call must show that it belongs around the loop: it also comes before the
 * loop's first trip or after its last, and either its stack says that it is the same line, or the
 * process is seen to repeat the loop as a whole.
 */
#include "analysis/gate/diff/repeats.h"

#include <string.h>

#include "analysis/gate/diff/pairs.h"

/* Of the base, for each time that a call is repeated. With fewer, it has moved into the loop. */
#define MIN_STEPS 3

/* The loops of a process, taken together. */
struct span {
    uint32_t first_call, last_call;
    bool repeats_start, repeats_end; /* something before it comes again; something after it */
    bool repeats_range;              /* a range around it, which the base has once */
};

/* The runs of an item that the base has outside its loops, or the syncs of one kind after an item.
 */
struct group {
    uint32_t root;
    uint32_t allowed; /* how many the base has; FRS_MANY stands for any number */
    uint32_t outside; /* how many come before or after the span, bar lines that are in the loop */
    uint32_t last_line;
};

/* Those of a group that have one stack, or none. */
struct line {
    uint32_t group;
    uint32_t before, within, after; /* the span */
    double steps; /* of the base, in the steady steps of its loop; 0 if it is in none */
    bool has_stack;
};

struct finder {
    struct frs_comparison *comparison;
    struct span *spans;    /* by root */
    struct frs_map looped; /* by root and name: what the base's loops launch */
    FRS_VEC(struct group) groups;
    FRS_VEC(struct line) lines;
    struct frs_map group_numbers, line_numbers;
    struct frs_map call_lines;
};

static int list_looped(struct finder *finder)
{
    const struct frs_diff_side *base = &finder->comparison->base;
    int err = 0;
    frs_vec_each(measure, &base->outline->measures) {
        const struct frs_workload *workload = &base->outline->workloads.items[measure->workload];
        if (!err && workload->kind == FRS_WORKLOAD_LOOP && measure->kind == FRS_MEASURE_EAGER)
            err = frs_map_put(&finder->looped,
                              (uint64_t)base->scopes[workload->top] << 32 | measure->name, true);
    }
    return err;
}

/* How often a step of the base has such a fact of an item; negative if the item has none. */
static double rate_of(const struct frs_comparison *comparison, uint32_t item,
                      enum frs_fact_kind kind, const char *object)
{
    const struct frs_outline *base = comparison->base.outline;
    const struct frs_item *match = frs_side_item(&comparison->base, comparison->new.items[item]);
    double rate = -1;
    for (uint32_t i = match->first_fact; i < match->first_fact + match->fact_count; i++) {
        const struct frs_fact *fact = &base->facts.items[i];
        if (fact->key.kind == kind &&
            (!object || strcmp(frs_outline_string(base, fact->key.object), object) == 0))
            rate = FRS_MAX(rate, fact->per_step);
    }
    return rate;
}

/* Whether the base's loops seem to run a matched item. They count ops only by name. */
static bool is_looped(const struct finder *finder, uint32_t item)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_item *match = frs_side_item(&comparison->base, comparison->new.items[item]);
    uint64_t root = frs_scope_of_item(comparison->new.outline, item)->root;
    if (match->kind == FRS_ITEM_OP) {
        double rate = FRS_MAX(rate_of(comparison, item, FRS_FACT_PAGEABLE, NULL),
                              rate_of(comparison, item, FRS_FACT_SYNC, NULL));
        if (rate >= 0)
            return rate > 0;
    }
    return match->runs >= MIN_STEPS && (match->kind == FRS_ITEM_GRAPH ||
                                        frs_map_find(&finder->looped, root << 32 | match->name));
}

static bool is_in_repeated_range(const struct frs_comparison *comparison, uint32_t item)
{
    const struct frs_scope *scopes = comparison->new.outline->scopes.items;
    for (uint32_t scope = frs_side_item(&comparison->new, item)->scope; scope != FRS_NONE;
         scope = scopes[scope].parent) {
        uint32_t match = comparison->new.scopes[scope];
        if (scopes[scope].repeats && match != FRS_NONE &&
            !comparison->base.outline->scopes.items[match].repeats)
            return true;
    }
    return false;
}

/* A span runs from the first to the last launch of the kernels that both runs have in a loop. */
static void find_spans(struct finder *finder)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_full_outline *full = comparison->full;
    for (uint32_t item = 0; item < full->outline.items.count; item++) {
        enum frs_item_kind kind = full->outline.items.items[item].kind;
        if ((kind != FRS_ITEM_KERNEL && kind != FRS_ITEM_GRAPH) ||
            comparison->new.items[item] == FRS_NONE || !is_looped(finder, item))
            continue;
        uint32_t first = FRS_NONE, last = 0;
        bool is_steady = false;
        for (uint32_t i = full->by_item.starts[item]; i < full->by_item.starts[item + 1]; i++) {
            uint32_t call = full->runs.items[full->by_item.members[i]].call;
            first = FRS_MIN(first, call);
            last = FRS_MAX(last, call);
            is_steady |= full->call_workloads[call] != FRS_NONE;
        }
        if (!is_steady)
            continue;
        struct span *span = &finder->spans[frs_scope_of_item(&full->outline, item)->root];
        span->first_call = span->last_call ? FRS_MIN(span->first_call, first) : first;
        span->last_call = FRS_MAX(span->last_call, last);
        span->repeats_range |= is_in_repeated_range(comparison, item);
    }
}

static double count_steps(const struct frs_comparison *comparison, uint32_t call)
{
    uint32_t workload = comparison->full->call_workloads[call];
    if (workload == FRS_NONE || !comparison->pairs[workload].is_comparable)
        return 0;
    const struct frs_workload *loop = &comparison->new.outline->workloads.items[workload];
    return loop->kind == FRS_WORKLOAD_LOOP ? loop->step_count * comparison->pairs[workload].ratio
                                           : 0;
}

static int add_call(struct finder *finder, uint32_t call, uint32_t item, uint32_t allowed)
{
    const struct frs_full_outline *full = finder->comparison->full;
    const struct frs_call_row *shape = frs_schedule_call(full->analysis->schedule, call).shape;
    uint32_t root = frs_scope_of_item(&full->outline, item)->root;
    uint64_t group_key = frs_hash_mix(frs_hash_mix(1, item), shape->action);
    uint64_t line_key = frs_hash_mix(group_key, shape->stack_id);
    uint32_t group = frs_map_get(&finder->group_numbers, group_key, (int64_t)finder->groups.count);
    uint32_t number = frs_map_get(&finder->line_numbers, line_key, (int64_t)finder->lines.count);
    struct line fresh = {.group = group, .has_stack = shape->stack_id != FRS_NULL};
    if ((group == finder->groups.count &&
         frs_vec_push(&finder->groups, (struct group){.root = root, .allowed = allowed})) ||
        (number == finder->lines.count && frs_vec_push(&finder->lines, fresh)) ||
        frs_map_put(&finder->group_numbers, group_key, group) ||
        frs_map_put(&finder->line_numbers, line_key, number) ||
        frs_map_put(&finder->call_lines, call, number))
        return -ENOMEM;
    struct line *line = &finder->lines.items[number];
    bool is_before = call < finder->spans[root].first_call;
    bool is_after = call > finder->spans[root].last_call;
    line->before += is_before;
    line->after += is_after;
    line->within += !is_before && !is_after;
    line->steps = FRS_MAX(line->steps, count_steps(finder->comparison, call));
    finder->groups.items[group].last_line = number;
    return 0;
}

static bool has_span(const struct finder *finder, uint32_t item)
{
    const struct frs_diff_side *new = &finder->comparison->new;
    return new->items[item] != FRS_NONE &&
           finder->spans[frs_scope_of_item(new->outline, item)->root].last_call > 0;
}

static int add_calls(struct finder *finder)
{
    const struct frs_comparison *comparison = finder->comparison;
    const struct frs_full_outline *full = comparison->full;
    int err = 0;
    for (uint32_t item = 0; item < full->outline.items.count; item++) {
        if (!frs_item_is_work(&full->outline.items.items[item]) || !has_span(finder, item) ||
            is_looped(finder, item))
            continue;
        uint32_t allowed = frs_side_item(&comparison->base, comparison->new.items[item])->runs;
        for (uint32_t i = full->by_item.starts[item]; i < full->by_item.starts[item + 1] && !err;
             i++)
            err = add_call(finder, full->runs.items[full->by_item.members[i]].call, item, allowed);
    }
    frs_vec_each(point, &full->sync_points) {
        struct frs_scheduled_call call = frs_schedule_call(full->analysis->schedule, point->call);
        uint32_t item = full->runs.items[point->run].item;
        const char *action = frs_word(&frs_actions, call.shape->action);
        if (!err && call.op_count == 0 && action && has_span(finder, item) &&
            rate_of(comparison, item, FRS_FACT_SYNC, action) == 0)
            err = add_call(finder, point->call, item, FRS_MANY);
    }
    return err;
}

static bool is_in_loop(const struct line *line)
{
    return line->steps > 0 &&
           line->steps * (line->before + line->after) < MIN_STEPS * (double)line->within;
}

/* Whether it comes again as it does around the span, where the base has as much of it. */
static bool comes_again(const struct finder *finder, const struct line *line)
{
    const struct group *group = &finder->groups.items[line->group];
    return line->within > 0 && line->steps > 0 && !is_in_loop(line) &&
           (group->allowed == FRS_MANY || group->outside <= group->allowed);
}

static bool belongs_around_loop(const struct finder *finder, const struct line *line)
{
    const struct group *group = &finder->groups.items[line->group];
    const struct span *span = &finder->spans[group->root];
    if (span->repeats_range || (span->repeats_start && span->repeats_end))
        return true;
    /* Logging comes after the last step too, but then the line that the base has follows it. */
    return line->has_stack && (line->before || finder->lines.items[group->last_line].within);
}

static int list_repeated_calls(struct finder *finder)
{
    if (!finder->lines.items)
        return 0;
    frs_vec_each(line, &finder->lines)
        finder->groups.items[line->group].outside +=
            is_in_loop(line) ? 0 : line->before + line->after;
    frs_vec_each(line, &finder->lines) {
        struct span *span = &finder->spans[finder->groups.items[line->group].root];
        span->repeats_start |= comes_again(finder, line) && !line->after;
        span->repeats_end |= comes_again(finder, line) && !line->before;
    }
    int err = 0;
    frs_map_each(call, &finder->call_lines) {
        const struct line *line = &finder->lines.items[call->value];
        if (!err && comes_again(finder, line) && belongs_around_loop(finder, line))
            err = frs_map_put(&finder->comparison->repeated_calls, call->key, true);
    }
    return err;
}

int frs_find_repeated_calls(struct frs_comparison *comparison)
{
    struct finder finder = {
        .comparison = comparison,
        .spans = calloc(comparison->new.outline->scopes.count + 1, sizeof *finder.spans)};
    int err = finder.spans ? list_looped(&finder) : frs_fail_memory();
    if (!err) {
        find_spans(&finder);
        err = add_calls(&finder) ?: list_repeated_calls(&finder);
    }
    free(finder.spans);
    frs_vec_free(&finder.groups);
    frs_vec_free(&finder.lines);
    frs_map_free(&finder.looped);
    frs_map_free(&finder.group_numbers);
    frs_map_free(&finder.line_numbers);
    frs_map_free(&finder.call_lines);
    return err;
}
