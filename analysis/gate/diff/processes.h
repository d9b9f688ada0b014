/* Which process of one outline stands for which of the other. */
#pragma once

#include "analysis/gate/diff/align.h"

/* Sets the sides' `scopes` for the roots that pair. */
int frs_pair_processes(struct frs_diff_side *base, struct frs_diff_side *new);
