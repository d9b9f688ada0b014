#include "schema/write/chunks.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_PENDING_ID = -100
};

static int64_t unfilled_id(enum frs_table table)
{
    return -1 - (int64_t)table;
}

int frs_chunk_writer_open(struct frs_chunk_writer *writer, sqlite3 *db)
{
    writer->db = db;
    writer->codec = frs_codec_new();
    if (!writer->codec)
        return frs_fail_memory();
    /* The data comes last, so that reading the heads reads none of it. */
    int err = frs_db_run(db, "CREATE TABLE chunks(id INTEGER PRIMARY KEY, table_name, checksum, "
                             "head, data)");
    return err ? err
               : frs_db_prepare(db, "REPLACE INTO chunks VALUES (?, ?, ?, ?, ?)", &writer->store);
}

void frs_chunk_writer_close(struct frs_chunk_writer *writer)
{
    sqlite3_finalize(writer->store);
    frs_codec_free(writer->codec);
    frs_vec_free(&writer->head.bytes);
    frs_vec_free(&writer->data.bytes);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        frs_chunk_builder_free(writer->tables[table].final);
        frs_chunk_builder_free(writer->tables[table].pending);
    }
}

/* With writer->data. */
static int insert(struct frs_chunk_writer *writer, const struct frs_chunk_head *head, int64_t id)
{
    writer->head.bytes.count = 0;
    frs_head_encode(head, &writer->head);
    if (writer->head.failed)
        return -ENOMEM;
    sqlite3_stmt *statement = writer->store;
    sqlite3_bind_int64(statement, 1, id);
    sqlite3_bind_text(statement, 2, frs_tables[head->table].name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 3,
                       frs_checksum(writer->head.bytes.items, writer->head.bytes.count));
    sqlite3_bind_blob64(statement, 4, writer->head.bytes.items, writer->head.bytes.count,
                        SQLITE_STATIC);
    sqlite3_bind_blob64(statement, 5, writer->data.bytes.items, writer->data.bytes.count,
                        SQLITE_STATIC);
    return frs_db_finish(statement);
}

static int store(struct frs_chunk_writer *writer, struct frs_chunk_builder *builder, int64_t id)
{
    struct frs_chunk_head head;
    writer->data.bytes.count = 0;
    return frs_chunk_builder_encode(builder, writer->codec, &head, &writer->data)
               ?: insert(writer, &head, id);
}

static int remove_chunks(struct frs_chunk_writer *writer, int64_t lowest_id, int64_t highest_id)
{
    char sql[128];
    snprintf(sql, sizeof sql, "DELETE FROM chunks WHERE id BETWEEN %" PRId64 " AND %" PRId64,
             lowest_id, highest_id);
    return frs_db_run(writer->db, sql);
}

static int store_pending(struct frs_chunk_writer *writer, struct frs_chunk_builder *builder)
{
    int err = store(writer, builder, FIRST_PENDING_ID - writer->pending_count++);
    frs_chunk_builder_clear(builder);
    return err;
}

static int store_final(struct frs_chunk_writer *writer, enum frs_table table)
{
    struct frs_filling_chunk *filling = &writer->tables[table];
    int err =
        filling->stored_rows ? remove_chunks(writer, unfilled_id(table), unfilled_id(table)) : 0;
    if (!err)
        err = store(writer, filling->final, ++writer->final_count);
    frs_chunk_builder_clear(filling->final);
    filling->stored_rows = 0;
    return err;
}

int frs_chunk_writer_add(struct frs_chunk_writer *writer, enum frs_table table, const void *row,
                         bool is_pending)
{
    struct frs_filling_chunk *filling = &writer->tables[table];
    struct frs_chunk_builder **builder = is_pending ? &filling->pending : &filling->final;
    if (!*builder)
        *builder = frs_chunk_builder_new(table);
    if (!*builder)
        return frs_fail_memory();
    int err = frs_chunk_builder_add(*builder, row);
    if (err || frs_chunk_builder_rows(*builder) < FRS_CHUNK_ROWS)
        return err;
    return is_pending ? store_pending(writer, *builder) : store_final(writer, table);
}

static size_t rows_in(const struct frs_chunk_builder *builder)
{
    return builder ? frs_chunk_builder_rows(builder) : 0;
}

int frs_chunk_writer_copy(struct frs_chunk_writer *writer, struct frs_chunk *chunk,
                          const struct frs_chunk_edit *edit)
{
    struct frs_chunk_head head;
    enum frs_table table = frs_chunk_head(chunk)->table;
    int err = rows_in(writer->tables[table].final) ? store_final(writer, table) : 0;
    writer->data.bytes.count = 0;
    err = err ? err : frs_chunk_rewrite(chunk, edit, &head, &writer->data);
    return err ? err : insert(writer, &head, ++writer->final_count);
}

int frs_chunk_writer_flush(struct frs_chunk_writer *writer, int64_t *chunk_count)
{
    int err = 0;
    int64_t unfilled_count = 0;
    for (int table = 0; !err && table < FRS_TABLE_COUNT; table++) {
        struct frs_filling_chunk *filling = &writer->tables[table];
        if (rows_in(filling->final) > filling->stored_rows)
            err = store(writer, filling->final, unfilled_id(table));
        filling->stored_rows = rows_in(filling->final);
        unfilled_count += filling->stored_rows > 0;
        if (!err && rows_in(filling->pending))
            err = store_pending(writer, filling->pending);
    }
    *chunk_count = writer->final_count + unfilled_count + writer->pending_count;
    return err;
}

int frs_chunk_writer_drop_pending(struct frs_chunk_writer *writer)
{
    int64_t count = writer->pending_count;
    writer->pending_count = 0;
    return count ? remove_chunks(writer, FIRST_PENDING_ID - count, FIRST_PENDING_ID) : 0;
}
