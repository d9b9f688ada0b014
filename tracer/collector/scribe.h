/* Gives a journal's entries to a trace writer. */
#pragma once

#include "schema/writer.h"
#include "tracer/collector/journal.h"

struct frs_scribe {
    struct frs_writer *writer;
    FRS_VEC(int64_t) texts; /* the writer's number for each of the journal's */
    bool is_out_of_memory;
    /* Each table's TEXT columns. */
    uint64_t text_columns[FRS_TABLE_COUNT];
};

int frs_scribe_open(struct frs_scribe *scribe, const char *path, enum frs_write_mode mode,
                    const char *source);

/* An frs_entry_visitor for a scribe. Failures stick, as the writer's do. */
void frs_scribe_write(const struct frs_entry *entry, void *context);

int frs_scribe_commit(struct frs_scribe *scribe);

/* These two leave the scribe closed. */
int frs_scribe_finish(struct frs_scribe *scribe, bool complete);
void frs_scribe_abandon(struct frs_scribe *scribe);

/*
 * flight.c: writes what ended at or after `cutoff_ns`, all that is pending, and the calls and
 * events that those depend on. No row that it writes names a call that it leaves out.
 */
void frs_scribe_write_since(struct frs_scribe *scribe, const frs_block_list *blocks,
                            int64_t cutoff_ns);
