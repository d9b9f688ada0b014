/* The order inside a graph launch: by the graph's edges if the trace has them, else by time. */
#pragma once

#include "schedule/load/topology.h"

/* Fills the list's graph_edges. */
int frs_order_graph_launches(struct frs_call_list *list, const struct frs_topology *topology);
