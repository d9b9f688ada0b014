/*
 * Steps by their backward passes, for training whose steps differ too much in length to have a
 * period, as with a recurrent model on sequences of any length, or whose period hides its start.
 */
#pragma once

#include "schedule/steps/repetition.h"

/*
 * A step for each time that the sequence passes to another thread and back; none if that happens
 * less than three times. Free out->steps whatever this returns.
 */
int frs_find_passes(const struct frs_sequence *sequence, struct frs_repetition *out);

/* How many items of a span another thread than the sequence's first makes. */
size_t frs_count_backward(const struct frs_sequence *sequence, struct frs_item_span span);

/*
 * Where a step begins in a period that accumulates several passes, as an offset into it: with the
 * forward pass that follows the update. FRS_NONE for any other period.
 */
uint32_t frs_find_first_pass(const struct frs_sequence *sequence, struct frs_item_span period);
