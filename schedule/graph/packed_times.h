/* How lengths of time, and the times of a run, are packed. Private to this folder. */
#pragma once

#include "schedule/graph/times.h"

/* Keeps lengths of time in 32 bits. The few that need more become an index into this list. */
struct frs_lengths {
    FRS_VEC(int64_t) long_ns;
};
enum {
    FRS_LONG_LENGTH = INT32_MAX
};

/* FRS_NULL is kept as FRS_NONE, and any other negative length as 0. */
int frs_length_pack(struct frs_lengths *lengths, int64_t ns, uint32_t *out);

static inline int64_t frs_length_unpack(const struct frs_lengths *lengths, uint32_t packed)
{
    if (packed < FRS_LONG_LENGTH)
        return packed;
    return packed == FRS_NONE ? FRS_NULL : lengths->long_ns.items[packed - FRS_LONG_LENGTH];
}

/*
 * Nearby nodes start at nearby times, so a start is kept as its distance from a base that a block
 * of nodes shares. The high half of that is nearly always 0, and pages of them that are never
 * written cost nothing.
 */
struct frs_times {
    uint64_t *bases;      /* 0 until a node of the block has a start */
    uint32_t *low, *high; /* both 0 for an unknown start */
    uint32_t *length;
    struct frs_lengths lengths;
};
enum {
    FRS_STARTS_A_BASE = 256
};

/* With unknown starts, and lengths of 0. Clear it whatever this returns. */
int frs_times_init(struct frs_times *times, size_t nodes);
void frs_times_clear(struct frs_times *times);

static inline int64_t frs_times_start(const struct frs_times *times, uint32_t node)
{
    uint64_t distance = (uint64_t)times->high[node] << 32 | times->low[node];
    if (!distance)
        return FRS_NULL;
    uint64_t base = times->bases[node / FRS_STARTS_A_BASE];
    int64_t start_ns = (int64_t)(base + distance);
    /* The base and FRS_NULL have traded distances. */
    return start_ns == FRS_NULL ? (int64_t)base : start_ns;
}

static inline struct frs_interval frs_times_unpack(const struct frs_times *times, uint32_t node)
{
    int64_t length = frs_length_unpack(&times->lengths, times->length[node]);
    int64_t start_ns = frs_times_start(times, node);
    return (struct frs_interval){start_ns, length == FRS_NULL ? FRS_NULL : start_ns + length};
}

static inline bool frs_times_has_end(const struct frs_times *times, uint32_t node)
{
    return times->length[node] != FRS_NONE;
}
