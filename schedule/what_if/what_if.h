/* A what-if turns one call list into another, so every engine that runs a schedule obeys it. */
#pragma once

#include "schedule/graph/schedule.h"

struct frs_scale {
    const char *glob; /* of an op's name, as stored; an op takes the product of all that match */
    double factor;
    int64_t process_id; /* 0 for all */
};

struct frs_new_priority {
    int64_t stream_id;
    int64_t priority;
};

/* Row ids, in any order. */
struct frs_ids {
    const int64_t *ids;
    size_t count;
};

/* All zero changes nothing. */
struct frs_what_if {
    const struct frs_scale *scales;
    size_t scale_count;

    bool scales_host; /* gaps and calls' own costs */
    double host_factor;

    /*
     * Calls that no longer wait for the device. A sync goes altogether, and a copy becomes
     * asynchronous. A glob matches a call's api, its action, or a range that it belongs to.
     */
    const char *const *sync_globs;
    size_t sync_glob_count;
    struct frs_ids sync_calls;

    const struct frs_new_priority *priorities;
    size_t priority_count;

    bool launch_queue; /* model it for an imported trace too */

    bool one_stream; /* each device's work goes to the first stream of it that has any */

    /* These no longer wait for, or hold up, other streams by the legacy stream's rule. */
    struct frs_ids freed_calls;
};

struct frs_what_if_effect {
    size_t scaled_ops;
    size_t removed_syncs;
    const char *unmatched; /* the first glob that matched nothing */
};

/*
 * Builds a new schedule, in linear time, from one that was loaded. `effect` may be NULL. -EINVAL
 * for an unknown stream or a factor that is negative or not finite, -ERANGE if times would
 * overflow.
 */
int frs_what_if_apply(const struct frs_schedule *original, const struct frs_what_if *what_if,
                      struct frs_what_if_effect *effect, struct frs_schedule **out);
