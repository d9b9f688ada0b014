/*
 * Decides which repetitions of a sequence are the program's loops.
 *
 * Annotations that call themselves steps are believed. Among the remaining items, the repetition
 * that covers most is chosen, at the level of its steps rather than its layers or epochs, and so on
 * until nothing repeats. Other annotations then replace what they agree with. Last, what repeats
 * only because a model is loaded or initialised is dropped. docs/steps.md has the rules in words.
 */
#pragma once

#include "schedule/steps/period.h"

/*
 * Takes what it needs out of `marks`. The loops in `out` do not overlap, and come in no order. Sets
 * *is_whole to false if there were too many to find them all. Free both lists whatever it returns.
 */
int frs_choose_loops(const struct frs_sequence *sequence, struct frs_repetitions *marks,
                     struct frs_repetitions *out, bool *is_whole);
