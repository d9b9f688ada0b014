/* Gives a journal's entries to a trace writer. */
#pragma once

#include "schema/writer.h"
#include "tracer/collector/journal.h"

struct frs_journal_writer {
    struct frs_writer *writer;
    FRS_VEC(int64_t) texts; /* the writer's number for each of the journal's */
    bool is_out_of_memory;
    /* Each table's TEXT columns. */
    uint64_t text_columns[FRS_TABLE_COUNT];
};

int frs_journal_writer_open(struct frs_journal_writer *out, const char *path,
                            enum frs_write_mode mode, const char *source);

/* An frs_entry_visitor for a journal writer. Failures stick, as the writer's do. */
void frs_journal_writer_write(const struct frs_entry *entry, void *context);

int frs_journal_writer_commit(struct frs_journal_writer *out);

/* These two leave it closed. */
int frs_journal_writer_finish(struct frs_journal_writer *out, bool complete);
void frs_journal_writer_abandon(struct frs_journal_writer *out);
