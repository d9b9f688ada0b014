/*
 * Gaps of the host that are not work, but waiting that no CUDA call shows. A plain replay repeats
 * them as they were. A what-if must not, or it would predict the wrong gain.
 */
#pragma once

#include "schedule/what_if/change.h"

/* The host spun on mapped memory until an op had ended, and then made a call. */
struct frs_spin {
    uint32_t call, op;
    int64_t late_ns;
};

/* All zero is none. Calls and ops are those of the loaded schedule. */
struct frs_host_waits {
    FRS_VEC(struct frs_spin) spins; /* by call */
    /* By call: those that something outside lets go once a step, as a video source does. */
    FRS_VEC(uint32_t) paced_calls;
    int64_t period_ns;
};

int frs_find_host_waits(const struct frs_schedule *schedule, const struct frs_steps *steps,
                        struct frs_host_waits *out);
void frs_host_waits_free(struct frs_host_waits *waits);

/* Turns each spin into a sync. It comes before the changes, which then scale only real work. */
int frs_insert_spins(struct frs_draft *draft, const struct frs_host_waits *waits);
/* Adds a thread that stands for the outside source. It comes after them, so none speeds it up. */
int frs_insert_pacing(struct frs_draft *draft, const struct frs_host_waits *waits);
