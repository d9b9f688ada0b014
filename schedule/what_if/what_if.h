/*
 * A what-if is a set of changes. It turns the call list of a loaded schedule into another, so every
 * engine that runs a schedule obeys it, and the simulator predicts what it would bring.
 */
#pragma once

#include "schedule/what_if/host_waits.h"

struct frs_what_if {
    FRS_VEC(struct frs_change) changes;
};

/* Parses a change and adds it. */
int frs_what_if_add(struct frs_what_if *what_if, enum frs_change_kind kind, const char *value);
void frs_what_if_free(struct frs_what_if *what_if);

/* What all the what-ifs of one schedule share. */
struct frs_predictor {
    const struct frs_schedule *original; /* borrowed, as are the steps */
    const struct frs_steps *steps;
    struct frs_model model;
    struct frs_host_waits host_waits;
    bool has_footprint; /* set it to have kernels contend for SMs */
};

/* Free it whatever this returns. */
int frs_predictor_init(struct frs_predictor *predictor, const struct frs_schedule *original,
                       const struct frs_steps *steps);
void frs_predictor_free(struct frs_predictor *predictor);

/*
 * Builds the changed schedule, in linear time. `effects` may be NULL, or gets one for each change.
 * -ENOENT if a change matches nothing, -EINVAL for an unknown stream, and -ERANGE if times would
 * overflow. A change remembers what it chose, so it serves only one loaded schedule.
 */
int frs_what_if_apply(const struct frs_predictor *predictor, struct frs_what_if *what_if,
                      enum frs_estimate estimate, struct frs_effect *effects,
                      struct frs_schedule **out);
