/*
 * Turns rows into stored chunks. A full or copied chunk gets the next positive id and never
 * changes. A table's unfilled chunk, and its pending rows, have negative ids and are replaced at
 * each commit.
 */
#pragma once

#include "schema/chunk/builder.h"
#include "schema/chunk/chunk.h"
#include "schema/database.h"

struct frs_chunk_writer {
    sqlite3 *db;
    sqlite3_stmt *store;
    struct frs_codec *codec;
    struct frs_bytes_out head, data;
    int64_t final_count, pending_count;
    struct frs_filling_chunk {
        struct frs_chunk_builder *final;
        struct frs_chunk_builder *pending;
        size_t stored_rows; /* of `final`, in the table's unfilled chunk */
    } tables[FRS_TABLE_COUNT];
};

int frs_chunk_writer_open(struct frs_chunk_writer *writer, sqlite3 *db);
void frs_chunk_writer_close(struct frs_chunk_writer *writer);

int frs_chunk_writer_add(struct frs_chunk_writer *writer, enum frs_table table, const void *row,
                         bool is_pending);

/* Ends the table's unfilled chunk first, so that rows keep their order. */
int frs_chunk_writer_copy(struct frs_chunk_writer *writer, struct frs_chunk *chunk,
                          const struct frs_chunk_edit *edit);

/* Stores every row so far, and tells how many chunks the file then has. */
int frs_chunk_writer_flush(struct frs_chunk_writer *writer, int64_t *chunk_count);
/* After a commit. */
int frs_chunk_writer_drop_pending(struct frs_chunk_writer *writer);
