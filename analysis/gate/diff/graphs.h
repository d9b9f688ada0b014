/* The edges inside CUDA graphs, which an outline has as facts of the item that launches them. */
#pragma once

#include "analysis/gate/diff/compare.h"

int frs_find_graph_edges(struct frs_full_outline *full);
/* Reports those of the base that nothing in the new run's graphs implies. */
int frs_find_lost_graph_edges(struct frs_comparison *comparison);
