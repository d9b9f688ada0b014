/* The order inside a graph launch: by the graph's edges if the trace has them, else by time. */
#pragma once

#include "schedule/graph/store.h"

/* Working memory that serves every launch of a schedule. */
struct frs_launch_scratch {
    uint32_t *op_nodes; /* by topology node: its op in the latest launch that ran it */
    uint32_t *visits;   /* by topology node: the node that last looked at it */
    FRS_VEC(uint32_t) stack;
    FRS_VEC(bool) is_followed; /* by op of the launch */
};

/* Free it whatever this returns. */
int frs_launch_scratch_init(struct frs_launch_scratch *scratch,
                            const struct frs_topology *topology);
void frs_launch_scratch_free(struct frs_launch_scratch *scratch);

/* Opens the ops and the closing marker of a graph launch, and adds the edges into them. */
int frs_connect_graph_launch(struct frs_schedule *schedule, struct frs_launch_scratch *scratch,
                             const struct frs_scheduled_call *call);
