#include "schedule/steps/passes.h"

enum {
    FEWEST_PASSES = 3
};

/* The runs of items that another thread than the first launches. */
static int list_passes(const struct frs_sequence *sequence, struct frs_repetition *out)
{
    const struct frs_sequence_item *items = sequence->items.items;
    for (uint32_t i = 1; i < sequence->items.count; i++) {
        if (items[i].thread == sequence->thread || !items[i].ops)
            continue;
        if (out->steps.count && items[i - 1].thread != sequence->thread)
            out->steps.items[out->steps.count - 1].end = i + 1;
        else if (frs_vec_push(&out->steps, (struct frs_item_span){.first = i, .end = i + 1}))
            return -ENOMEM;
    }
    return 0;
}

/* What follows both the last pass and the one before it ends a step: the update, as a rule. */
static uint32_t count_ending(const struct frs_sequence *sequence, const struct frs_item_span *last)
{
    const struct frs_sequence_item *items = sequence->items.items;
    uint32_t count = 0;
    while (last->end + count < sequence->items.count && last[-1].end + count + 1 < last->first &&
           items[last->end + count].symbol == items[last[-1].end + count].symbol)
        count++;
    return count;
}

int frs_find_passes(const struct frs_sequence *sequence, struct frs_repetition *out)
{
    const struct frs_sequence_item *items = sequence->items.items;
    *out = (struct frs_repetition){0};
    int err = list_passes(sequence, out);
    size_t count = out->steps.count;
    if (err || count < FEWEST_PASSES ||
        items[0].window != items[sequence->items.count - 1].window) {
        out->steps.count = 0;
        return err;
    }
    struct frs_item_span *steps = out->steps.items;
    uint32_t ending = count_ending(sequence, &steps[count - 1]);
    for (size_t i = count; i-- > 0;) {
        steps[i].end = FRS_MIN(steps[i].end + ending, sequence->items.count);
        if (i + 1 < count)
            steps[i + 1].first = steps[i].end = FRS_MIN(steps[i].end, steps[i + 1].first - 1);
    }
    /* The first begins where the last one's first two items came before. */
    uint32_t model = steps[count - 1].first;
    while (steps->first > 0 && (items[steps->first].symbol != items[model].symbol ||
                                items[steps->first + 1].symbol != items[model + 1].symbol))
        steps->first--;
    out->model = steps[count / 2];
    out->period = out->model.end - out->model.first;
    out->items = steps[count - 1].end - steps->first;
    return 0;
}

size_t frs_count_backward(const struct frs_sequence *sequence, struct frs_item_span span)
{
    size_t count = 0;
    for (uint32_t i = span.first; i < span.end; i++)
        count += sequence->items.items[i].thread != sequence->thread;
    return count;
}

/* A period is a ring, so the offset may go once around it. */
static const struct frs_sequence_item *item_at(const struct frs_sequence *sequence,
                                               struct frs_item_span period, size_t offset)
{
    size_t length = period.end - period.first;
    return &sequence->items.items[period.first + (offset < length ? offset : offset - length)];
}

uint32_t frs_find_first_pass(const struct frs_sequence *sequence, struct frs_item_span period)
{
    /* Of the stretches between backward passes, the longest has the update. */
    size_t length = period.end - period.first, run = 0;
    size_t longest = 0, longest_end = 0, shortest = length, shortest_end = 0;
    for (size_t i = 0; i < 2 * length; i++) {
        if (item_at(sequence, period, i)->thread == sequence->thread) {
            run++;
            continue;
        }
        if (i >= length && run > longest) {
            longest = run;
            longest_end = i;
        }
        if (i >= length && run && run < shortest) {
            shortest = run;
            shortest_end = i;
        }
        run = 0;
    }
    if (longest <= shortest)
        return FRS_NONE;
    /* Both end in a forward pass. */
    size_t forward = 0;
    while (forward < shortest && item_at(sequence, period, longest_end - forward - 1)->symbol ==
                                     item_at(sequence, period, shortest_end - forward - 1)->symbol)
        forward++;
    /* A pipeline begins its step with several of those in a row. */
    bool follows_forward = item_at(sequence, period, longest_end - forward - 1)->symbol ==
                           item_at(sequence, period, longest_end - 1)->symbol;
    return 2 * forward > shortest && !follows_forward ? (longest_end - forward) % length : FRS_NONE;
}
