/* Sums a trace's occurrences up into the facts of its outline, and gives items their traits. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

int frs_find_facts(struct frs_full_outline *full);

/* Whether the source does not say what its waits and syncs are for. It needs only the items. */
bool frs_hides_waits(const struct frs_full_outline *full);
