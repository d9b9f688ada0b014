/* Which process each row of a trace belongs to. */
#pragma once

#include "schema/cursor.h"
#include "schema/processes.h"
#include "schema/read/state.h"

/* A row of a plain table, or some rows of a chunk. */
struct frs_share {
    uint32_t process;
    enum frs_table table;
    size_t index;  /* of the row or the chunk */
    uint32_t rows; /* that are this process's */
};

static inline bool frs_table_is_split(enum frs_table table)
{
    return table == FRS_TABLE_PROCESSES || table == FRS_TABLE_OPS ||
           (table != FRS_TABLE_NOTES && frs_column_named(table, "process_id") >= 0);
}

/* Whether a trace of slices has none of a share's rows. */
bool frs_share_is_sliced_off(const struct frs_trace *trace, const struct frs_share *share);

/* Drops the rows that are not its trace's from those that a cursor has selected in its chunk. */
int frs_keep_own_rows(struct frs_cursor *cursor);
