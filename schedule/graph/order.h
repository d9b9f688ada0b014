/* Answers whether one node happens before another. */
#pragma once

#include "schedule/graph/deps.h"

/* For one thread at a time. */
struct frs_order;

int frs_order_create(const struct frs_schedule *schedule, enum frs_edge_set set,
                     struct frs_order **out);
/* Accepts NULL. */
void frs_order_free(struct frs_order *order);

/*
 * True if there is a path from one node to the other; between ops, if the first must end before the
 * second starts. Nearby nodes take a short search. Distant ones take one pass over the graph for
 * the first node's stream, which is remembered, and constant time from then on.
 */
bool frs_order_precedes(struct frs_order *order, uint32_t from_node, uint32_t to_node);
