#include "schedule/graph/nodes.h"

int frs_nodes_init(struct frs_nodes *nodes, size_t most)
{
    *nodes =
        (struct frs_nodes){.items = calloc(most + 1, sizeof *nodes->items),
                           .blocks = calloc(most / FRS_NODES_A_BLOCK + 1, sizeof *nodes->blocks)};
    return nodes->items && nodes->blocks ? 0 : frs_fail_memory();
}

void frs_nodes_free(struct frs_nodes *nodes)
{
    free(nodes->items);
    free(nodes->blocks);
    frs_vec_free(&nodes->edges);
}

uint32_t frs_nodes_add(struct frs_nodes *nodes, enum frs_node_kind kind, uint32_t item)
{
    uint32_t node = nodes->count++;
    struct frs_node_block *block = &nodes->blocks[node / FRS_NODES_A_BLOCK];
    if (node % FRS_NODES_A_BLOCK == 0)
        block->first_call = block->first_op = FRS_NONE;
    uint32_t *first = kind == FRS_NODE_OP ? &block->first_op : &block->first_call;
    *first = FRS_MIN(*first, item);
    nodes->items[node] = (struct frs_stored_node){.kind = kind, .item_offset = item - *first};
    return node;
}

void frs_nodes_open(struct frs_nodes *nodes, uint32_t node)
{
    struct frs_node_block *block = &nodes->blocks[node / FRS_NODES_A_BLOCK];
    if (node == 0)
        nodes->edges.count = nodes->edge_count = 0;
    if (node % FRS_NODES_A_BLOCK == 0)
        block->first_edge = nodes->edges.count;
    nodes->items[node].edge_offset = nodes->edges.count - block->first_edge;
    nodes->items[node].follows_entry = false;
    nodes->open_node = node;
}

static bool can_go_unstored(const struct frs_nodes *nodes, struct frs_edge edge)
{
    uint32_t node = nodes->open_node;
    return edge.reason == FRS_REASON_LAUNCH && edge.from + 1 == node &&
           edge.certainty == FRS_CERTAIN && edge.is_replayed && !edge.may_overlap &&
           !nodes->items[node].follows_entry &&
           frs_nodes_first_stored_edge(nodes, node) == nodes->edges.count;
}

int frs_nodes_add_edge(struct frs_nodes *nodes, struct frs_edge edge)
{
    if (edge.from == FRS_NONE)
        return 0;
    nodes->edge_count++;
    if (can_go_unstored(nodes, edge)) {
        nodes->items[nodes->open_node].follows_entry = true;
        return 0;
    }
    size_t end = nodes->edges.count + 1;
    if (end > UINT32_MAX)
        return frs_fail(-EFBIG, "the schedule has more than 4 billion edges");
    if (end - nodes->blocks[nodes->open_node / FRS_NODES_A_BLOCK].first_edge >=
        1 << FRS_EDGE_OFFSET_BITS)
        return frs_fail(-EFBIG, "a graph launch runs more than 8 million ops side by side");
    return frs_vec_push(&nodes->edges,
                        (struct frs_stored_edge){edge.from, edge.reason, edge.certainty,
                                                 edge.may_overlap, edge.is_replayed});
}
