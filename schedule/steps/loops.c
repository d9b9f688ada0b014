#include "schedule/steps/loops.h"

#include "common/map.h"

enum {
    MOST_SEARCHES = 32,
    MOST_MARKS = 256,  /* names of annotation that are tried, which hold most */
    MOST_LAYERS = 256, /* what repeats more often than this is no layer of a model */
    MOST_REHEARSALS = 3,
    FEWEST_LOADS = 4, /* uploads in a row that are taken for the loading of a model */
    READS_BACK = FRS_TRAIT_DOWNLOADS | FRS_TRAIT_WAITS,
};

/* How one repetition lies within the steps of another. */
struct nest {
    struct frs_content inner; /* of its model */
    struct frs_content rest;  /* the items of the outer model that the inner one lacks */
    size_t inner_steps, inner_items;
    size_t changes; /* outer steps whose runs of inner steps are not those of the one before */
};

static int measure_nest(const struct frs_sequence *sequence, const struct frs_repetition *outer,
                        const struct frs_repetition *inner, struct nest *out)
{
    *out = (struct nest){0};
    bool *seen = calloc(sequence->symbol_count + 1, sizeof *seen);
    if (!seen)
        return frs_fail_memory();
    frs_add_content(sequence, inner->model, seen, &out->inner);
    for (uint32_t i = outer->model.first; i < outer->model.end; i++)
        if (!seen[sequence->items.items[i].symbol])
            frs_add_content(sequence, (struct frs_item_span){.first = i, .end = i + 1}, seen,
                            &out->rest);
    free(seen);
    const struct frs_item_span *parts = inner->steps.items;
    uint64_t last_runs = 0;
    frs_vec_each(step, &outer->steps) {
        uint64_t runs = 1;
        for (size_t i = frs_steps_before(inner, step->first);
             i < inner->steps.count && parts[i].first < step->end; i++) {
            bool follows = i && parts[i].first == parts[i - 1].end && parts[i].first > step->first;
            runs = frs_hash_mix(runs, 2 + follows);
            out->inner_steps++;
            out->inner_items +=
                FRS_MIN(parts[i].end, step->end) - FRS_MAX(parts[i].first, step->first);
        }
        out->changes += last_runs && runs != last_runs;
        last_runs = runs;
    }
    return 0;
}

/* Whether the inner repetition is the step and the outer an epoch, or they are layer and step. */
static bool is_inner_the_step(const struct frs_sequence *sequence,
                              const struct frs_repetition *outer,
                              const struct frs_repetition *inner, const struct nest *nest)
{
    /* A training step has a whole backward pass and, if gradients accumulate, the update too. */
    if (frs_spans_threads(sequence, outer))
        return frs_spans_threads(sequence, inner) && ((nest->inner.traits & FRS_TRAIT_UPDATES) ||
                                                      !(nest->rest.traits & FRS_TRAIT_UPDATES));
    if (3 * nest->inner_items < outer->items)
        return false;
    /* Alignment or a double buffer makes steps differ in turn, with nothing between them. */
    if (inner->period > 1 &&
        nest->inner_steps * inner->period == outer->steps.count * outer->period)
        return true;
    /* A model has the same layers in every step. A solver iterates for as long as it must. */
    if (nest->inner_steps > MOST_LAYERS * outer->steps.count ||
        (nest->inner.kernels && 2 * nest->changes >= outer->steps.count))
        return true;
    if (!nest->inner.kernels || (inner->period == 1 && nest->rest.traits))
        return false;
    /* Input arrives once a step. */
    if ((nest->inner.traits | nest->rest.traits) & FRS_TRAIT_UPLOADS)
        return nest->inner.traits & FRS_TRAIT_UPLOADS;
    /* Logging adds little but reading a value back. What is around layers has kernels of its own.
     */
    bool only_logs =
        nest->rest.kernels == 1 && nest->inner.kernels > 2 && (nest->rest.traits & READS_BACK);
    return !nest->rest.kernels || only_logs;
}

/* A repetition that waits for the device and has layers of its own, as in decoding, is no layer. */
static int has_layers_and_waits(const struct frs_sequence *sequence,
                                const struct frs_repetitions *levels,
                                const struct frs_repetition *level, const struct nest *nest,
                                bool *out)
{
    *out = false;
    if (!(nest->inner.traits & READS_BACK))
        return 0;
    for (const struct frs_repetition *layer = level + 1;
         !*out && layer < levels->items + levels->count; layer++) {
        struct nest within;
        if (measure_nest(sequence, level, layer, &within))
            return -ENOMEM;
        *out = 2 * within.inner_items > level->items && within.inner.kernels > 2;
    }
    return 0;
}

/* `levels` is not empty, and has the longest period first. */
static int choose_level(const struct frs_sequence *sequence, struct frs_repetitions *levels,
                        struct frs_repetition **out)
{
    struct frs_repetition *widest = levels->items;
    frs_vec_each(level, levels)
        widest = level->items > widest->items ? level : widest;
    /* The steps of a trace that was cut at both ends cover less of it than their layers do. */
    struct frs_repetition *chosen = levels->items;
    while (5 * chosen->items < 3 * widest->items)
        chosen++;
    for (struct frs_repetition *level = chosen + 1; level < levels->items + levels->count;
         level++) {

        struct nest nest;
        bool is_step = false;
        if (measure_nest(sequence, chosen, level, &nest))
            return -ENOMEM;
        if (3 * nest.inner_items >= chosen->items && !frs_spans_threads(sequence, chosen) &&
            has_layers_and_waits(sequence, levels, level, &nest, &is_step))
            return -ENOMEM;
        if (is_step || (2 * nest.inner_steps >= 3 * chosen->steps.count &&
                        is_inner_the_step(sequence, chosen, level, &nest)))
            chosen = level;
    }
    *out = chosen;
    return 0;
}

struct chooser {
    const struct frs_sequence *sequence;
    struct frs_period_finder finder;
    bool *is_taken; /* by marked steps */
    bool is_whole;
};

static int find_unmarked(struct chooser *chooser, struct frs_repetitions *out)
{
    size_t count = chooser->sequence->items.count;
    bool *is_taken = malloc(count + 1);
    if (!is_taken)
        return frs_fail_memory();
    memcpy(is_taken, chooser->is_taken, count);
    int err = 0;
    bool found = true;
    for (int search = 0; !err && found && search < MOST_SEARCHES; search++) {
        struct frs_repetitions levels = {0};
        struct frs_repetition *loop = NULL;
        err = frs_find_periods(&chooser->finder, is_taken, &levels);
        found = !err && levels.count;
        if (found && !(err = choose_level(chooser->sequence, &levels, &loop))) {
            frs_take_steps(loop, is_taken);
            err = frs_adopt_repetition(out, loop);
        }
        frs_repetitions_free(&levels);
    }
    /* Loops are found largest first, so there may be more only if the last one was no trifle. */
    chooser->is_whole =
        err || !found || out->items[out->count - 1].items * MOST_SEARCHES < out->items->items;
    free(is_taken);
    return err;
}

static bool is_free(const struct chooser *chooser, const struct frs_repetition *marks)
{
    frs_vec_each(step, &marks->steps) {
        if (memchr(chooser->is_taken + step->first, true, step->end - step->first))
            return false;
    }
    return true;
}

/* Whether the calls show marks to be around layers of a step, or around many whole steps. */
static int contradicts(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                       const struct frs_repetition *marks, bool *out)
{
    bool is_coarser = loop->period > marks->period;
    const struct frs_repetition *outer = is_coarser ? loop : marks,
                                *inner = is_coarser ? marks : loop;
    struct nest nest = {0};
    if (outer->period >= 2 * (size_t)inner->period && measure_nest(sequence, outer, inner, &nest))
        return -ENOMEM;
    if (is_coarser)
        *out = 2 * nest.inner_items > marks->items;
    else
        *out = 2 * nest.inner_items > marks->items &&
               (frs_spans_threads(sequence, loop) ||
                (nest.inner.kernels && (nest.inner.traits & FRS_TRAIT_UPLOADS)) ||
                nest.inner_steps > MOST_LAYERS * marks->steps.count);
    return 0;
}

/* With `unmarked` NULL, those that say that they are steps; else others that do not contradict it.
 */
static int take_marks(struct chooser *chooser, struct frs_repetitions *marks,
                      const struct frs_repetitions *unmarked, struct frs_repetitions *out)
{
    int err = 0;
    frs_vec_each(family, marks) {
        bool is_refused = err || family >= marks->items + MOST_MARKS || !family->period ||
                          family->is_named_step == !!unmarked || !is_free(chooser, family);
        for (size_t i = 0; unmarked && !is_refused && !err && i < unmarked->count; i++)
            err = contradicts(chooser->sequence, &unmarked->items[i], family, &is_refused);
        if (is_refused || err)
            continue;
        frs_take_steps(family, chooser->is_taken);
        err = frs_adopt_repetition(out, family);
    }
    return err;
}

static int find_repetitions(struct chooser *chooser, struct frs_repetitions *marks,
                            struct frs_repetitions *out)
{
    struct frs_repetitions unmarked = {0};
    int err = take_marks(chooser, marks, NULL, out);
    size_t named = out->count;
    if (!err)
        err = find_unmarked(chooser, &unmarked);
    if (!err)
        err = take_marks(chooser, marks, &unmarked, out);
    if (!err && out->count > named) {
        frs_repetitions_free(&unmarked);
        err = find_unmarked(chooser, &unmarked);
    }
    for (size_t i = 0; !err && i < unmarked.count; i++)
        err = frs_adopt_repetition(out, &unmarked.items[i]);
    frs_repetitions_free(&unmarked);
    return err;
}

static uint32_t start_of(const struct frs_repetition *loop)
{
    return loop->steps.items[0].first;
}

static uint32_t end_of(const struct frs_repetition *loop)
{
    return loop->steps.items[loop->steps.count - 1].end;
}

/* What says that a repetition is the program's work, whatever its size. */
static bool is_surely_loop(const struct frs_sequence *sequence, const struct frs_repetition *loop)
{
    return loop->is_named_step || frs_spans_threads(sequence, loop);
}

/* Only the uploads before the work, or only syncs. */
static bool is_loading(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                       const struct frs_content *content)
{
    if (loop->is_named_step)
        return false;

    bool precedes_work = false;
    for (size_t i = start_of(loop); !precedes_work && i < sequence->items.count; i++)
        precedes_work = sequence->items.items[i].traits & FRS_TRAIT_COMPUTES;
    return !content->ops ||
           (!content->kernels && !(content->traits & FRS_TRAIT_DOWNLOADS) && precedes_work);
}

/* A few eager steps before a graph is captured, as PyTorch asks for. */
static bool rehearses(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                      const struct frs_repetition *next)
{
    bool launches_graph = false;
    for (uint32_t i = next->model.first; i < next->model.end; i++)
        launches_graph |= sequence->items.items[i].traits & FRS_TRAIT_GRAPH;
    return launches_graph && !loop->is_named_step && loop->steps.count <= MOST_REHEARSALS &&
           start_of(loop) < start_of(next);
}

/*
 * Initialising, tuning and saving repeat too, but only once for each weight or kernel of the main
 * loop. So do the layers of a step that was cut off.
 */
static bool serves_main(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                        const struct frs_content *content, bool is_new,
                        const struct frs_repetition *main, size_t main_ops)
{
    if (loop == main || is_surely_loop(sequence, loop))
        return false;
    /* Between the main loop's steps, what neither takes input nor gives a result is layers. */
    if (start_of(loop) < end_of(main) && start_of(main) < end_of(loop) &&
        !(content->traits & (FRS_TRAIT_UPLOADS | READS_BACK)))
        return true;
    bool is_large = content->ops * main->steps.count >= 2 * main_ops;
    if (start_of(loop) < start_of(main))
        return !is_large || (frs_spans_threads(sequence, main) && content->kernels <= 2);
    bool reads_results =
        content->kernels && (content->traits & READS_BACK) && loop->steps.count > 2;
    return !is_large && !reads_results && !(is_new && content->kernels > 2);
}

static int has_new_kernels(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                           const struct frs_repetition *main, bool *out)
{
    struct nest nest;
    int err = measure_nest(sequence, loop, main, &nest);
    *out = nest.rest.kernels;
    return err;
}

/* One forward and one backward pass: what repeats in either is layers. */
static bool is_single_pass(const struct frs_sequence *sequence, size_t work)
{
    size_t elsewhere = 0;
    frs_vec_each(item, &sequence->items)
        elsewhere += item->thread != sequence->thread && (item->traits & FRS_TRAIT_COMPUTES);
    return 4 * elsewhere > work && 4 * elsewhere < 3 * work;
}

/*
 * A profile of one forward pass of a model that was loaded before it began: input is uploaded and
 * embedded, goes through layers that never meet the host, and ends in kernels of its own.
 */
static int is_forward_pass(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                           bool *out)
{
    bool *seen = calloc(sequence->symbol_count + 1, sizeof *seen);
    if (!seen)
        return frs_fail_memory();
    struct frs_content layer = {0}, before = {0}, after = {0};
    frs_add_content(sequence, loop->model, seen, &layer);
    frs_add_content(sequence, (struct frs_item_span){.end = start_of(loop)}, seen, &before);
    frs_add_content(sequence,
                    (struct frs_item_span){.first = end_of(loop), .end = sequence->items.count},
                    seen, &after);
    free(seen);
    *out = loop->steps.count <= MOST_LAYERS && layer.kernels > 3 &&
           !(layer.traits & (FRS_TRAIT_UPLOADS | READS_BACK)) &&
           (before.traits & FRS_TRAIT_UPLOADS) && before.kernels && after.kernels &&
           !sequence->items.items[start_of(loop)].follows_allocation;
    return 0;
}

static int drop_false_loops(const struct frs_sequence *sequence, struct frs_repetitions *loops)
{
    struct frs_item_span whole = {.end = sequence->items.count};
    struct frs_content all;
    struct frs_content *contents = calloc(loops->count + 1, sizeof *contents);
    int err =
        contents ? frs_content_of(sequence, &(struct frs_repetition){.steps = {&whole, 1, 1}}, &all)
                 : frs_fail_memory();
    size_t main = loops->count, main_weight = 0, work = 0;
    bool is_sure = false;
    for (size_t i = 0; !err && i < loops->count; i++) {
        struct frs_repetition *loop = &loops->items[i];
        err = frs_content_of(sequence, loop, &contents[i]);
        bool is_dropped = err || is_loading(sequence, loop, &contents[i]);
        frs_vec_each(other, loops)
            is_dropped |= rehearses(sequence, loop, other);
        if (is_dropped) {
            all.work -= contents[i].work;
            loop->period = 0;
            continue;
        }
        size_t weight = 1 + contents[i].ops + (is_surely_loop(sequence, loop) ? all.ops : 0);
        if (weight > main_weight) {
            main = i;
            main_weight = weight;
            is_sure = is_surely_loop(sequence, loop);
        }
    }
    for (size_t i = 0; !err && i < loops->count; i++) {
        struct frs_repetition *loop = &loops->items[i];
        bool is_new;
        if (loop->period &&
            !(err = has_new_kernels(sequence, loop, &loops->items[main], &is_new)) &&
            serves_main(sequence, loop, &contents[i], is_new, &loops->items[main],
                        contents[main].ops))
            loop->period = 0;
        work += loop->period ? contents[i].work : 0;
    }
    free(contents);
    bool is_pass = false;
    if (!err && main < loops->count)
        err = is_forward_pass(sequence, &loops->items[main], &is_pass);
    if (err)
        return err;
    bool has_loops =
        is_sure || (2 * work >= all.work && !is_pass && !is_single_pass(sequence, all.work));
    size_t kept = 0;
    frs_vec_each(loop, loops) {
        if (has_loops && loop->period)
            loops->items[kept++] = *loop;
        else
            frs_vec_free(&loop->steps);
    }
    loops->count = kept;
    return 0;
}

static bool loads_model(const struct frs_sequence *sequence, uint32_t first, uint32_t end)
{
    int in_a_row = 0;
    for (uint32_t i = first; i < end && in_a_row < FEWEST_LOADS; i++) {
        const struct frs_sequence_item *item = &sequence->items.items[i];
        if (item->ops)
            in_a_row = (item->traits & ~FRS_TRAIT_WAITS) == FRS_TRAIT_UPLOADS ? in_a_row + 1 : 0;
    }
    return in_a_row == FEWEST_LOADS;
}

/* Whether a model is loaded between a step and the one before it, in no other loop. */
static bool follows_loading(const struct chooser *chooser, const struct frs_item_span *step)
{
    uint32_t first = step->first;
    while (first > step[-1].end && !chooser->is_taken[first - 1])
        first--;
    return loads_model(chooser->sequence, first, step->first);
}

/* The same code on a new model, as in a sweep, is a new loop with its own set-up and warm-up. */
static int split_loop(const struct chooser *chooser, const struct frs_repetition *loop,
                      struct frs_repetitions *out)
{
    size_t loads = 0;
    for (size_t i = 1; i < loop->steps.count; i++)
        loads += follows_loading(chooser, &loop->steps.items[i]);
    bool splits = 2 * (loads + 1) <= loop->steps.count;
    frs_vec_each(step, &loop->steps) {
        if ((step == loop->steps.items || (splits && follows_loading(chooser, step))) &&
            frs_vec_push(out, (struct frs_repetition){.period = loop->period}))
            return -ENOMEM;
        if (frs_vec_push(&out->items[out->count - 1].steps, *step))
            return -ENOMEM;
    }
    return 0;
}

int frs_choose_loops(const struct frs_sequence *sequence, struct frs_repetitions *marks,
                     struct frs_repetitions *out, bool *is_whole)
{
    struct chooser chooser = {sequence, .is_taken = calloc(sequence->items.count + 1, 1)};
    struct frs_repetitions loops = {0};
    int err =
        chooser.is_taken ? frs_period_finder_init(&chooser.finder, sequence) : frs_fail_memory();
    if (!err)
        err = find_repetitions(&chooser, marks, &loops);
    if (!err)
        err = drop_false_loops(sequence, &loops);
    if (!err)
        memset(chooser.is_taken, false, sequence->items.count);
    for (size_t i = 0; !err && i < loops.count; i++)
        frs_take_steps(&loops.items[i], chooser.is_taken);
    for (size_t i = 0; !err && i < loops.count; i++)
        err = split_loop(&chooser, &loops.items[i], out);
    *is_whole = chooser.is_whole;
    frs_repetitions_free(&loops);
    frs_period_finder_clear(&chooser.finder);
    free(chooser.is_taken);
    return err;
}
