#include "common/sort.h"

#include <stdlib.h>
#include <string.h>

#include "common/error.h"

enum {
    PIECES = 16
};

int frs_compare_int64(const void *left, const void *right)
{
    return FRS_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t frs_quantile(int64_t *values, size_t count, double share)
{
    if (count == 0)
        return FRS_NULL;
    qsort(values, count, sizeof *values, frs_compare_int64);
    size_t from_end = (size_t)(FRS_MIN(share, 1 - share) * (double)(count - 1));
    return values[share > 0.5 ? count - 1 - from_end : from_end];
}

struct order {
    int (*compare)(const void *left, const void *right, void *context);
    void *context;
};

static int compare_fully(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    int result = order->compare(left, right, order->context);
    return result ? result : FRS_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Each piece is sorted apart, and merged from the back into what is sorted so far. */
int frs_sort_numbers(uint32_t *numbers, size_t count,
                     int (*compare)(const void *left, const void *right, void *context),
                     void *context)
{
    struct order order = {compare, context};
    size_t most = count / PIECES + 1;
    uint32_t *piece = malloc(most * sizeof *piece);
    if (!piece)
        return frs_fail_memory();
    for (size_t sorted = 0; sorted < count; sorted += most) {
        size_t left = FRS_MIN(most, count - sorted);
        memcpy(piece, numbers + sorted, left * sizeof *piece);
        qsort_r(piece, left, sizeof *piece, compare_fully, &order);
        for (size_t old = sorted; left > 0;) {
            size_t to = old + left - 1;
            bool is_old = old && compare_fully(&numbers[old - 1], &piece[left - 1], &order) > 0;
            numbers[to] = is_old ? numbers[--old] : piece[--left];
        }
    }
    free(piece);
    return 0;
}
