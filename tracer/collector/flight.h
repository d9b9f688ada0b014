/* Chooses the rows of a flight recorder's snapshot, in three passes over its journal. */
#pragma once

#include "tracer/collector/journal_writer.h"

/*
 * Writes what ended at or after `cutoff_ns`, all that is pending, and the calls and
 * events that those depend on. No row that it writes names a call that it leaves out.
 */
void frs_journal_writer_write_since(struct frs_journal_writer *out, const frs_block_list *blocks,
                                    int64_t cutoff_ns);
