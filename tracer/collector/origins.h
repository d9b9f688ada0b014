/* What no record of an op tells: the collective that it carries out, and the call that it was. */
#pragma once

#include "tracer/collector/handler.h"

/* What the thread that enqueued or captured an op knew of it. All zero is nothing. */
struct frs_op_origin {
    int64_t captured_call_id;
    int64_t access_set_id;
    /* The sink's numbers plus 1. The rest holds only with a collective, and is -1 where unknown. */
    int32_t collective, communicator;
    int32_t group_size, group_rank, peer;
    int64_t bytes;
};

/* An op as its call or graph node describes it. */
struct frs_op_description {
    struct frs_op_part part;
    int64_t name;
    struct frs_op_origin origin;
};

frs_record_handler frs_on_collective, frs_on_node_made, frs_on_node_gone;
/* Of an op that the thread enqueues now. */
struct frs_op_description frs_shape_of_launch(struct frs_process *process,
                                              const struct frs_thread_state *thread,
                                              const struct frs_op_part *op);
struct frs_op_description frs_shape_of_node(struct frs_process *process,
                                            const struct frs_thread_state *thread,
                                            const struct frs_node_record *node);
void frs_free_origins(struct frs_process *process);
