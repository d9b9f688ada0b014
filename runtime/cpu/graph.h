/* Captured graphs on the CPU. Every function here needs the backend's lock held. */
#pragma once

#include "runtime/cpu/queue.h"

struct frs_cpu_node {
    struct frs_cpu_op *work; /* held; NULL for a marker */
    size_t first_edge;
    size_t edge_count;
    bool has_waiter;
};

/* A node only waits for earlier ones. */
struct frs_cpu_graph {
    size_t holds;
    FRS_VEC(struct frs_cpu_node) nodes;
    frs_node_list edges;
};

struct frs_cpu_exec {
    struct frs_cpu_graph *graph;  /* held */
    struct frs_task *last_launch; /* held; its end */
};

struct frs_cpu_graph *frs_cpu_graph_new(void);
struct frs_cpu_graph *frs_cpu_graph_hold(struct frs_cpu_graph *graph);
/* Takes NULL. */
void frs_cpu_graph_release(struct frs_cpu_graph *graph);

/* `op` is copied into the work, unless it is NULL. */
int frs_cpu_graph_add(struct frs_cpu_graph *graph, struct frs_cpu_op *work,
                      const struct frs_observed_op *op, const frs_node_list *after);

/* Tells the observer of the nodes and edges. Needs no lock, once the capture has ended. */
void frs_cpu_graph_describe(const struct frs_cpu_graph *graph, uint64_t traced_as);

int frs_cpu_graph_launch(struct frs_cpu_exec *exec, struct frs_queue *queue, frs_call_token token);
