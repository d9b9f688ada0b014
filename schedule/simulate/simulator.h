/* One run of the simulator: the nodes that have their times, and those that wait for them. */
#pragma once

#include "schedule/simulate/simulate.h"

struct frs_simulator {
    const struct frs_schedule *schedule;
    const struct frs_model *model;
    struct frs_simulation *out;
    /* By node: its wait list's first node, and the next in the list that it is on. 0 ends one. */
    uint32_t *first_waiters, *next_waiters;
    FRS_VEC(uint32_t) woken; /* nodes to look at again */
};

/* Free it whatever this returns. That leaves out->times. */
int frs_simulator_init(struct frs_simulator *simulator, const struct frs_schedule *schedule,
                       const struct frs_model *model, struct frs_simulation *out);
void frs_simulator_free(struct frs_simulator *simulator);

/* If the predecessor has no time yet, puts the node on its wait list and returns true. */
bool frs_simulator_defers(struct frs_simulator *simulator, uint32_t node, uint32_t predecessor);

/* Gives a node its time, and wakes those that waited to learn it. */
int frs_simulator_finish(struct frs_simulator *simulator, uint32_t node, struct frs_interval time);
/* The same for an op that takes its own duration. */
int frs_simulator_run_op(struct frs_simulator *simulator, uint32_t op, int64_t start_ns);
