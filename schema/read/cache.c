/* The directory of a trace's chunks, and the cache of those that are open. */
#include <inttypes.h>
#include <string.h>

#include "schema/chunks.h"
#include "schema/read/state.h"
#include "schema/untrusted.h"

enum {
    CACHE_BYTES = 64 << 20,
    /* A chunk of equal rows takes under 100 bytes, so a small file could claim any number. */
    ROWS_OF_ANY_FILE = 1 << 25,
    ROWS_PER_FILE_BYTE = 32,
    /* A small chunk costs about as much to keep as a full one. */
    CHUNKS_OF_ANY_FILE = 4096,
    ROWS_PER_CHUNK = 256,
    /* Each copied table may end a small chunk before it, too. */
    ROWS_PER_LARGE_CHUNK = 4 * ROWS_PER_CHUNK,
};

static bool texts_exist(const struct frs_trace *trace, const struct frs_chunk_head *head)
{
    const struct frs_table_info *info = &frs_tables[head->table];
    for (int i = 0; i < info->column_count; i++) {
        struct frs_bounds bounds = head->bounds[i];
        if (info->columns[i].is_text &&
            (bounds.min < 0 || bounds.max >= (int64_t)trace->stored_text_count))
            return false;
    }
    return true;
}

/* Its rows could be any, so every scan of the table must meet it. */
static void mark_head_damaged(struct frs_stored_chunk *chunk, enum frs_table table)
{
    chunk->is_damaged = true;
    chunk->head = (struct frs_chunk_head){.table = table};
    for (int i = 0; i < FRS_MAX_COLUMNS; i++)
        chunk->head.bounds[i] = (struct frs_bounds){INT64_MIN, INT64_MAX};
}

static int add_head(sqlite3_stmt *row, void *context)
{
    struct frs_trace *trace = context;
    struct frs_stored_chunk chunk = {.id = sqlite3_column_int64(row, 0)};
    int table = frs_chunked_table_named((const char *)sqlite3_column_text(row, 1));
    if (table < 0)
        return frs_fail(-EBADMSG, "chunk %" PRId64 " belongs to no table", chunk.id);
    struct frs_bytes_in head = {.next = sqlite3_column_blob(row, 3)};
    head.left = sqlite3_column_bytes(row, 3);
    if (frs_checksum(head.next, head.left) != sqlite3_column_int64(row, 2) ||
        !frs_head_decode(table, head, &chunk.head) || !texts_exist(trace, &chunk.head))
        mark_head_damaged(&chunk, table);

    trace->rows_lacking += ROWS_PER_CHUNK - (int64_t)chunk.head.rows;
    if (trace->rows_lacking > (int64_t)CHUNKS_OF_ANY_FILE * ROWS_PER_CHUNK)
        return frs_fail(-E2BIG, "more than %d of its chunks are nearly empty or damaged",
                        CHUNKS_OF_ANY_FILE);

    const void *data = sqlite3_column_blob(row, 4);
    if (data) {
        chunk.copy_size = sqlite3_column_bytes(row, 4);
        chunk.copy = malloc(chunk.copy_size);
        if (!chunk.copy)
            return frs_fail_memory();
        memcpy(chunk.copy, data, chunk.copy_size);
    }
    trace->tables[table].row_count += chunk.head.rows;
    int err = frs_vec_push(&trace->tables[table].chunks, chunk);
    if (err)
        free(chunk.copy);
    return err;
}

static int compare_chunks(const void *left, const void *right)
{
    const struct frs_stored_chunk *a = left;
    const struct frs_stored_chunk *b = right;
    int by_first_id = FRS_COMPARE(a->head.bounds[0].min, b->head.bounds[0].min);
    /* As unsigned, the negative id of an unfilled chunk comes after the full ones. */
    return by_first_id ? by_first_id : FRS_COMPARE((uint64_t)a->id, (uint64_t)b->id);
}

int frs_load_chunk_heads(struct frs_trace *trace)
{
    sqlite3_stmt *statement;
    int err = frs_db_prepare(trace->db,
                             "SELECT id, table_name, checksum, head, "
                             "CASE WHEN id < 0 THEN data END FROM main.chunks",
                             &statement);
    if (!err)
        err = frs_db_each(statement, add_head, trace);
    if (err)
        return err;
    int64_t found = 0;
    int64_t rows = 0;
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        frs_vec_sort(&trace->tables[table].chunks, compare_chunks);
        found += (int64_t)trace->tables[table].chunks.count;
        rows += (int64_t)trace->tables[table].row_count;
    }
    int64_t limit = ROWS_OF_ANY_FILE + ROWS_PER_FILE_BYTE * trace->file_bytes;
    if (rows > limit)
        return frs_fail(
            -E2BIG, "it claims %" PRId64 " rows, and the limit for a file of its size is %" PRId64,
            rows, limit);
    if (found != frs_trace_meta_int(trace, "chunk_count"))
        return frs_fail(-EBADMSG, "it has %" PRId64 " chunks, not the number in meta", found);
    trace->codec = frs_codec_new();
    if (!trace->codec)
        return frs_fail_memory();
    return frs_db_prepare(trace->db, "SELECT data FROM main.chunks WHERE id = ?",
                          &trace->read_data);
}

static void evict(struct frs_trace *trace, struct frs_stored_chunk **entry)
{
    frs_chunk_close((*entry)->open);
    (*entry)->open = NULL;
    *entry = trace->cached.items[--trace->cached.count];
}

/* Closes the chunks unused for longest until the rest fit. */
static void trim_cache(struct frs_trace *trace)
{
    for (;;) {
        size_t bytes = 0;
        struct frs_stored_chunk **oldest = NULL;
        frs_vec_each(entry, &trace->cached) {
            bytes += frs_chunk_bytes((*entry)->open);
            if (!(*entry)->users && (!oldest || (*entry)->last_use < (*oldest)->last_use))
                oldest = entry;
        }
        if (bytes <= CACHE_BYTES || !oldest)
            return;
        evict(trace, oldest);
    }
}

void frs_chunk_forget(struct frs_trace *trace, const struct frs_stored_chunk *chunk)
{
    frs_vec_each(entry, &trace->cached) {
        if (*entry == chunk && !chunk->users)
            evict(trace, entry);
    }
}

static int open_chunk(struct frs_trace *trace, struct frs_stored_chunk *chunk)
{
    if (chunk->id < 0)
        return frs_chunk_open(&chunk->head, chunk->copy, chunk->copy_size, trace->codec,
                              &chunk->open);
    struct frs_trace *file = trace->whole ? trace->whole : trace;
    pthread_mutex_lock(&file->read_lock);
    sqlite3_stmt *statement = file->read_data;
    sqlite3_bind_int64(statement, 1, chunk->id);
    int usual_limit = sqlite3_limit(file->db, SQLITE_LIMIT_LENGTH, FRS_MAX_VALUE_BYTES);
    int code = sqlite3_step(statement);
    sqlite3_limit(file->db, SQLITE_LIMIT_LENGTH, usual_limit);
    int err = code == SQLITE_DONE ? -EBADMSG : 0;
    if (code == SQLITE_ROW) {
        const void *data = sqlite3_column_blob(statement, 0);
        size_t size = sqlite3_column_bytes(statement, 0);
        err = frs_chunk_open(&chunk->head, data, size, trace->codec, &chunk->open);
    } else if (code != SQLITE_DONE) {
        err = frs_db_fail(file->db);
    }
    sqlite3_reset(statement);
    pthread_mutex_unlock(&file->read_lock);
    return err;
}

int frs_chunk_acquire(struct frs_trace *trace, struct frs_stored_chunk *chunk)
{
    if (chunk->is_damaged)
        return -EBADMSG;
    if (!chunk->open) {
        trim_cache(trace);
        int err = frs_vec_reserve(&trace->cached, trace->cached.count + 1);
        if (!err)
            err = open_chunk(trace, chunk);
        if (err)
            return err;
        trace->cached.items[trace->cached.count++] = chunk;
    }
    chunk->users++;
    chunk->last_use = ++trace->use_count;
    return 0;
}

void frs_chunk_release(struct frs_stored_chunk *chunk)
{
    chunk->users--;
}

int frs_chunk_blame(struct frs_trace *trace, struct frs_stored_chunk *chunk, int err)
{
    if (err != -EBADMSG)
        return err;
    chunk->is_damaged = true;
    const struct frs_chunk_head *head = &chunk->head;
    frs_error_set("%s is damaged: chunk %" PRId64 " of %s is unreadable", trace->name, chunk->id,
                  frs_tables[head->table].name);
    if (head->rows)
        frs_error_set("%s (%u rows, ids %" PRId64 " to %" PRId64 ")", frs_error_message(),
                      head->rows, head->bounds[0].min, head->bounds[0].max);
    return err;
}

int frs_chunk_skip(struct frs_trace *trace, struct frs_stored_chunk *chunk, int err)
{
    if (err != -EBADMSG || !trace->report_damage)
        return err;
    struct frs_trace *file = trace->whole ? trace->whole : trace;
    pthread_mutex_lock(&file->read_lock);
    if (!chunk->was_reported)
        trace->report_damage(frs_error_message(), chunk->head.rows, trace->damage_context);
    pthread_mutex_unlock(&file->read_lock);
    chunk->was_reported = true;
    return 0;
}

bool frs_has_large_chunks(const struct frs_trace *trace, enum frs_table table)
{
    size_t count = trace->tables[table].chunks.count;
    return count && trace->tables[table].row_count / count >= ROWS_PER_LARGE_CHUNK;
}

int frs_visit_chunks(struct frs_trace *trace, enum frs_table table,
                     int (*visit)(struct frs_chunk *chunk, void *context), void *context)
{
    frs_vec_each(chunk, &trace->tables[table].chunks) {
        int err = frs_chunk_acquire(trace, chunk);
        if (!err) {
            err = visit(chunk->open, context);
            frs_chunk_release(chunk);
        }
        if (err)
            return frs_chunk_blame(trace, chunk, err);
        frs_chunk_forget(trace, chunk);
    }
    return 0;
}
