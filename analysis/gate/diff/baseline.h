/* An outline as text. */
#pragma once

#include <stdio.h>

#include "analysis/gate/diff/outline.h"

/* Whether the file starts as a baseline does. */
bool frs_is_baseline(const char *path);
int frs_outline_read(const char *path, struct frs_outline *outline);
int frs_outline_write(const struct frs_outline *outline, FILE *out);
