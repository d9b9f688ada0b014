/*
 * How kernels share a device's SMs. Each needs a part of them, gets what is left by those ahead of
 * it, and progresses in proportion.
 */
#pragma once

#include "common/vec.h"
#include "schedule/simulate/simulate.h"

struct frs_resident {
    uint32_t op;
    int64_t priority;
    double need;      /* the share of the device that it can fill */
    bool has_waves;   /* more blocks than fit at once, so it makes way as they finish */
    double rate;      /* from 0 to 1: the part of its need that it has */
    double done_ns;   /* its progress, as time alone on the device */
    int64_t start_ns; /* when it first had an SM; FRS_NULL until then */
};

struct frs_sm_pool {
    FRS_VEC(struct frs_resident) kernels; /* by priority, then by arrival */
    int64_t now_ns;
};

/* Its need is 0 if it is no kernel, or the trace lacks its shape or the device's size. */
struct frs_resident frs_resident_of(const struct frs_schedule *schedule, uint32_t op);

void frs_pool_advance(struct frs_sm_pool *pool, int64_t now_ns);
/* Returns 1, and leaves the kernel out, if the device holds as many as it can. */
int frs_pool_add(struct frs_sm_pool *pool, struct frs_resident kernel);
void frs_pool_remove(struct frs_sm_pool *pool, size_t index);

/*
 * For each op, the part of its recorded duration that it would take alone; 0 where the recording
 * contradicts this model of sharing, or it needs no SMs. The caller frees it, even after a failure.
 */
int frs_solo_shares(const struct frs_schedule *schedule, float **out);
