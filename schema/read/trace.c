/* Opens and closes a trace, trusting nothing in the file. */
#include <inttypes.h>
#include <string.h>

#include "schema/completeness.h"
#include "schema/cursor.h"
#include "schema/read/connection.h"
#include "schema/read/state.h"
#include "schema/untrusted.h"

static int check_identity(struct frs_trace *trace)
{
    int64_t application_id;
    int err = frs_db_read_int(trace->db, "PRAGMA application_id", &application_id);
    if (err || application_id != FRS_APPLICATION_ID)
        return err ? err : -EMEDIUMTYPE;
    err = frs_untrusted_check_tables(trace->db);
    return err ? err
               : frs_db_read_int(trace->db,
                                 "SELECT page_count * page_size FROM pragma_page_count(), "
                                 "pragma_page_size()",
                                 &trace->file_bytes);
}

/* The reader needs neither, but under the extension a view in their place would be run. */
static int check_totals(struct frs_trace *trace)
{
    return frs_db_run(trace->db, "SELECT 1 FROM main.kernel_totals, main.api_totals LIMIT 0");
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

static int load(struct frs_trace *trace, const char *path)
{
    static int (*const steps[])(struct frs_trace *) = {
        check_identity, frs_load_meta,         check_version,       check_totals,
        frs_load_texts, frs_load_plain_tables, frs_load_chunk_heads};
    int err = frs_untrusted_open(path, &trace->db);
    if (err)
        return err;
    /* The user's own queries, later on this connection, may make longer values. */
    int usual_limit = sqlite3_limit(trace->db, SQLITE_LIMIT_LENGTH, FRS_MAX_VALUE_BYTES);
    for (size_t i = 0; !err && i < FRS_COUNT(steps); i++)
        err = steps[i](trace);
    sqlite3_limit(trace->db, SQLITE_LIMIT_LENGTH, usual_limit);
    /* What is read later never changes, so a live writer's checkpoints need not be held up. */
    return err ? err : frs_db_run(trace->db, "COMMIT");
}

int frs_trace_open(const char *path, struct frs_trace **out)
{
    struct frs_trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return frs_fail_memory();
    trace->read_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    int err = frs_trace_rename(trace, path);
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

static void free_table(struct frs_trace_table *table, bool owns_copies)
{
    frs_cursor_close(table->spare_cursor);
    frs_vec_each(chunk, &table->chunks) {
        frs_chunk_close(chunk->open);
        if (owns_copies)
            free(chunk->copy);
    }
    frs_vec_free(&table->chunks);
    if (table->plain_rows.capacity) /* or else they are borrowed from the whole */
        frs_vec_free(&table->plain_rows);
}

static void close_file(struct frs_trace *trace)
{
    sqlite3_finalize(trace->read_data);
    sqlite3_close(trace->db);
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
    frs_vec_free(&trace->shares);
    free(trace->name);
}

void frs_trace_close(struct frs_trace *trace)
{
    if (!trace)
        return;
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        free_table(&trace->tables[table], !trace->whole);
    frs_vec_free(&trace->cached);
    frs_codec_free(trace->codec);
    free(trace->nesting.ranges);
    free(trace->nesting.inputs);
    frs_vec_free(&trace->nesting.annotations);
    free(trace->nesting.process_wide);
    free(trace->members);
    if (!trace->whole)
        close_file(trace);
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
    return frs_trace_completeness(trace) == FRS_MAY_LACK_WORK ||
           frs_trace_meta_int(trace, "dropped_records") != 0;
}

const char *frs_trace_text(const struct frs_trace *trace, int64_t number)
{
    return (uint64_t)number < trace->texts.count ? trace->texts.items[number] : NULL;
}

size_t frs_trace_text_count(const struct frs_trace *trace)
{
    return trace->texts.count;
}
