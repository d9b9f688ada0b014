/* SQLite, as the reader and the writer use it. Failures become Freshet errors. */
#pragma once

/* In the extension, calls go to the SQLite of the program that loaded it. */
#ifdef FRS_SQLITE_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#include "common/error.h"

enum {
    FRS_APPLICATION_ID = 0x46525348, /* "FRSH" */
    FRS_FORMAT_VERSION = 2,
};

/* Leaves the connection's last error as the message, and returns an errno for it. */
int frs_db_fail(sqlite3 *db);

/* Opens a file by its plain name. `vfs` may be NULL. Close *db whatever this returns. */
int frs_db_open(const char *path, int flags, const char *vfs, sqlite3 **db);

int frs_db_run(sqlite3 *db, const char *sql);
int frs_db_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement);
/* The same for SQL that was built up, which it frees. */
int frs_db_prepare_built(sqlite3 *db, sqlite3_str *sql, sqlite3_stmt **statement);
int frs_db_run_built(sqlite3 *db, sqlite3_str *sql);

/* Runs a statement that gives no rows, and resets it. */
int frs_db_finish(sqlite3_stmt *statement);
/* Runs a statement that gives one integer. */
int frs_db_read_int(sqlite3 *db, const char *sql, int64_t *value);

/* Calls `visit` on each row until it fails, and then finalises the statement. */
int frs_db_each(sqlite3_stmt *statement, int (*visit)(sqlite3_stmt *row, void *context),
                void *context);

/* Whether the file has this table, and the column if that is not NULL. A NULL `db` has nothing. */
bool frs_db_has(sqlite3 *db, const char *table, const char *column);

/* FRS_NULL is NULL. */
void frs_db_bind_int(sqlite3_stmt *statement, int parameter, int64_t value);
