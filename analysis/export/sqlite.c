#include <string.h>

#include "analysis/export/export.h"
#include "analysis/output/text.h"
#include "analysis/sql/sql.h"

struct copier {
    struct frs_export *export;
    sqlite3 *db;
    sqlite3_stmt *insert;
    int command_column; /* of processes; -1 in any other table */
};

/* A stack has a row for each frame. */
static bool is_primary_key(struct frs_relation relation, const char *column)
{
    return relation.is_stored && strcmp(column, "id") == 0 && strcmp(relation.name, "stacks") != 0;
}

/* What joins and time windows use, but for ids that most rows share. */
static bool is_indexed(struct frs_relation relation, const char *column)
{
    static const char *const shared[] = {"process_id", "device_id", "context_id", "native_id"};
    for (size_t i = 0; i < FRS_COUNT(shared); i++) {
        if (strcmp(column, shared[i]) == 0)
            return false;
    }
    const char *last_word = strrchr(column, '_');
    if (!last_word)
        return strcmp(column, "id") == 0 && !is_primary_key(relation, column);
    return strcmp(last_word, "_id") == 0 || strcmp(last_word, "_op") == 0 ||
           strcmp(column, "start_ns") == 0;
}

static int create_table(struct copier *copier, struct frs_relation relation, sqlite3_stmt *select,
                        sqlite3_str *indexes)
{
    sqlite3_str *create = sqlite3_str_new(copier->db), *insert = sqlite3_str_new(copier->db);
    copier->command_column = -1;
    sqlite3_str_appendf(create, "CREATE TABLE \"%w\"(", relation.name);
    sqlite3_str_appendf(insert, "INSERT INTO \"%w\" VALUES (", relation.name);
    for (int i = 0, count = sqlite3_column_count(select); i < count; i++) {
        const char *column = sqlite3_column_name(select, i);
        if (strcmp(relation.name, "processes") == 0 && strcmp(column, "command") == 0)
            copier->command_column = i;
        const char *type = is_primary_key(relation, column) ? "INTEGER PRIMARY KEY"
                                                            : sqlite3_column_decltype(select, i);
        /* A stranger's trace chooses the names and types in its plain tables. */
        bool is_sound = type && !type[strspn(type, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ")];
        const char *after = i + 1 < count ? ", " : ")";
        sqlite3_str_appendf(create, "\"%w\" %s%s", column, is_sound ? type : "", after);
        sqlite3_str_appendf(insert, "?%s", after);
        if (is_indexed(relation, column))
            sqlite3_str_appendf(
                indexes, "CREATE INDEX \"%w_by_%w\" ON \"%w\"(\"%w\") WHERE \"%w\" IS NOT NULL;",
                relation.name, column, relation.name, column, column);
    }
    int err = frs_db_run_built(copier->db, create);
    if (!err)
        return frs_db_prepare_built(copier->db, insert, &copier->insert);
    sqlite3_free(sqlite3_str_finish(insert));
    return err;
}

/* SQL gives it as the file has it, with any arguments that the reader has dropped. */
static const unsigned char *command_of(const struct frs_trace *trace, sqlite3_stmt *row)
{
    const struct frs_process_row *process =
        frs_trace_row(trace, FRS_TABLE_PROCESSES, sqlite3_column_int64(row, 0));
    const char *command = process ? frs_trace_text(trace, process->command) : NULL;
    return (const unsigned char *)(command ? command : "");
}

static int copy_row(sqlite3_stmt *row, void *context)
{
    struct copier *copier = context;
    for (int i = 0, count = sqlite3_column_count(row); i < count; i++) {
        const unsigned char *text =
            sqlite3_column_type(row, i) == SQLITE_TEXT ? sqlite3_column_text(row, i) : NULL;
        if (text && i == copier->command_column) {
            text = command_of(copier->export->trace, row);
        } else if (!text || frs_text_is_ascii((const char *)text, sqlite3_column_bytes(row, i))) {
            /* This copies a text, and leaves NULL if it cannot. */
            if (sqlite3_bind_value(copier->insert, i + 1, sqlite3_column_value(row, i)))
                return frs_db_fail(copier->db);
            continue;
        }
        /* Python and DuckDB refuse a whole result for one byte that is not UTF-8. */
        char *valid = frs_text_escape(FRS_TEXT_PLAIN, (const char *)text);
        if (!valid)
            return frs_fail_memory();
        sqlite3_bind_text(copier->insert, i + 1, valid, -1, free);
    }
    int err = frs_db_finish(copier->insert);
    return err ? err : frs_export_advance(copier->export);
}

static int copy_relation(struct copier *copier, sqlite3 *source, struct frs_relation relation,
                         sqlite3_str *indexes)
{
    sqlite3_str *sql = sqlite3_str_new(source);
    sqlite3_str_appendf(sql, "SELECT * FROM \"%w\"", relation.name);
    sqlite3_stmt *select;
    int err = frs_db_prepare_built(source, sql, &select);
    if (err)
        return err;
    err = create_table(copier, relation, select, indexes);
    if (err) {
        sqlite3_finalize(select);
        return err;
    }
    err = frs_db_each(select, copy_row, copier);
    sqlite3_finalize(copier->insert);
    return err;
}

static void add_last_words(const struct frs_export *export, sqlite3_str *sql)
{
    sqlite3_str_appendall(sql, "DELETE FROM meta WHERE key IN ('readme', 'chunk_count');");
    frs_vec_each(line, &export->damage.words)
        sqlite3_str_appendf(sql,
                            "INSERT INTO notes(kind, count, message) VALUES ('problem', 1, %Q);"
                            "UPDATE meta SET value = 0 WHERE key = 'complete';",
                            line->bytes);
    sqlite3_str_appendall(sql, "PRAGMA analysis_limit = 1000; ANALYZE; COMMIT");
}

static int copy_relations(struct copier *copier)
{
    sqlite3 *source;
    int err = frs_sql_open(copier->export->trace, &source);
    if (!err)
        err = frs_db_run(copier->db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    sqlite3_str *rest = sqlite3_str_new(copier->db);
    for (size_t i = 0; !err && frs_sql_relation(i).name; i++) {
        if (frs_sql_relation(i).is_stored || !copier->export->omits_views)
            err = copy_relation(copier, source, frs_sql_relation(i), rest);
    }
    add_last_words(copier->export, rest);
    if (!err)
        return frs_db_run_built(copier->db, rest);
    sqlite3_free(sqlite3_str_finish(rest));
    return err;
}

int frs_export_sqlite(struct frs_export *export, const char *path)
{
    struct copier copier = {.export = export};
    /* No one else opens a draft, and its file system may have no locks. */
    int err = frs_db_open(path, SQLITE_OPEN_READWRITE, "unix-none", &copier.db);
    if (!err)
        err = copy_relations(&copier);
    sqlite3_close(copier.db);
    return err;
}
