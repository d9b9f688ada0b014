/*
 * Executable graphs: tells the collector their nodes and edges, and which node each record is of.
 * These functions lock and allocate, but launching a graph calls none of them.
 */
#pragma once

#include "tracer/preload/cuda/library.h"
#include "tracer/records.h"

/* From CUPTI's resource callback. */
void frs_graphs_node_cloned(CUgraphNode original, CUgraphNode clone);

/* On entering and leaving the call. `executable` is NULL if it failed. */
void frs_graphs_instantiating(void);
void frs_graphs_instantiated(CUgraphExec executable, CUgraph source);

void frs_graphs_updated(CUgraphExec executable);
void frs_graphs_switched(CUgraphExec executable, CUgraphNode node, bool is_enabled);
void frs_graphs_destroyed(CUgraphExec executable);

/*
 * For the record of a node: turns CUPTI's id in `run` into the node's number plus 1, or 0, and
 * gives `op` its tag. Returns the node's kind, which may not be the record's.
 */
enum frs_op_kind frs_graphs_identify(struct frs_gpu_run *run, struct frs_observed_op *op);
