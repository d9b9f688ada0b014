#include "schedule/steps/marks.h"

#include <ctype.h>
#include <strings.h>

#include "common/map.h"
#include "common/search.h"
#include "common/sort.h"
#include "schedule/graph/times.h"

static uint32_t items_before(const struct frs_schedule *schedule,
                             const struct frs_sequence *sequence, int64_t time_ns)
{
    const struct frs_times *times = frs_schedule_recorded(schedule);
    return FRS_COUNT_LEADING(
        i, sequence->items.count,
        frs_times_of_call(schedule, times, sequence->items.items[i].first_call).start_ns < time_ns);
}

/* As in "train_step", "TrainStep" and "step 7", but not "stepper". */
static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++) {
        bool begins = at == name || !isalpha((unsigned char)at[-1]) || isupper((unsigned char)*at);
        if (begins && !islower((unsigned char)at[strlen(word)]))
            return true;
    }
    return false;
}

static bool says_step(const char *name)
{
    return has_word(name, "step") || has_word(name, "iter") || has_word(name, "iteration") ||
           (has_word(name, "batch") && !has_word(name, "norm"));
}

/* Libraries push ranges around their own functions, and an epoch or a test holds many steps. */
static bool may_mark_step(const char *name)
{
    static const char *const libraries[] = {"cub::", "thrust::", "aten::", "nccl"};
    for (size_t i = 0; i < FRS_COUNT(libraries); i++)
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return false;
    return !frs_names_a_test(name) && !strcasestr(name, "optimizer") &&
           (says_step(name) || !has_word(name, "epoch"));
}

static uint64_t family_of(int64_t thread_id, const char *name)
{
    uint64_t hash = frs_hash_mix(1, thread_id);
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : frs_hash_mix(hash, (unsigned char)*name);
    return hash;
}

static int add_mark(const struct frs_schedule *schedule, const struct frs_sequence *sequence,
                    const struct frs_nested_range *range, struct frs_repetition *family)
{
    const char *name = frs_trace_text(schedule->trace, range->name);
    struct frs_item_span step = {items_before(schedule, sequence, range->start_ns),
                                 items_before(schedule, sequence, range->end_ns), range};
    const struct frs_item_span *last =
        family->steps.count ? &family->steps.items[family->steps.count - 1] : NULL;
    if (last && range->end_ns <= last->mark->end_ns)
        return 0;
    const struct frs_call_list *list = &schedule->list;
    if (list->is_cut &&
        (range->start_ns < list->window.start_ns || range->end_ns > list->window.end_ns))
        return 0;
    step.first = last ? FRS_MAX(step.first, last->end) : step.first;
    step.end = FRS_MAX(step.first, step.end);
    if (step.first == step.end && (list->is_cut || !frs_names_profiler_step(name)))
        return 0;
    family->items += step.end - step.first;
    family->is_named_step = says_step(name);
    return frs_vec_push(&family->steps, step);
}

static int collect_families(const struct frs_schedule *schedule, const struct frs_nesting *nesting,
                            const struct frs_sequences *sequences, struct frs_repetitions *out)
{
    struct frs_map thread_numbers = {0}, families = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->thread_count; i++)
        err = frs_map_put(&thread_numbers, schedule->threads[i].id, i);
    for (size_t i = 0; !err && i < nesting->annotations.count; i++) {
        const struct frs_nested_range *range = &nesting->ranges[nesting->annotations.items[i]];
        const char *name = frs_trace_text(schedule->trace, range->name);
        if (!name || !may_mark_step(name))
            continue;
        uint32_t thread = frs_map_get(&thread_numbers, range->thread_id, FRS_NONE);
        uint32_t sequence = thread == FRS_NONE ? FRS_NONE : sequences->of_thread[thread];
        if (sequence == FRS_NONE)
            continue;
        uint64_t key = family_of(range->thread_id, name);
        size_t family = frs_map_get(&families, key, (int64_t)out[sequence].count);
        if (family == out[sequence].count)
            err = frs_map_put(&families, key, (int64_t)family)
                      ?: frs_vec_push(&out[sequence], (struct frs_repetition){
                                                          .is_heard = sequences->is_heard[thread]});
        if (!err)
            err = add_mark(schedule, &sequences->list.items[sequence], range,
                           &out[sequence].items[family]);
    }
    frs_map_free(&thread_numbers);
    frs_map_free(&families);
    return err;
}

/* Sets the period, or leaves it 0 if the marks hold too little of what recurs with them. */
static int measure_family(const struct frs_trace *trace, struct frs_repetition *family)
{
    const struct frs_item_span *steps = family->steps.items;
    size_t count = family->steps.count;
    if (!count)
        return 0;
    int64_t *values = calloc(count, sizeof *values);
    if (!values)
        return frs_fail_memory();
    for (size_t i = 0; i < count; i++)
        values[i] = steps[i].end - steps[i].first;
    int64_t length = frs_quantile(values, count, 0.5);
    for (size_t i = 1; i < count; i++)
        values[i - 1] = steps[i].first - steps[i - 1].end;
    bool is_dense = count > 1 && frs_quantile(values, count - 1, 0.5) <=
                                     (family->is_named_step ? 2 * length : length / 4);
    free(values);
    if (is_dense || frs_names_profiler_step(frs_trace_text(trace, steps->mark->name)))
        family->period = FRS_MAX(length, 1);
    family->model = steps[count / 2];
    return 0;
}

static int standing_of(const struct frs_trace *trace, const struct frs_repetition *family)
{
    return family->is_named_step +
           frs_names_profiler_step(frs_trace_text(trace, family->steps.items->mark->name));
}

static int compare_families(const void *left, const void *right, void *trace)
{
    const struct frs_repetition *a = left, *b = right;
    if (standing_of(trace, a) != standing_of(trace, b))
        return FRS_COMPARE(standing_of(trace, b), standing_of(trace, a));
    /* What the ranges of a thread on the side happen to hold is a matter of timing. */
    if (a->is_heard != b->is_heard)
        return FRS_COMPARE(b->is_heard, a->is_heard);
    return a->items != b->items ? FRS_COMPARE(b->items, a->items)
                                : FRS_COMPARE(a->steps.items->mark, b->steps.items->mark);
}

int frs_find_marks(const struct frs_schedule *schedule, const struct frs_nesting *nesting,
                   const struct frs_sequences *sequences, struct frs_repetitions *out)
{
    int err = collect_families(schedule, nesting, sequences, out);
    for (size_t i = 0; i < sequences->list.count; i++) {
        size_t kept = 0;
        frs_vec_each(family, &out[i]) {
            if (!err)
                err = measure_family(schedule->trace, family);
            if (family->period)
                out[i].items[kept++] = *family;
            else
                frs_vec_free(&family->steps);
        }
        out[i].count = kept;
        if (kept)
            qsort_r(out[i].items, kept, sizeof *out[i].items, compare_families, schedule->trace);
    }
    return err;
}
