/* Reads the small parts of a trace into memory: meta, texts and the plain tables. */
#include <inttypes.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/command_line.h"
#include "schema/read/state.h"

enum {
    /* Keys are sought one by one. A trace has a few dozen. */
    MAX_META_KEYS = 4096,
    MAX_TEXT_BLOCK_BYTES = 2 * FRS_MAX_TEXT_BYTES,
    /* All names together, with a pointer each, since a few bytes can unpack to a whole block. */
    TEXT_BYTES_OF_ANY_FILE = 256 << 20,
    TEXT_BYTES_PER_FILE_BYTE = 64,
};

static int read_all(struct frs_trace *trace, const char *sql,
                    int (*visit)(sqlite3_stmt *row, void *context))
{
    sqlite3_stmt *statement;
    int err = frs_db_prepare(trace->db, sql, &statement);
    return err ? err : frs_db_each(statement, visit, trace);
}

static int add_meta(sqlite3_stmt *row, void *context)
{
    struct frs_trace *trace = context;
    const char *key = (const char *)sqlite3_column_text(row, 0);
    const char *value = (const char *)sqlite3_column_text(row, 1);
    if (!key || !value)
        return 0;
    if (trace->meta.count == MAX_META_KEYS)
        return frs_fail(-E2BIG, "its meta has more than %d keys, which is the limit",
                        MAX_META_KEYS);
    struct frs_meta_entry entry = {strdup(key), strdup(value)};
    if (entry.key && entry.value && frs_vec_push(&trace->meta, entry) == 0)
        return 0;
    free(entry.key);
    free(entry.value);
    return frs_fail_memory();
}

int frs_load_meta(struct frs_trace *trace)
{
    return read_all(trace, "SELECT key, value FROM main.meta", add_meta);
}

static int add_texts(struct frs_trace *trace, const char *block, size_t size)
{
    int64_t limit = TEXT_BYTES_OF_ANY_FILE + TEXT_BYTES_PER_FILE_BYTE * trace->file_bytes;
    int err = 0;
    for (size_t at = 0, length; !err && at < size; at += length + 1) {
        length = strlen(block + at);
        trace->text_bytes += (int64_t)(length + 1 + sizeof block);
        if (trace->text_bytes > limit)
            return frs_fail(-E2BIG,
                            "its names unpack to more than %" PRId64
                            " MiB, the limit for a file of its size",
                            limit >> 20);
        err = frs_check_text_length(length);
        if (!err)
            err = frs_vec_push(&trace->texts, block + at);
    }
    return err;
}

static int add_text_block(sqlite3_stmt *row, void *context)
{
    struct frs_trace *trace = context;
    int64_t first = sqlite3_column_int64(row, 0);
    const void *packed = sqlite3_column_blob(row, 2);
    size_t packed_size = sqlite3_column_bytes(row, 2);
    unsigned long long size = packed ? ZSTD_getFrameContentSize(packed, packed_size) : 0;
    bool is_sound = size > 0 && size <= MAX_TEXT_BLOCK_BYTES &&
                    first == (int64_t)trace->texts.count && first < INT32_MAX / 2 &&
                    frs_checksum(packed, packed_size) == sqlite3_column_int64(row, 1);
    char *block = is_sound ? malloc(size) : NULL;
    if (is_sound && (!block || frs_vec_push(&trace->text_blocks, block))) {
        free(block);
        return frs_fail_memory();
    }
    size_t unpacked = is_sound ? ZSTD_decompress(block, size, packed, packed_size) : 0;
    if (ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation)
        return frs_fail_memory();
    if (!is_sound || unpacked != size || block[size - 1])
        return frs_fail(-EBADMSG, "its block of names from number %" PRId64 " is unreadable",
                        first);
    return add_texts(trace, block, size);
}

int frs_load_texts(struct frs_trace *trace)
{
    int err = read_all(trace, "SELECT first, checksum, data FROM main.text_blocks ORDER BY first",
                       add_text_block);
    trace->stored_text_count = trace->texts.count;
    return err;
}

struct plain_table {
    struct frs_trace *trace;
    enum frs_table table;
};

static int number_plain_text(struct frs_trace *trace, const char *text, int64_t *number)
{
    size_t length = strlen(text);
    int err = frs_check_text_length(length);
    int64_t index = err ? err : frs_dictionary_add(&trace->plain_texts, text, length);
    if (index < 0)
        return (int)index;
    *number = (int64_t)trace->stored_text_count + index;
    if (*number < (int64_t)trace->texts.count)
        return 0;
    return frs_vec_push(&trace->texts, trace->plain_texts.words.items[index].bytes);
}

static int read_field(struct frs_trace *trace, const struct frs_column *column, sqlite3_stmt *row,
                      int index, int64_t *field)
{
    if (!frs_column_shows_text(column)) {
        if (sqlite3_column_type(row, index) == SQLITE_INTEGER)
            *field = sqlite3_column_int64(row, index);
        if (frs_column_is_time(column) && (*field < -FRS_MAX_TIME_NS || *field > FRS_MAX_TIME_NS))
            *field = FRS_NULL;
        return 0;
    }
    const char *text = (const char *)sqlite3_column_text(row, index);
    if (column->vocabulary)
        *field = frs_word_number(column->vocabulary, text);
    return column->is_text && text ? number_plain_text(trace, text, field) : 0;
}

/* Columns are matched by name, so those that the file lacks are NULL. */
static int add_plain_row(sqlite3_stmt *row, void *context)
{
    const struct plain_table *plain = context;
    const struct frs_table_info *info = &frs_tables[plain->table];
    struct frs_trace_table *table = &plain->trace->tables[plain->table];
    int err = 0;
    for (int i = 0; !err && i < info->column_count; i++)
        err = frs_vec_push(&table->plain_rows, FRS_NULL);
    for (int i = 0; !err && i < sqlite3_column_count(row); i++) {
        const char *name = sqlite3_column_name(row, i);
        if (!name)
            return frs_fail_memory();
        int column = frs_column_named(plain->table, name);
        if (column >= 0)
            err = read_field(
                plain->trace, &info->columns[column], row, i,
                &table->plain_rows.items[table->row_count * info->column_count + column]);
    }
    table->row_count++;
    return err;
}

int frs_load_plain_tables(struct frs_trace *trace)
{
    int err = 0;
    for (int table = 0; !err && table < FRS_TABLE_COUNT; table++) {
        /* Earlier traces have no table of windows. */
        if (frs_tables[table].is_chunked ||
            (table == FRS_TABLE_WINDOWS && !frs_db_has(trace->db, "windows", NULL)))
            continue;
        sqlite3_str *sql = sqlite3_str_new(trace->db);
        sqlite3_str_appendf(sql, "SELECT * FROM main.%s WHERE typeof(id) = 'integer' ORDER BY %s",
                            frs_tables[table].name,
                            table == FRS_TABLE_WINDOWS ? "process_id, start_ns" : "id");
        sqlite3_stmt *statement;
        err = frs_db_prepare_built(trace->db, sql, &statement);
        if (!err)
            err = frs_db_each(statement, add_plain_row, &(struct plain_table){trace, table});
    }
    return err;
}

int frs_trace_drop_arguments(struct frs_trace *trace)
{
    if (!frs_stores_all_arguments(frs_trace_meta_int(trace, "format_version")))
        return 0;
    struct frs_trace_table *table = &trace->tables[FRS_TABLE_PROCESSES];
    struct frs_process_row *processes = (struct frs_process_row *)table->plain_rows.items;
    int err = 0;
    for (size_t i = 0; !err && i < table->row_count; i++) {
        if (processes[i].command == FRS_NULL)
            continue;
        char *command = strdup(frs_trace_text(trace, processes[i].command));
        if (!command)
            return frs_fail_memory();
        frs_drop_arguments(command);
        err = number_plain_text(trace, command, &processes[i].command);
        free(command);
    }
    return err;
}
