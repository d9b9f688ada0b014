#include "analysis/context/time_set.h"

#include "common/search.h"
#include "common/sort.h"

int frs_time_set_add(struct frs_time_set *set, struct frs_interval interval)
{
    if (interval.start_ns > interval.end_ns)
        return 0;
    struct frs_time_piece *last = set->count ? &set->items[set->count - 1] : NULL;
    if (!last || interval.start_ns != last->end_ns)
        return frs_vec_push(set, (struct frs_time_piece){interval.start_ns, interval.end_ns, 0});
    last->end_ns = interval.end_ns;
    return 0;
}

void frs_time_set_settle(struct frs_time_set *set)
{
    frs_vec_sort(set, frs_compare_int64);
    size_t kept = 0;
    frs_vec_each(piece, set) {
        struct frs_time_piece *last = kept ? &set->items[kept - 1] : NULL;
        if (last && piece->start_ns <= last->end_ns) {
            last->end_ns = FRS_MAX(last->end_ns, piece->end_ns);
            continue;
        }
        piece->before_ns = last ? last->before_ns + (last->end_ns - last->start_ns) : 0;
        set->items[kept++] = *piece;
    }
    set->count = kept;
}

static int64_t length_before(const struct frs_time_set *set, int64_t ns)
{
    size_t begun = FRS_COUNT_LEADING(i, set->count, set->items[i].start_ns <= ns);
    const struct frs_time_piece *piece = begun ? &set->items[begun - 1] : NULL;
    return piece ? piece->before_ns + (FRS_MIN(ns, piece->end_ns) - piece->start_ns) : 0;
}

int64_t frs_time_set_length(const struct frs_time_set *set)
{
    return length_before(set, INT64_MAX);
}

struct frs_interval frs_time_set_map(const struct frs_time_set *set, struct frs_interval interval)
{
    return (struct frs_interval){length_before(set, interval.start_ns),
                                 length_before(set, interval.end_ns)};
}

bool frs_time_set_meets(const struct frs_time_set *set, struct frs_interval interval)
{
    bool is_instant = interval.start_ns == interval.end_ns;
    size_t first =
        FRS_COUNT_LEADING(i, set->count, set->items[i].end_ns + is_instant <= interval.start_ns);
    return first < set->count && set->items[first].start_ns < interval.end_ns + is_instant;
}

int frs_time_set_cut(const struct frs_time_set *set, struct frs_interval interval,
                     int (*visit)(struct frs_interval part, void *context), void *context)
{
    int result = 0;
    for (size_t i = FRS_COUNT_LEADING(k, set->count, set->items[k].end_ns <= interval.start_ns);
         !result && i < set->count && set->items[i].start_ns < interval.end_ns; i++) {
        struct frs_interval part = {FRS_MAX(interval.start_ns, set->items[i].start_ns),
                                    FRS_MIN(interval.end_ns, set->items[i].end_ns)};
        result = part.start_ns < part.end_ns ? visit(part, context) : 0;
    }
    return result;
}
