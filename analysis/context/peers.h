/* What the analysis of one process has to know of the whole trace. */
#pragma once

#include "schedule/graph/collectives.h"

/* All zero is empty. */
struct frs_peers {
    struct frs_collectives collectives;
    uint32_t *by_op_id; /* indices into that list */
};

/* Free them whatever this returns. */
int frs_find_peers(struct frs_trace *trace, struct frs_peers *out);
void frs_peers_free(struct frs_peers *peers);

/* Fills an empty map, from each of a schedule's ops that communicates to its index. */
int frs_index_peers(const struct frs_peers *peers, const struct frs_schedule *schedule,
                    struct frs_map *out);
