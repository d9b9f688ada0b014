#include "schema/import/select.h"

#include <stdio.h>

#include "schema/untrusted.h"

static int explain(int err)
{
    if (err == -EBADMSG)
        frs_error_prefix("cut off or damaged");
    return err;
}

/* Each join with a string would multiply the rows. */
static int check_string_ids(sqlite3 *db)
{
    int64_t repeats = 0;
    int err =
        frs_db_has(db, "StringIds", "id")
            ? frs_db_read_int(db, "SELECT count(id) - count(DISTINCT id) FROM StringIds", &repeats)
            : 0;
    return !err && repeats ? frs_fail(-EBADMSG, "its strings' ids repeat") : err;
}

int frs_select_open(const char *path, sqlite3 **db)
{
    int err = frs_untrusted_open(path, db);
    if (!err) {
        sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, FRS_MAX_VALUE_BYTES);
        err = frs_untrusted_check_tables(*db);
    }
    return explain(err ? err : check_string_ids(*db));
}

int frs_select_sql(sqlite3 *db, const char *sql, frs_select_visitor *visit, void *context)
{
    sqlite3_stmt *statement;
    int err = sql ? frs_db_prepare(db, sql, &statement) : frs_fail_memory();
    return explain(err ? err : frs_db_each(statement, visit, context));
}

int frs_select_count(sqlite3 *db, const char *table, int64_t *rows)
{
    char *sql = sqlite3_mprintf("SELECT count(*) FROM \"%w\"", table);
    int err = sql ? frs_db_read_int(db, sql, rows) : frs_fail_memory();
    sqlite3_free(sql);
    return err;
}

int frs_select(sqlite3 *db, const char *table, const char *columns, frs_select_visitor *visit,
               void *context)
{
    if (!frs_db_has(db, table, NULL))
        return 0;
    sqlite3_str *sql = sqlite3_str_new(db), *joins = sqlite3_str_new(db);
    sqlite3_str_appendall(sql, "SELECT");
    char word[64];
    for (int i = 0, length; sscanf(columns, "%63s%n", word, &length) == 1; i++, columns += length) {
        bool is_string = *word == '$';
        const char *column = word + is_string;
        sqlite3_str_appendall(sql, i ? ", " : " ");
        if (!frs_db_has(db, table, column) ||
            (is_string && !frs_db_has(db, "StringIds", "value"))) {
            sqlite3_str_appendall(sql, "NULL");
        } else if (is_string) {
            sqlite3_str_appendf(sql, "s%d.value", i);
            sqlite3_str_appendf(joins, " LEFT JOIN StringIds s%d ON s%d.id = t.\"%w\"", i, i,
                                column);
        } else {
            sqlite3_str_appendf(sql, "t.\"%w\"", column);
        }
    }
    sqlite3_str_appendf(sql, " FROM \"%w\" t%z", table, sqlite3_str_finish(joins));
    char *text = sqlite3_str_finish(sql);
    int err = frs_select_sql(db, text, visit, context);
    sqlite3_free(text);
    return err;
}

int64_t frs_select_int(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? FRS_NULL
                                                           : sqlite3_column_int64(row, column);
}

const char *frs_select_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}
