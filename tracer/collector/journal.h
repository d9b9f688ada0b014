/*
 * Rows on their way to the file, in blocks of memory. A row is kept as its difference from the one
 * before, in about a tenth of its size. A sealed block never
 * changes, so threads can share it.
 */
#pragma once

#include <stdatomic.h>

#include "common/vec.h"
#include "schema/rows.h"

enum frs_entry_kind {
    FRS_ENTRY_ROW,     /* of ranges: `text` is the name */
    FRS_ENTRY_PENDING, /* likewise */
    FRS_ENTRY_TEXT,    /* the text that gets the next number */
    FRS_ENTRY_NOTE,    /* a row of notes, with `text` as the message */
    FRS_ENTRY_META,    /* `text` is KEY=VALUE */
};

struct frs_entry {
    enum frs_entry_kind kind;
    enum frs_table table;
    const void *row;  /* NULL for a text or meta */
    const char *text; /* may be NULL */
};

enum {
    FRS_JOURNAL_BLOCK_BYTES = 256 << 10
};

struct frs_journal_block {
    atomic_int references;
    int64_t sealed_ns;
    size_t size;
    uint8_t bytes[];
};

typedef FRS_VEC(struct frs_journal_block *) frs_block_list;

struct frs_journal {
    frs_block_list sealed;
    size_t sealed_bytes;
    struct frs_journal_block *open;
    int64_t previous[FRS_TABLE_COUNT][FRS_MAX_COLUMNS];
};

/* These return 0 or -ENOMEM. All zero is an empty journal. */
int frs_journal_add(struct frs_journal *journal, const struct frs_entry *entry);
int frs_journal_seal(struct frs_journal *journal);
/* Seals the journal, and adds a reference to each of its blocks to `list`. */
int frs_journal_share(struct frs_journal *journal, frs_block_list *list);

/* Lets go of the `count` oldest sealed blocks. */
void frs_journal_forget(struct frs_journal *journal, size_t count);
void frs_journal_free(struct frs_journal *journal);

void frs_blocks_free(frs_block_list *list);

typedef void frs_entry_visitor(const struct frs_entry *entry, void *context);
void frs_blocks_read(const frs_block_list *list, frs_entry_visitor *visit, void *context);
