/*
 * Finds the periods at which a sequence repeats.
 *
 * An anchor is a run of one, two or four symbols that mostly comes back after about the same number
 * of items: its period. Whatever occurs once in a step is one, and so is whatever occurs once in a
 * layer or an epoch. For each size of period the most regular anchor is tried. The items from one
 * of its occurrences to the next are the model of a step, though they begin in the middle of one.
 * Going back from the first occurrence for as long as the model fits shows where a step truly
 * begins. Each occurrence then grows both ways into a step, and is dropped if too little of the
 * model fits.
 *
 * Fitting counts pairs of neighbours, in any order, so a step may have some calls more, fewer or
 * different. It takes O(n log n) time: linear for each size of period.
 */
#pragma once

#include "schedule/steps/repetition.h"

enum {
    FRS_ANCHOR_LENGTHS = 3
};

struct frs_period_finder {
    const struct frs_sequence *sequence;
    /* For each length of anchor, a number for the run of symbols that starts at each item. */
    uint32_t *runs[FRS_ANCHOR_LENGTHS];
    uint32_t run_counts[FRS_ANCHOR_LENGTHS];
};

/* Clear it whatever this returns. */
int frs_period_finder_init(struct frs_period_finder *finder, const struct frs_sequence *sequence);
void frs_period_finder_clear(struct frs_period_finder *finder);

/*
 * Adds the repetitions among the items that are not taken, longest period first. They overlap where
 * loops nest. Free the list whatever this returns.
 */
int frs_find_periods(const struct frs_period_finder *finder, const bool *is_taken,
                     struct frs_repetitions *out);
