/*
 * The nodes and the edges into them, packed: with a trace's ten million ops come 26 million nodes.
 * Private to this folder.
 */
#pragma once

#include "common/vec.h"
#include "schedule/graph/schedule.h"

/* From node to node, calls, ops and edges rise slowly, so each counts from its block's first. */
enum {
    FRS_ITEM_OFFSET_BITS = 6,
    FRS_EDGE_OFFSET_BITS = 23,
    FRS_NODES_A_BLOCK = 1 << FRS_ITEM_OFFSET_BITS,
};

struct frs_node_block {
    uint32_t first_call, first_op, first_edge;
};

struct frs_stored_node {
    uint32_t kind : 2;
    uint32_t item_offset : FRS_ITEM_OFFSET_BITS;
    uint32_t edge_offset : FRS_EDGE_OFFSET_BITS;
    /* Its first edge is a certain launch from the node before it. That one is not stored. */
    uint32_t follows_entry : 1;
    uint32_t cost; /* a packed length */
};

struct __attribute__((packed)) frs_stored_edge {
    uint32_t from;
    uint8_t reason : 4;
    uint8_t certainty : 2;
    uint8_t may_overlap : 1;
    uint8_t is_replayed : 1;
};

struct frs_nodes {
    struct frs_stored_node *items; /* and one past the last, where its edges end */
    struct frs_node_block *blocks;
    uint32_t count;
    FRS_VEC(struct frs_stored_edge) edges;
    size_t edge_count; /* with those that are not stored */
    uint32_t open_node;
};

/* Makes room for `most` nodes. Pages that stay untouched cost nothing. Free it in any case. */
int frs_nodes_init(struct frs_nodes *nodes, size_t most);
void frs_nodes_free(struct frs_nodes *nodes);

/* `item` is an op node's op, or else the call. Neither may skip a number. Returns the new node. */
uint32_t frs_nodes_add(struct frs_nodes *nodes, enum frs_node_kind kind, uint32_t item);

/*
 * Edges are made anew by opening each node in turn, from 0 to one past the last, and adding those
 * that lead into it. An edge from FRS_NONE is left out.
 */
void frs_nodes_open(struct frs_nodes *nodes, uint32_t node);
int frs_nodes_add_edge(struct frs_nodes *nodes, struct frs_edge edge);

static inline struct frs_edge frs_new_edge(uint32_t from, enum frs_reason reason,
                                           enum frs_certainty certainty)
{
    return (struct frs_edge){from, reason, certainty, .is_replayed = true};
}

static inline enum frs_node_kind frs_nodes_kind(const struct frs_nodes *nodes, uint32_t node)
{
    return nodes->items[node].kind;
}

static inline uint32_t frs_nodes_item(const struct frs_nodes *nodes, uint32_t node)
{
    const struct frs_node_block *block = &nodes->blocks[node / FRS_NODES_A_BLOCK];
    return (frs_nodes_kind(nodes, node) == FRS_NODE_OP ? block->first_op : block->first_call) +
           nodes->items[node].item_offset;
}

static inline uint32_t frs_nodes_first_stored_edge(const struct frs_nodes *nodes, uint32_t node)
{
    return nodes->blocks[node / FRS_NODES_A_BLOCK].first_edge + nodes->items[node].edge_offset;
}

static inline uint32_t frs_nodes_edge_count(const struct frs_nodes *nodes, uint32_t node)
{
    return frs_nodes_first_stored_edge(nodes, node + 1) - frs_nodes_first_stored_edge(nodes, node) +
           nodes->items[node].follows_entry;
}

static inline struct frs_edge frs_nodes_edge(const struct frs_nodes *nodes, uint32_t node,
                                             uint32_t index)
{
    uint32_t unstored = nodes->items[node].follows_entry;
    if (index < unstored)
        return frs_new_edge(node - 1, FRS_REASON_LAUNCH, FRS_CERTAIN);
    struct frs_stored_edge edge =
        nodes->edges.items[frs_nodes_first_stored_edge(nodes, node) + index - unstored];
    return (struct frs_edge){edge.from, edge.reason, edge.certainty, edge.may_overlap,
                             edge.is_replayed};
}
