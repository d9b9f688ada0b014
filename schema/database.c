#include "schema/database.h"

#include <string.h>

/* Only the file remembers why a COMMIT failed: the log, or else the main one. */
static int last_file_errno(sqlite3 *db)
{
    int system_errno = 0;
    sqlite3_file *log = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log && log->pMethods)
        log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &system_errno);
    if (system_errno <= 0)
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &system_errno);
    return system_errno;
}

int frs_db_fail(sqlite3 *db)
{
    int code = sqlite3_errcode(db) & 0xff;
    int system_errno = sqlite3_system_errno(db);
    if (code == SQLITE_IOERR && system_errno <= 0)
        system_errno = last_file_errno(db);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_errno > 0)
        return frs_fail(-system_errno, "%s", strerror(system_errno));
    frs_error_set("%s", sqlite3_errmsg(db));
    switch (code) {
    case SQLITE_NOMEM:
        return -ENOMEM;
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_NOTADB:
        return -EMEDIUMTYPE;
    case SQLITE_CORRUPT:
        return -EBADMSG;
    case SQLITE_TOOBIG:
        return frs_fail(-EBADMSG, "a value is over the limit of %d MiB",
                        sqlite3_limit(db, SQLITE_LIMIT_LENGTH, -1) >> 20);
    case SQLITE_ERROR:
        return -EINVAL;
    default:
        return -EIO;
    }
}

int frs_db_open(const char *path, int flags, const char *vfs, sqlite3 **db)
{
    /* SQLite gives ":memory:" and "file:..." a meaning of their own. */
    char *name = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
    *db = NULL;
    if (!name)
        return frs_fail_memory();
    int code = sqlite3_open_v2(name, db, flags | SQLITE_OPEN_NOMUTEX, vfs);
    sqlite3_free(name);
    return code == SQLITE_OK ? 0 : frs_db_fail(*db);
}

int frs_db_run(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : frs_db_fail(db);
}

int frs_db_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement)
{
    return sqlite3_prepare_v2(db, sql, -1, statement, NULL) == SQLITE_OK ? 0 : frs_db_fail(db);
}

int frs_db_prepare_built(sqlite3 *db, sqlite3_str *sql, sqlite3_stmt **statement)
{
    char *text = sqlite3_str_finish(sql);
    int err = text ? frs_db_prepare(db, text, statement) : frs_fail_memory();
    sqlite3_free(text);
    return err;
}

int frs_db_run_built(sqlite3 *db, sqlite3_str *sql)
{
    char *text = sqlite3_str_finish(sql);
    int err = text ? frs_db_run(db, text) : frs_fail_memory();
    sqlite3_free(text);
    return err;
}

int frs_db_finish(sqlite3_stmt *statement)
{
    int err =
        sqlite3_step(statement) == SQLITE_DONE ? 0 : frs_db_fail(sqlite3_db_handle(statement));
    sqlite3_reset(statement);
    return err;
}

int frs_db_each(sqlite3_stmt *statement, int (*visit)(sqlite3_stmt *row, void *context),
                void *context)
{
    int err = 0;
    for (int code; !err && (code = sqlite3_step(statement)) != SQLITE_DONE;) {
        err = code == SQLITE_ROW ? visit(statement, context)
                                 : frs_db_fail(sqlite3_db_handle(statement));
        /* A value that could not be fetched looks like NULL to the visitor. */
        if (sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
            err = frs_fail_memory();
    }
    sqlite3_finalize(statement);
    return err;
}

static int keep_int(sqlite3_stmt *row, void *value)
{
    *(int64_t *)value = sqlite3_column_int64(row, 0);
    return 0;
}

int frs_db_read_int(sqlite3 *db, const char *sql, int64_t *value)
{
    sqlite3_stmt *statement;
    *value = FRS_NULL;
    int err = frs_db_prepare(db, sql, &statement);
    return err ? err : frs_db_each(statement, keep_int, value);
}

void frs_db_bind_int(sqlite3_stmt *statement, int parameter, int64_t value)
{
    if (value == FRS_NULL)
        sqlite3_bind_null(statement, parameter);
    else
        sqlite3_bind_int64(statement, parameter, value);
}

/* If memory runs out this says yes, since a wrong no would silently leave data out. */
bool frs_db_has(sqlite3 *db, const char *table, const char *column)
{
    return db && sqlite3_table_column_metadata(db, "main", table, column, NULL, NULL, NULL, NULL,
                                               NULL) != SQLITE_ERROR;
}
