#include "schedule/steps/loops.h"

#include "schedule/steps/false_loops.h"
#include "schedule/steps/levels.h"
#include "schedule/steps/passes.h"

enum {
    MOST_SEARCHES = 32,
    MOST_MARKS = 256, /* names of annotation that are tried, which hold most */
    FEWEST_LOADS = 4, /* uploads in a row that are taken for the loading of a model */
};

struct chooser {
    const struct frs_sequence *sequence;
    struct frs_period_finder finder;
    bool *is_taken; /* by marked steps */
    bool is_whole;
};

/* Where no period holds most backward passes, the passes themselves are the steps. */
static int add_passes(const struct frs_sequence *sequence, struct frs_repetitions *levels)
{
    size_t all = frs_count_backward(sequence, (struct frs_item_span){.end = sequence->items.count});
    frs_vec_each(level, levels) {
        size_t held = 0, exact = 0;
        frs_vec_each(step, &level->steps) {
            held += frs_count_backward(sequence, *step);
            exact += step->end - step->first == level->period;
        }
        /* One that holds few may be chance, or one of several loops. */
        bool is_sure = 2 * held > all || (exact > 1 && 2 * exact > level->steps.count);
        if (is_sure && frs_spans_threads(sequence, level))
            return 0;
    }
    struct frs_repetition passes;
    int err = frs_find_passes(sequence, &passes);
    if (!err && passes.steps.count) {
        frs_repetitions_free(levels);
        err = frs_adopt_repetition(levels, &passes);
    }
    frs_vec_free(&passes.steps);
    return err;
}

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
        if (!err && !memchr(is_taken, true, count))
            err = add_passes(chooser->sequence, &levels);
        found = !err && levels.count;
        if (found && !(err = frs_choose_level(chooser->sequence, &levels, &loop))) {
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
            err = frs_contradicts(chooser->sequence, &unmarked->items[i], family, &is_refused);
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
        err = frs_drop_false_loops(sequence, &loops);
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
