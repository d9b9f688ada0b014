/* Sorting. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For qsort() and bsearch(), of numbers or of rows that begin with one. */
int frs_compare_int64(const void *left, const void *right);

/*
 * Sorts the values, and gives the one that is this share of the way up them; FRS_NULL with none.
 * Between two it takes the one further from the middle, and for a median the lesser.
 */
int64_t frs_quantile(int64_t *values, size_t count, double share);

/* As qsort_r(), in an eighth of the memory of its whole copy. The lesser of equals goes first. */
int frs_sort_numbers(uint32_t *numbers, size_t count,
                     int (*compare)(const void *left, const void *right, void *context),
                     void *context);
