/* Collectives that left the backward pass, and so lost their overlap with it. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Reports them, and sets `move_cause` and `has_earlier_collectives`. */
int frs_find_moved_collectives(struct frs_comparison *comparison);
