#include "analysis/advise/fix.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/races/removal.h"
#include "schedule/what_if/choose.h"

#define WORD(symbol, word) word,
static const char *const kind_words[] = {FRS_FIX_KINDS(WORD)};
const struct frs_vocabulary frs_fix_kinds = {kind_words, FRS_COUNT(kind_words)};

const char *frs_advice_text(struct frs_advice *advice, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text;
    int length = vasprintf(&text, format, args);
    va_end(args);
    int64_t number =
        length < 0 ? frs_fail_memory() : frs_dictionary_add(&advice->texts, text, length);
    if (length >= 0)
        free(text);
    advice->err = advice->err ? advice->err : (int)FRS_MIN(number, 0);
    return number < 0 ? "" : advice->texts.words.items[number].bytes;
}

static bool has_change(const struct frs_fix *fix, uint32_t change)
{
    for (size_t i = 0; i < fix->change_count; i++)
        if (fix->changes[i] == change)
            return true;
    return false;
}

void frs_fix_add_change(struct frs_advice *advice, struct frs_fix *fix, enum frs_change_kind kind,
                        const char *value)
{
    uint32_t number = 0;
    frs_vec_each(change, &advice->changes.changes) {
        if (change->kind == kind &&
            strcmp(change->value ? change->value : "", value ? value : "") == 0)
            break;
        number++;
    }
    if (!advice->err && number == advice->changes.changes.count)
        advice->err = frs_what_if_add(&advice->changes, kind, value);
    if (!advice->err)
        frs_fix_include(fix, &(struct frs_fix){.changes = {number}, .change_count = 1});
}

bool frs_fix_include(struct frs_fix *fix, const struct frs_fix *other)
{
    if (fix->change_count + other->change_count > FRS_MOST_FIX_CHANGES)
        return false;
    for (size_t i = 0; i < other->change_count; i++)
        if (!has_change(fix, other->changes[i]))
            fix->changes[fix->change_count++] = other->changes[i];
    fix->is_unchecked |= other->is_unchecked;
    return true;
}

bool frs_fix_is_admissible(struct frs_advice *advice, struct frs_fix *fix)
{
    const struct frs_schedule *schedule = advice->analysis->schedule;
    FRS_VEC(uint32_t) calls = {0};
    bool moves_ops = false;
    int err = advice->err;
    for (size_t i = 0; !err && i < fix->change_count; i++) {
        struct frs_change *change = &advice->changes.changes.items[fix->changes[i]];
        moves_ops |= change->kind == FRS_CHANGE_SIDE_STREAM;
        if (change->kind != FRS_CHANGE_REMOVE_SYNC)
            continue;
        err = change->calls ? 0 : frs_change_choose(change, schedule);
        for (uint32_t call = 0; !err && call < schedule->call_count; call++)
            err = frs_bit(change->calls, call) ? frs_vec_push(&calls, call) : 0;
    }
    enum frs_safety safety = FRS_UNCHECKED;
    bool orders_ops = false;
    if (!err && calls.count)
        err = frs_removal_safety(advice->analysis, calls.items, calls.count, &safety, &orders_ops);
    frs_vec_free(&calls);
    fix->is_unchecked = moves_ops || (safety != FRS_SAFE && (fix->is_unchecked || orders_ops));
    advice->err = err;
    return !err && safety != FRS_UNSAFE;
}

void frs_propose(struct frs_advice *advice, struct frs_fix fix)
{
    fix.step_ns = fix.low_ns = fix.high_ns = FRS_NULL;
    if (fix.change_count && frs_fix_is_admissible(advice, &fix))
        advice->err = frs_vec_push(&advice->fixes, fix);
}

bool frs_is_measured(const struct frs_advice *advice, uint32_t call)
{
    const struct frs_steps *steps = advice->analysis->steps;
    if (call == FRS_NONE || frs_phase_of_call(steps, call) != FRS_PHASE_STEADY ||
        advice->analysis->schedule->list.calls.items[call].is_outside)
        return false;
    const struct frs_loop *loop = frs_loop_of_call(steps, call);
    return !advice->reference.has_steps || (loop && loop->is_main);
}

size_t frs_measured_steps(const struct frs_advice *advice)
{
    size_t least = SIZE_MAX;
    frs_vec_each(loop, &advice->analysis->steps->loops)
        least = loop->is_main ? FRS_MIN(least, loop->steady_count) : least;
    return advice->reference.has_steps ? least : 1;
}
