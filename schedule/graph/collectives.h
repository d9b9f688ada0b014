/* A schedule's communication kernels, with their peers on other ranks and how long each waited. */
#pragma once

#include "common/vec.h"
#include "schedule/graph/schedule.h"

struct frs_collective {
    int64_t op_id;
    uint32_t op;              /* in the schedule, if it was matched for one */
    struct frs_interval time; /* as recorded */
    int64_t process_id;
    int64_t rank;         /* FRS_NULL if its process has none */
    int64_t sequence;     /* the source's; or else from 1, within its rank and communicator */
    int64_t communicator; /* for frs_trace_text(); FRS_NULL where unknown */
    /*
     * The transfer is the shortest duration among the peers: that of the rank that arrived last.
     * The wait is the rest. Both are FRS_NULL with no timed peer in the trace.
     */
    int64_t wait_ns;
    int64_t transfer_ns;
    /* From the last peer's start to its own end; FRS_NULL if it ended without waiting for that. */
    int64_t joint_ns;
    int64_t group_size;  /* how many took part; FRS_NULL where unknown */
    uint32_t group;      /* the same for peers, which are next to each other in the list */
    uint32_t peer_count; /* itself included */
    bool is_last;        /* it is the one that arrived last */
    bool is_guess;       /* the trace does not prove that these are its peers */
};

struct frs_collectives {
    FRS_VEC(struct frs_collective) list;
};

/* Those of a schedule, among which alone they have peers. Free with frs_vec_free(&out->list). */
int frs_match_collectives(const struct frs_schedule *schedule, struct frs_collectives *out);
/* The same for all of a trace, with no schedule. */
int frs_match_trace_collectives(struct frs_trace *trace, struct frs_collectives *out);
