/*
 * Two footprints are compared by taking the coarsest level off one of them, and trying those of its
 * rows that reach into the other's span. Two shortcuts cover what programs really do: if both have
 * the same stride, only the distance between rows matters; and if all strides have a common
 * divisor, runs that lie apart modulo it never meet.
 */
#include "analysis/races/footprint.h"

#define ADDRESS_LIMIT (INT64_C(1) << 61)

enum {
    MOST_TRIES = 1 << 16
};

bool frs_footprint_make(int64_t address, int64_t bytes, const int64_t counts[FRS_STRIDE_LEVELS],
                        const int64_t strides[FRS_STRIDE_LEVELS], struct frs_footprint *out)
{
    *out = (struct frs_footprint){address, bytes, {1, 1}, {0, 0}};
    if (address <= 0 || address >= ADDRESS_LIMIT || bytes <= 0 || bytes >= ADDRESS_LIMIT)
        return false;
    for (int level = 0, kept = 0; level < FRS_STRIDE_LEVELS; level++) {
        int64_t count = counts[level], stride = strides[level];
        if (count <= 1 || stride <= 0)
            continue;
        if (count - 1 > (ADDRESS_LIMIT - (int64_t)frs_footprint_end(out)) / stride)
            return false;
        if (kept == 0 && (uint64_t)stride <= out->bytes) {
            out->bytes += (count - 1) * stride;
        } else {
            out->counts[kept] = count;
            out->strides[kept++] = stride;
        }
    }
    return frs_footprint_end(out) <= ADDRESS_LIMIT;
}

uint64_t frs_footprint_end(const struct frs_footprint *footprint)
{
    uint64_t end = footprint->address + footprint->bytes;
    for (int level = 0; level < FRS_STRIDE_LEVELS; level++)
        end += (footprint->counts[level] - 1) * footprint->strides[level];
    return end;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static bool lie_apart_in_each_period(const struct frs_footprint *a, const struct frs_footprint *b)
{
    int64_t period = 0;
    for (int level = 0; level < FRS_STRIDE_LEVELS; level++)
        period =
            (int64_t)common_divisor(common_divisor(period, a->strides[level]), b->strides[level]);
    int64_t distance = period ? ((int64_t)(b->address - a->address) % period + period) % period : 0;
    return period && (uint64_t)distance >= a->bytes && distance + b->bytes <= (uint64_t)period;
}

struct rows {
    int64_t count, stride; /* a stride of 0 for a solid footprint */
};

/* Leaves its first row. */
static struct rows take_coarsest(struct frs_footprint *footprint)
{
    int level = footprint->strides[1] > footprint->strides[0];
    struct rows rows = {(int64_t)footprint->counts[level], (int64_t)footprint->strides[level]};
    footprint->counts[level] = 1;
    footprint->strides[level] = 0;
    return rows;
}

static int64_t floor_of(int64_t numerator, int64_t denominator)
{
    return numerator / denominator - (numerator % denominator < 0);
}

/* Addresses are taken as signed, since a row may be moved back past 0. */
static enum frs_overlap compare(const struct frs_footprint *a, const struct frs_footprint *b,
                                int *tries)
{
    if ((int64_t)a->address >= (int64_t)frs_footprint_end(b) ||
        (int64_t)b->address >= (int64_t)frs_footprint_end(a) || lie_apart_in_each_period(a, b))
        return FRS_DISJOINT;
    struct frs_footprint row = *a, other = *b;
    struct rows ours = take_coarsest(&row), theirs = take_coarsest(&other);
    if (theirs.stride > ours.stride)
        return compare(b, a, tries);
    if (ours.stride == 0)
        return FRS_OVERLAP;
    int64_t first = theirs.stride == ours.stride ? 1 - theirs.count : 0;
    if (theirs.stride != ours.stride)
        other = *b;
    int64_t behind = (int64_t)(other.address - frs_footprint_end(&row));
    int64_t ahead = (int64_t)(frs_footprint_end(&other) - row.address);
    first = FRS_MAX(first, floor_of(behind, ours.stride) + 1);
    int64_t last = FRS_MIN(ours.count - 1, floor_of(ahead - 1, ours.stride));
    for (int64_t i = first; i <= last; i++) {
        if (++*tries > MOST_TRIES)
            return FRS_MAY_OVERLAP;
        row.address = a->address + i * ours.stride;
        enum frs_overlap overlap = compare(&row, &other, tries);
        if (overlap != FRS_DISJOINT)
            return overlap;
    }
    return FRS_DISJOINT;
}

enum frs_overlap frs_footprints_overlap(const struct frs_footprint *a,
                                        const struct frs_footprint *b)
{
    return compare(a, b, &(int){0});
}
