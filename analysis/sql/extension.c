/*
 * libfreshet-sql.so, for any SQLite client:
 *
 *     sqlite3 trace.db '.load libfreshet-sql.so' 'SELECT count(*) FROM ops'
 */
#include "analysis/sql/sql.h"

SQLITE_EXTENSION_INIT1

FRS_EXPORT int sqlite3_extension_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

int sqlite3_extension_init(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    SQLITE_EXTENSION_INIT2(api);
    const char *path = sqlite3_db_filename(db, "main");
    struct frs_trace *trace = NULL;
    int err = path && *path
                  ? frs_trace_open(path, &trace)
                  : frs_fail(-ENOENT, "open a Freshet trace before loading the extension");
    if (!err)
        err = frs_sql_adopt(db, trace);
    if (err)
        *message = sqlite3_mprintf("%s", frs_error_message());
    return err ? SQLITE_ERROR : SQLITE_OK;
}
