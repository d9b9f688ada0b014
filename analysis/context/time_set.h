/* A set of times, as intervals that do not overlap. All zero is empty. */
#pragma once

#include "common/vec.h"
#include "schedule/list/list.h"

struct frs_time_piece {
    int64_t start_ns, end_ns;
    int64_t before_ns; /* the length of the pieces before it */
};

struct frs_time_set {
    struct frs_time_piece *items;
    size_t count, capacity;
};

/* Add intervals in any order, and settle the set before it is read. */
int frs_time_set_add(struct frs_time_set *set, struct frs_interval interval);
void frs_time_set_settle(struct frs_time_set *set);

int64_t frs_time_set_length(const struct frs_time_set *set);
/* Of a set that is not empty: from its first time to its last. */
static inline struct frs_interval frs_time_set_hull(const struct frs_time_set *set)
{
    return (struct frs_interval){set->items[0].start_ns, set->items[set->count - 1].end_ns};
}

/* An interval in the set's own time, which passes only within the set. Order is kept. */
struct frs_interval frs_time_set_map(const struct frs_time_set *set, struct frs_interval interval);

/* They share some time; or the interval takes none, and lies within the set. */
bool frs_time_set_meets(const struct frs_time_set *set, struct frs_interval interval);

/* Visits the parts of an interval that lie in the set. Anything but 0 ends that, and is the result.
 */
int frs_time_set_cut(const struct frs_time_set *set, struct frs_interval interval,
                     int (*visit)(struct frs_interval part, void *context), void *context);
