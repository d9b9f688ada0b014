/*
 * A rank is late where its host, its ops or its start take longer than the median rank's. The fix
 * brings all late ranks to the median, since one that stays late keeps the others waiting. Ranks
 * that are about as late share one what-if.
 */
#include "analysis/advise/ranks.h"

#include <inttypes.h>

#include "analysis/advise/rank_times.h"
#include "analysis/output/text.h"
#include "common/sort.h"

enum {
    MOST_GROUPS = 6, /* of each kind of time */
    /* What is this many times less late than the latest is left as it is. */
    MINOR_SHARE = 4,
};

struct job {
    struct frs_advice *advice;
    frs_rank_times times;
    int64_t medians_ns[FRS_TIME_KINDS];
    /* The latest rank, and what makes it so. */
    struct frs_rank_time latest;
    enum frs_time_kind cause;
    int64_t most_excess_ns;
    FRS_VEC(int64_t) named; /* ranks, perhaps repeated */
    int64_t *numbers;       /* room for one of each rank */
};

/* The noise of a start is that of the host's time. */
static double noise_of(const struct job *job, enum frs_time_kind kind)
{
    return FRS_RUN_NOISE * (double)job->medians_ns[kind == FRS_TIME_START ? FRS_TIME_HOST : kind];
}

static int64_t excess_of(const struct job *job, const struct frs_rank_time *time,
                         enum frs_time_kind kind)
{
    int64_t excess_ns = time->ns[kind] - job->medians_ns[kind];
    return noise_of(job, kind) > 0 && (double)excess_ns > noise_of(job, kind) ? excess_ns : 0;
}

static void find_latest(struct job *job)
{
    for (enum frs_time_kind kind = 0; kind < FRS_TIME_KINDS; kind++) {
        for (size_t i = 0; i < job->times.count; i++)
            job->numbers[i] = job->times.items[i].ns[kind];
        job->medians_ns[kind] = frs_quantile(job->numbers, job->times.count, 0.5);
        frs_vec_each(time, &job->times) {
            if (excess_of(job, time, kind) > job->most_excess_ns) {
                job->latest = *time;
                job->cause = kind;
                job->most_excess_ns = excess_of(job, time, kind);
            }
        }
    }
}

/* Sorts them, and writes them as "3,8-15". */
static const char *list_numbers(struct frs_advice *advice, int64_t *numbers, size_t count,
                                const char *joint)
{
    qsort(numbers, count, sizeof *numbers, frs_compare_int64);
    char *list = NULL;
    size_t size;
    FILE *out = open_memstream(&list, &size);
    for (size_t first = 0, last; out && first < count; first = last + 1) {
        for (last = first; last + 1 < count && numbers[last + 1] <= numbers[last] + 1;)
            last++;
        fprintf(out, "%s%" PRId64, first ? joint : "", numbers[first]);
        if (numbers[last] > numbers[first])
            fprintf(out, "-%" PRId64, numbers[last]);
    }
    if (!out || fclose(out))
        advice->err = frs_fail_memory();
    const char *text = frs_advice_text(advice, "%s", advice->err ? "" : list);
    free(list);
    return text;
}

/* Adds one change for the ranks from `first` on that are about as late, and returns their end. */
static size_t add_group(struct job *job, struct frs_fix *fix, enum frs_time_kind kind, size_t first,
                        bool takes_all)
{
    struct frs_advice *advice = job->advice;
    const struct frs_rank_time *times = job->times.items;
    size_t end = first;
    for (; end < job->times.count &&
           excess_of(job, &times[end], kind) > job->most_excess_ns / MINOR_SHARE &&
           (takes_all ||
            (double)(times[first].ns[kind] - times[end].ns[kind]) <= noise_of(job, kind));
         end++) {
        job->numbers[end - first] =
            kind == FRS_TIME_START ? times[end].first_call_id : times[end].rank;
        advice->err = advice->err ? advice->err : frs_vec_push(&job->named, times[end].rank);
    }
    if (end == first)
        return end;
    frs_fix_add_change(
        advice, fix, kind == FRS_TIME_DEVICE ? FRS_CHANGE_SCALE : FRS_CHANGE_SCALE_HOST,
        frs_advice_text(advice, "%s%.3f@%s=%s", kind == FRS_TIME_DEVICE ? "*=" : "",
                        (double)job->medians_ns[kind] / (double)times[first].ns[kind],
                        kind == FRS_TIME_START ? "call" : "rank",
                        list_numbers(advice, job->numbers, end - first, ",")));
    if (!advice->err)
        advice->changes.changes.items[fix->changes[fix->change_count - 1]].may_match_nothing = true;
    return end;
}

static int compare_times(const void *left, const void *right, void *context)
{
    const struct frs_rank_time *a = left, *b = right;
    enum frs_time_kind kind = *(enum frs_time_kind *)context;
    return FRS_COMPARE(b->ns[kind], a->ns[kind]) ?: FRS_COMPARE(a->rank, b->rank);
}

static const char *describe(const struct job *job)
{
    if (job->cause == FRS_TIME_START)
        return frs_advice_text(
            job->advice,
            "The others wait: rank %" PRId64
            " begins %s after the median rank, for a reason from before the trace. "
            "Record more steps to see whether that recurs, and why.",
            job->latest.rank, frs_duration(job->most_excess_ns).text);
    return frs_advice_text(job->advice,
                           "The others wait: rank %" PRId64
                           "'s %s %.0f%% longer than the median rank's. Look at its share of the "
                           "data, at work that only it does, and at its machine.",
                           job->latest.rank,
                           job->cause == FRS_TIME_HOST ? "host takes" : "ops take",
                           100 * (double)job->most_excess_ns / (double)job->medians_ns[job->cause]);
}

static void propose(struct job *job)
{
    struct frs_fix fix = {FRS_FIX_LATE_RANK, .action = describe(job)};
    for (enum frs_time_kind kind = 0; kind < FRS_TIME_KINDS; kind++) {
        qsort_r(job->times.items, job->times.count, sizeof *job->times.items, compare_times, &kind);
        for (size_t group = 1, first = 0; group <= MOST_GROUPS; group++)
            first = add_group(job, &fix, kind, first, group == MOST_GROUPS);
    }
    if (job->advice->err)
        return;
    const char *names = list_numbers(job->advice, job->named.items, job->named.count, ", ");
    fix.where = frs_advice_text(job->advice, "rank%s %s", strpbrk(names, ",-") ? "s" : "", names);
    frs_propose(job->advice, fix);
}

void frs_propose_late_ranks(struct frs_advice *advice)
{
    bool has_waits = false;
    frs_vec_each(collective, &advice->analysis->collectives.list)
        has_waits |= collective->wait_ns > 0;
    if (!has_waits || advice->err)
        return;
    struct job job = {.advice = advice};
    advice->err = frs_find_rank_times(advice, &job.times);
    if (!advice->err && !(job.numbers = calloc(job.times.count + 1, sizeof *job.numbers)))
        advice->err = frs_fail_memory();
    if (!advice->err)
        find_latest(&job);
    if (job.most_excess_ns)
        propose(&job);
    frs_vec_free(&job.times);
    frs_vec_free(&job.named);
    free(job.numbers);
}
