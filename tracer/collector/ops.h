/* Fills in the rows of ops from what calls, graph nodes and GPU records say, but for their times.
 */
#pragma once

#include "tracer/collector/pending.h"

void frs_bare_op(struct frs_op_row *row,
                 const struct frs_pending_op *pending); /* with no id or shape */
void frs_own_op(struct frs_op_row *row, const struct frs_pending_op *pending);
void frs_node_op(struct frs_op_row *row, const struct frs_pending_op *pending, uint32_t node);
/* Adds what `shape` knows to the row. */
void frs_shape_op(struct frs_op_row *row, const struct frs_op_description *shape);
