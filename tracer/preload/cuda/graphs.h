/*
 * Executable graphs: tells the collector their nodes and edges, and which node each record is of.
 * These functions lock and allocate, but launching a graph calls none of them.
 */
#pragma once

#include "tracer/preload/cuda/library.h"
#include "tracer/records.h"

/* From CUPTI's resource callbacks. */
void frs_graphs_node_created(CUgraphNode node);
void frs_graphs_node_cloned(CUgraphNode original, CUgraphNode clone);
void frs_graphs_node_destroyed(CUgraphNode node);

/* On entering and leaving the call. `executable` is NULL if it failed. */
void frs_graphs_instantiating(void);
void frs_graphs_instantiated(CUgraphExec executable, CUgraph source);

void frs_graphs_updated(CUgraphExec executable);
void frs_graphs_switched(CUgraphExec executable, CUgraphNode node, bool is_enabled);
void frs_graphs_destroyed(CUgraphExec executable);

/* frs_emit_gpu_op() for the record of a node. */
void frs_graphs_report(struct frs_gpu_run *run, struct frs_observed_op *op);
/* After the last record of a buffer: reports the copy that may have been held back. */
void frs_graphs_end_buffer(void);
