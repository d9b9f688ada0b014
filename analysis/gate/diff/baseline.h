/* An outline as text. */
#pragma once

#include <stdio.h>

#include "analysis/gate/diff/outline.h"

/* Whether the file starts as a baseline does. */
bool frs_is_baseline(const char *path);
int frs_outline_read(const char *path, struct frs_outline *outline);
int frs_outline_write(const struct frs_outline *outline, FILE *out);

/* The same in pieces. The items from `first` to `end` are all those of some processes. */
void frs_baseline_begin(const struct frs_outline *outline, FILE *out);
int frs_baseline_write_items(const struct frs_outline *outline, size_t first, size_t end,
                             FILE *out);
void frs_baseline_end(FILE *out);

/* Fills an outline that has only its `texts` with such items of a baseline's. */
int frs_outline_extract(const struct frs_outline *from, size_t first, size_t end,
                        struct frs_outline *outline);
