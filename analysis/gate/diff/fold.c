/*
 * Tokens are appended one at a time to a word, which is kept free of repeats: whenever it ends in
 * the same stretch twice, the second is dropped. Rolling hashes make each test of a period quick.
 *
 * Short periods are all tried. A longer one must repeat the last ENDING tokens, and only the
 * nearest few positions that do are tried, which keeps the whole linear.
 */
#include "analysis/gate/diff/fold.h"

enum {
    ENDING = 8,
    MAX_CANDIDATES = 64
};
#define NO_CELL UINT32_MAX
#define HASH_BASE UINT64_C(0x9e3779b97f4a7c15)

/* Of the `length` cells before `end`. */
static uint64_t hash_of(const struct frs_fold *fold, size_t end, size_t length)
{
    uint64_t before = end > length ? fold->word.items[end - length - 1].hash : 0;
    return fold->word.items[end - 1].hash - before * fold->powers.items[length];
}

static bool repeats(const struct frs_fold *fold, size_t period)
{
    size_t end = fold->word.count;
    if (hash_of(fold, end, period) != hash_of(fold, end - period, period))
        return false;
    for (size_t i = end - period; i < end; i++) {
        if (fold->word.items[i].token != fold->word.items[i - period].token)
            return false;
    }
    return true;
}

/* 0 if the word does not end in a repeat. */
static size_t find_period(const struct frs_fold *fold)
{
    size_t count = fold->word.count;
    for (size_t period = 1; period < ENDING && 2 * period <= count; period++) {
        if (repeats(fold, period))
            return period;
    }
    uint32_t cell = fold->word.items[count - 1].earlier;
    for (int tried = 0; cell != NO_CELL && tried < MAX_CANDIDATES; tried++) {
        size_t period = count - 1 - cell;
        if (2 * period > count)
            break;
        if (repeats(fold, period))
            return period;
        cell = fold->word.items[cell].earlier;
    }
    return 0;
}

static int push(struct frs_fold *fold, uint32_t token, uint32_t origin)
{
    size_t count = fold->word.count;
    uint64_t hash =
        (count ? fold->word.items[count - 1].hash * HASH_BASE : 0) + frs_hash_mix(1, token);
    int err = frs_vec_push(&fold->word, (struct frs_fold_cell){token, origin, NO_CELL, hash});
    while (!err && fold->powers.count <= count + 1) {
        uint64_t power =
            fold->powers.count ? fold->powers.items[fold->powers.count - 1] * HASH_BASE : 1;
        err = frs_vec_push(&fold->powers, power);
    }
    if (err || count + 1 < ENDING)
        return err;
    uint64_t ending = hash_of(fold, count + 1, ENDING);
    fold->word.items[count].earlier = frs_map_get(&fold->endings, ending, NO_CELL);
    return frs_map_put(&fold->endings, ending, (int64_t)count);
}

static void pop(struct frs_fold *fold)
{
    size_t count = fold->word.count--;
    if (count < ENDING)
        return;
    uint64_t ending = hash_of(fold, count, ENDING);
    uint32_t earlier = fold->word.items[count - 1].earlier;
    if (earlier == NO_CELL)
        frs_map_remove(&fold->endings, ending);
    else
        *frs_map_find(&fold->endings, ending) = earlier;
}

int frs_fold(struct frs_fold *fold, uint32_t *tokens, size_t count)
{
    while (fold->word.count > 0)
        pop(fold);
    /* For now, each token is replaced by the position that it was folded into: its own, if none. */
    for (size_t i = 0; i < count; i++) {
        int err = push(fold, tokens[i], i);
        if (err)
            return err;
        tokens[i] = i;
        size_t period = find_period(fold);
        for (size_t dropped = 0; dropped < period; dropped++) {
            const struct frs_fold_cell *last = &fold->word.items[fold->word.count - 1];
            tokens[last->origin] = (last - period)->origin;
            pop(fold);
        }
    }
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++)
        tokens[i] = tokens[i] == i ? kept++ : tokens[tokens[i]];
    return 0;
}

void frs_fold_free(struct frs_fold *fold)
{
    frs_vec_free(&fold->word);
    frs_vec_free(&fold->powers);
    frs_map_free(&fold->endings);
}
