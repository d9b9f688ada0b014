/* Puts the critical path of a whole trace together from the legs of its processes. */
#pragma once

#include "analysis/explain/derived.h"

/* Ends a leg, whose rows are those that were added since the last one. Groups begin anew. */
int frs_emit_leg(const struct frs_leg *leg, void *derivation);

/* Drops the rows of the legs that are not on the path. */
int frs_keep_path(struct frs_derivation *all);
