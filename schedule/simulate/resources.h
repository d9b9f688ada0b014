/* What ops contend or wait for besides their edges: copy engines, SMs and peers on other ranks. */
#pragma once

#include "common/heap.h"
#include "schedule/simulate/rendezvous.h"

struct frs_resources {
    struct frs_simulator *simulator;
    /* By time: an op that is ready then, or minus 1 minus a device on which a kernel ends then. */
    struct frs_heap pending;
    struct frs_device_state *devices;
    float *solo_shares; /* by op; NULL unless kernels contend for SMs */
    struct frs_rendezvous rendezvous;
};

/* Free them whatever this returns. */
int frs_resources_init(struct frs_resources *resources, struct frs_simulator *simulator,
                       bool has_footprint);
void frs_resources_free(struct frs_resources *resources);
/* Runs an op that its edges let start at ready_ns: at once, unless it contends with others. */
int frs_resources_submit(struct frs_resources *resources, uint32_t op, int64_t ready_ns);
/* Decides the earliest open contest. Returns 0 if there is none, else 1. */
int frs_resources_step(struct frs_resources *resources);
