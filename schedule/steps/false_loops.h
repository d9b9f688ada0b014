/* Loading, initialising, tuning and saving a model repeat too, and so do the layers of one pass. */
#pragma once

#include "schedule/steps/repetition.h"

/* Removes those from a sequence's repetitions; and all, if the rest are too little of its work. */
int frs_drop_false_loops(const struct frs_sequence *sequence, struct frs_repetitions *loops);
