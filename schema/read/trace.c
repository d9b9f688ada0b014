/* Opens and closes a trace, trusting nothing in the file. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/cursor.h"
#include "schema/read/connection.h"
#include "schema/read/state.h"

enum {
    BUSY_TIMEOUT_MS = 5000,
    SQLITE_HEADER_BYTES = 100
};

/*
 * With no log beside it the file is at rest. Opening it as immutable then takes no lock and makes
 * no file, which suits read-only folders and network file systems.
 */
static char *make_uri(const char *real_path, bool *is_at_rest)
{
    char log_path[PATH_MAX + sizeof "-wal"];
    snprintf(log_path, sizeof log_path, "%s-wal", real_path);
    *is_at_rest = access(log_path, F_OK) != 0;
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (const char *next = real_path; *next; next++)
        sqlite3_str_appendf(uri, *next == '/' ? "/" : "%%%02x", (unsigned char)*next);
    sqlite3_str_appendall(uri, *is_at_rest ? "?immutable=1" : "");
    return sqlite3_str_finish(uri);
}

static int connect_to(struct frs_trace *trace, const char *real_path, bool *is_at_rest)
{
    char *uri = make_uri(real_path, is_at_rest);
    if (!uri)
        return frs_fail_memory();
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(uri, &trace->db, flags, NULL);
    sqlite3_free(uri);
    if (code != SQLITE_OK)
        return frs_db_fail(trace->db);
    /* None of the file's own views, triggers or functions may run. TEMP views still do. */
    sqlite3_db_config(trace->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(trace->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(trace->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(trace->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_busy_timeout(trace->db, BUSY_TIMEOUT_MS);
    return frs_db_run(trace->db, "PRAGMA cell_size_check = ON; BEGIN");
}

static int check_identity(struct frs_trace *trace, int64_t file_bytes, bool is_at_rest)
{
    int64_t application_id;
    int64_t page_bytes;
    int64_t computed;
    int err = frs_db_read_int(trace->db, "PRAGMA application_id", &application_id);
    if (err || application_id != FRS_APPLICATION_ID)
        return err ? err : -EMEDIUMTYPE;
    err = frs_db_read_int(trace->db, "PRAGMA page_size", &page_bytes);
    if (!err && is_at_rest && (page_bytes <= 0 || file_bytes % page_bytes))
        return frs_fail(-EBADMSG, "its last page is not whole");
    /* Reading a virtual table or a generated column would run what the file says. */
    if (!err)
        err = frs_db_read_int(trace->db,
                              "SELECT count(*) FROM sqlite_master AS t WHERE type = 'table' AND "
                              "CASE WHEN rootpage THEN EXISTS (SELECT 1 FROM "
                              "pragma_table_xinfo(t.name) WHERE hidden) ELSE 1 END",
                              &computed);
    if (!err && computed)
        return frs_fail(-EBADMSG, "it has a virtual table or a generated column");
    return err;
}

static int check_version(struct frs_trace *trace)
{
    int64_t version = frs_trace_meta_int(trace, "format_version");
    if (version < 1)
        return frs_fail(-EBADMSG, "it has no format version");
    if (version > FRS_FORMAT_VERSION)
        return frs_fail(-ENOTSUP,
                        "its format version is %" PRId64 ", and this Freshet reads up to %d",
                        version, FRS_FORMAT_VERSION);
    return 0;
}

/* SQLite takes such a file for an empty or a foreign one. */
static bool is_part_of_a_header(const char *path, int64_t file_bytes)
{
    static const char signature[] = "SQLite format 3";
    char start[sizeof signature];
    FILE *file = file_bytes < SQLITE_HEADER_BYTES ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return size > 0 && memcmp(start, signature, size) == 0;
}

static int load(struct frs_trace *trace, const char *path)
{
    static int (*const steps[])(struct frs_trace *) = {frs_load_meta, check_version, frs_load_texts,
                                                       frs_load_plain_tables, frs_load_chunk_heads};
    char real_path[PATH_MAX];
    struct stat status;
    if (!realpath(path, real_path) || stat(real_path, &status) || access(real_path, R_OK))
        return frs_fail(-errno, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return -EMEDIUMTYPE;
    if (is_part_of_a_header(real_path, status.st_size))
        return frs_fail(-EBADMSG, "it ends inside SQLite's header");
    bool is_at_rest = false;
    int err = connect_to(trace, real_path, &is_at_rest);
    if (!err)
        err = check_identity(trace, status.st_size, is_at_rest);
    for (size_t i = 0; !err && i < FRS_COUNT(steps); i++)
        err = steps[i](trace);
    /* What is read later never changes, so a live writer's checkpoints need not be held up. */
    return err ? err : frs_db_run(trace->db, "COMMIT");
}

int frs_trace_open(const char *path, struct frs_trace **out)
{
    struct frs_trace *trace = calloc(1, sizeof *trace);
    int err = trace ? frs_trace_rename(trace, path) : frs_fail_memory();
    if (!err)
        err = load(trace, path);
    if (!err) {
        *out = trace;
        return 0;
    }
    frs_trace_close(trace);
    if (err == -EMEDIUMTYPE)
        return frs_fail(err, "%s is not a Freshet trace", path);
    /* Our own SQL is sound, so an SQL error means that a table or column is missing. */
    if (err == -EBADMSG || err == -EINVAL)
        return frs_fail(-EBADMSG, "%s is cut off or damaged: %s", path, frs_error_message());
    frs_error_prefix("cannot read %s", path);
    return err;
}

static void free_table(struct frs_trace_table *table)
{
    frs_cursor_close(table->spare_cursor);
    frs_vec_each(chunk, &table->chunks) {
        frs_chunk_close(chunk->open);
        free(chunk->copy);
    }
    frs_vec_free(&table->chunks);
    frs_vec_free(&table->plain_rows);
}

void frs_trace_close(struct frs_trace *trace)
{
    if (!trace)
        return;
    sqlite3_finalize(trace->read_data);
    sqlite3_close(trace->db);
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        free_table(&trace->tables[table]);
    frs_vec_each(entry, &trace->meta) {
        free(entry->key);
        free(entry->value);
    }
    frs_vec_free(&trace->meta);
    frs_vec_each(block, &trace->text_blocks)
        free(*block);
    frs_vec_free(&trace->text_blocks);
    frs_vec_free(&trace->texts);
    frs_dictionary_free(&trace->plain_texts);
    frs_vec_free(&trace->cached);
    frs_codec_free(trace->codec);
    free(trace->nesting.ranges);
    free(trace->name);
    free(trace);
}

sqlite3 *frs_trace_connection(struct frs_trace *trace)
{
    return trace->db;
}

const char *frs_trace_name(const struct frs_trace *trace)
{
    return trace->name;
}

int frs_trace_rename(struct frs_trace *trace, const char *name)
{
    char *copy = strdup(name);
    if (!copy)
        return frs_fail_memory();
    free(trace->name);
    trace->name = copy;
    return 0;
}

const char *frs_trace_meta(const struct frs_trace *trace, const char *key)
{
    frs_vec_each(entry, &trace->meta) {
        if (strcmp(entry->key, key) == 0)
            return entry->value;
    }
    return NULL;
}

int64_t frs_trace_meta_int(const struct frs_trace *trace, const char *key)
{
    const char *text = frs_trace_meta(trace, key);
    if (!text)
        return FRS_NULL;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    return end != text && !*end ? value : FRS_NULL;
}

const char *frs_trace_meta_key(const struct frs_trace *trace, size_t index)
{
    return index < trace->meta.count ? trace->meta.items[index].key : NULL;
}

bool frs_trace_is_lossy(const struct frs_trace *trace)
{
    const struct frs_note_row *notes = frs_trace_rows(trace, FRS_TABLE_NOTES);
    for (size_t i = 0; i < frs_trace_count(trace, FRS_TABLE_NOTES); i++) {
        if (notes[i].kind == FRS_NOTE_PROBLEM)
            return true;
    }
    bool has_all_work = frs_trace_meta_int(trace, "complete") == 1 ||
                        frs_trace_meta_int(trace, "lacks_only_header") == 1;
    return !has_all_work || frs_trace_meta_int(trace, "dropped_records") != 0;
}

const char *frs_trace_text(const struct frs_trace *trace, int64_t number)
{
    return (uint64_t)number < trace->texts.count ? trace->texts.items[number] : NULL;
}

size_t frs_trace_text_count(const struct frs_trace *trace)
{
    return trace->texts.count;
}
