/* The simulator's state, shared by its two halves: the graph's walk, and the device's resources. */
#pragma once

#include "common/map.h"
#include "schedule/graph/collectives.h"
#include "schedule/simulate/footprint.h"
#include "schedule/simulate/latency.h"

struct frs_pending {
    int64_t ns;
    uint32_t op;     /* that is ready then; FRS_NONE if a kernel ends then... */
    uint32_t device; /* ...on this device */
};

/* When each copy engine of one direction falls free. */
typedef FRS_VEC(int64_t) frs_copy_engines;

struct frs_device_state {
    struct frs_sm_pool pool;
    int64_t next_end_ns;
    frs_copy_engines engines[FRS_BUS_NONE];
};

struct frs_meeting {
    uint32_t missing;  /* peers that have not arrived */
    uint32_t first;    /* in the list of collectives */
    int64_t last_ns;   /* the latest arrival so far */
    bool is_abandoned; /* its peers could not all arrive, so each keeps its own duration */
};

struct frs_engine {
    const struct frs_schedule *schedule;
    const struct frs_model *model;
    struct frs_simulate_options options;
    struct frs_simulation *out;
    uint64_t *is_timed;      /* by node */
    FRS_VEC(uint32_t) woken; /* nodes to look at again */

    FRS_VEC(struct frs_pending) heap;
    struct frs_device_state *devices;
    float *solo_shares;
    struct frs_collectives collectives;
    struct frs_map collective_of; /* by op */
    struct frs_meeting *meetings; /* by group */
    int64_t *arrivals;            /* by collective; FRS_NULL unless it is waiting for its peers */
    FRS_VEC(uint32_t) opened;     /* groups, as their first peer arrived */
    size_t next_opened;
};

/* Gives a node its time, and wakes those that waited to learn it. */
int frs_engine_finish(struct frs_engine *engine, uint32_t node, struct frs_interval time);

int frs_resources_init(struct frs_engine *engine);
void frs_resources_free(struct frs_engine *engine);
/* Runs an op that its edges let start at ready_ns: at once, unless it contends with others. */
int frs_resources_submit(struct frs_engine *engine, uint32_t op, int64_t ready_ns);
/* Decides the earliest open contest. Returns 0 if there is none, else 1. */
int frs_resources_step(struct frs_engine *engine);
