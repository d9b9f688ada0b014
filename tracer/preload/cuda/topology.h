/*
 * Reads a graph from the driver. CUPTI does not promise that this is safe in a callback, but its
 * own callbacks tell neither an edge's type nor its direction, and the graph may be gone right
 * after.
 */
#pragma once

#include <cuda.h>

#include "common/vec.h"
#include "runtime/observer.h"

struct frs_graph_topology_node {
    uint64_t id; /* CUPTI's; 0 for the node that we add at the end of a child graph */
    CUgraphNodeType type;
    bool has_op;
    struct frs_observed_op op; /* its name is the driver's */
};

struct frs_graph_topology_edge {
    uint32_t from, to;
    bool is_programmatic;
};

/* Child graphs are laid flat. All zero is empty. */
struct frs_graph_topology {
    FRS_VEC(struct frs_graph_topology_node) nodes;
    FRS_VEC(struct frs_graph_topology_edge) edges;
};

int frs_graph_topology_read(CUgraph graph, struct frs_graph_topology *topology);
void frs_graph_topology_free(struct frs_graph_topology *topology);
