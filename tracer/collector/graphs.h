/* Executable graphs: their ids, their edges and the ops that a launch will run. */
#pragma once

#include "tracer/collector/objects.h"
#include "tracer/collector/origins.h"

struct frs_graph_node {
    bool has_op;
    struct frs_op_description shape;
};

/* Shared by a graph and its launches, and copied if the graph is updated meanwhile. */
struct frs_graph_nodes {
    int64_t references;
    FRS_VEC(struct frs_graph_node) all; /* by number */
};

struct frs_known_graph {
    int64_t id;
    struct frs_creation creation;
    struct frs_graph_nodes *nodes; /* NULL if none were described */
};

frs_record_handler frs_on_graph_node, frs_on_graph_edge;
struct frs_known_graph *frs_find_graph(struct frs_process *process, uint64_t key);
struct frs_known_graph *frs_announce_graph(struct frs_process *process, uint64_t key,
                                           int64_t since_ns);
void frs_forget_graph(struct frs_process *process, uint64_t key);
void frs_release_nodes(struct frs_graph_nodes *nodes);
void frs_free_graphs(struct frs_process *process);
