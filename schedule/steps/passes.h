/*
 * Steps by their backward passes, for training whose steps differ too much in length to have a
 * period, as with a recurrent model on sequences of any length.
 */
#pragma once

#include "schedule/steps/repetition.h"

/*
 * A step for each time that the sequence passes to another thread and back; none if that happens
 * less than three times. Free out->steps whatever this returns.
 */
int frs_find_passes(const struct frs_sequence *sequence, struct frs_repetition *out);
