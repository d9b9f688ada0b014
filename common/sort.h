/* Sorting. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For qsort() and bsearch(), of numbers or of rows that begin with one. */
int frs_compare_int64(const void *left, const void *right);

/* As qsort_r(), in an eighth of the memory of its whole copy. The lesser of equals goes first. */
int frs_sort_numbers(uint32_t *numbers, size_t count,
                     int (*compare)(const void *left, const void *right, void *context),
                     void *context);
