/* The edges that a trace gives for its CUDA graphs. */
#pragma once

#include "schedule/list/list.h"

/* The nodes of the executable graphs, in a topological order, with their predecessors. */
struct frs_topology {
    struct frs_dictionary nodes; /* of (graph id, node) */
    struct frs_map graphs;       /* the ids of those with edges and no cycle */
    uint32_t *rank;
    uint32_t *first_edge;
    struct frs_topology_edge {
        uint32_t from, to;
        bool is_programmatic;
    } * edges;
};

int frs_topology_load(struct frs_topology *topology, struct frs_trace *trace);
void frs_topology_free(struct frs_topology *topology);
/* An op's node in the topology; FRS_NONE if its graph's edges do not mention it. */
uint32_t frs_topology_find(const struct frs_topology *topology, int64_t graph_id, int64_t node);

static inline bool frs_graph_has_edges(const struct frs_topology *topology,
                                       const struct frs_call_row *call, const struct frs_op_row *op)
{
    return op->graph_node != FRS_NULL && frs_map_find(&topology->graphs, frs_graph_of(call, op));
}
