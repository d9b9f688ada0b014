/* Whether a wait that only one run has was spared the other by a poll. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Prepares the answers below. */
int frs_find_spared_waits(struct frs_comparison *comparison);

bool frs_poll_could_spare(const struct frs_full_outline *full, uint32_t call);
/* Whether polls had made a wait or a sync of the new run needless in the base. */
bool frs_base_was_spared(const struct frs_comparison *comparison, uint32_t call);
/* The same, or the base made it too. Only a base that polls can say so. */
bool frs_base_had_wait(const struct frs_comparison *comparison, uint32_t call);
/* Whether the order that `cause` gives two runs seems new only since one side was spared a wait. */
bool frs_polls_explain_order(const struct frs_comparison *comparison, uint32_t source, uint32_t run,
                             uint32_t cause);
/* Whether between two such runs the base always waited for the first, unless a poll spared it. */
bool frs_base_waited_unless_polled(const struct frs_comparison *comparison, uint32_t source,
                                   uint32_t run);
/* Whether polls stand in for all that the new run lacks of the base's calls after an item. */
bool frs_new_run_was_spared(const struct frs_comparison *comparison, uint32_t item);
