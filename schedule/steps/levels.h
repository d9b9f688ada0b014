/* Repetition nests: layers in a step, steps in an epoch. This decides which level is the step. */
#pragma once

#include "schedule/steps/repetition.h"

enum {
    FRS_MOST_LAYERS = 256 /* what repeats more often than this is no layer of a model */
};

/* How one repetition lies within the steps of another. */
struct frs_nest {
    struct frs_content inner; /* of its model */
    struct frs_content rest;  /* the items of the outer model that the inner one lacks */
    size_t inner_steps, inner_items;
    size_t shared_items; /* of the outer model, that the inner one has too */
    size_t longest;      /* of the inner steps */
    size_t changes;      /* outer steps whose runs of inner steps are not those of the one before */
};

int frs_measure_nest(const struct frs_sequence *sequence, const struct frs_repetition *outer,
                     const struct frs_repetition *inner, struct frs_nest *out);

/* `levels` is not empty, and has the longest period first. */
int frs_choose_level(const struct frs_sequence *sequence, struct frs_repetitions *levels,
                     struct frs_repetition **out);

/* Whether the calls show marks to be around layers of a step, or around many whole steps. */
int frs_contradicts(const struct frs_sequence *sequence, const struct frs_repetition *loop,
                    const struct frs_repetition *marks, bool *out);
