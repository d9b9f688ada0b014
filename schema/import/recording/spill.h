/* Items that wait in a temporary file, to be read back once and in order. NULL is an empty one. */
#pragma once

#include <stdio.h>

int frs_spill_add(FILE **spill, const void *item, size_t size);

/* Reads each item into *item and calls `visit`, until that returns anything but 0. */
int frs_spill_each(FILE *spill, void *item, size_t size, int (*visit)(void *item, void *context),
                   void *context);
