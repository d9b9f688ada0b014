/* The chunks of a table as they are stored, to be copied without unpacking their rows. */
#pragma once

#include "schema/chunk/chunk.h"
#include "schema/trace.h"

/* Large enough on average that copies of them, from any number of traces, make no trace unreadable.
 */
bool frs_has_large_chunks(const struct frs_trace *trace, enum frs_table table);

/* Of a whole trace, by least id. A chunk lasts until `visit` returns. */
int frs_visit_chunks(struct frs_trace *trace, enum frs_table table,
                     int (*visit)(struct frs_chunk *chunk, void *context), void *context);
