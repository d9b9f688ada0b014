/* Sorting lists so long that the whole copy which qsort() makes would matter. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As qsort_r(), in an eighth of its memory. The lesser of equals goes first. */
int frs_sort_numbers(uint32_t *numbers, size_t count,
                     int (*compare)(const void *left, const void *right, void *context),
                     void *context);
