/* A collective ends its recorded transfer time after the last of its peers has arrived. */
#pragma once

#include "schedule/graph/collectives.h"
#include "schedule/simulate/simulator.h"

struct frs_rendezvous {
    struct frs_simulator *simulator;
    struct frs_collectives collectives; /* the model's, borrowed */
    struct frs_map collective_of;       /* by op, for those that have peers */
    struct frs_peer_group *groups;
    struct frs_arrival *arrivals; /* by collective */
    FRS_VEC(uint32_t) opened;     /* groups, as their first peer arrived */
    size_t next_opened;
};

/* Free it whatever this returns. */
int frs_rendezvous_init(struct frs_rendezvous *rendezvous, struct frs_simulator *simulator);
void frs_rendezvous_free(struct frs_rendezvous *rendezvous);

/* For an op that collective_of has. */
int frs_rendezvous_arrive(struct frs_rendezvous *rendezvous, uint32_t op, int64_t ready_ns);

/*
 * For when nothing else can move: peers were matched wrongly, or a what-if put them in a deadlock.
 * The oldest group that still waits then keeps its durations. Returns 0 if there is none, else 1.
 */
int frs_rendezvous_abandon(struct frs_rendezvous *rendezvous);
