/*
 * What the Python package calls through ctypes; python/freshet/_native.py has the same list. It
 * uses no header of Python's, so that one build serves every version.
 */
#include "analysis/sql/sql.h"
#include "common/jobs.h"
#include "python/native/arrow.h"

enum {
    STEPS_BETWEEN_CHECKS = 1000
};

#define API(result, name, parameters)  \
    FRS_EXPORT result name parameters; \
    result name parameters

API(const char *, frs_python_error, (void))
{
    return frs_error_message();
}

API(int, frs_python_open, (const char *path, struct frs_trace **trace))
{
    return frs_trace_open(path, trace);
}

API(void, frs_python_close, (struct frs_trace * trace))
{
    frs_trace_close(trace);
}

API(bool, frs_python_is_emulated, (const struct frs_trace *trace))
{
    return frs_trace_is_emulated(trace);
}

API(bool, frs_python_is_lossy, (const struct frs_trace *trace))
{
    return frs_trace_is_lossy(trace);
}

/* Finalise *statement whatever this returns. */
API(int, frs_python_prepare, (struct frs_trace * trace, const char *sql, sqlite3_stmt **statement))
{
    sqlite3 *db;
    sqlite3_stmt *next = NULL;
    int err = frs_sql_open(trace, &db);
    /* SQLite would take a misspelt "column" for a string. */
    if (!err)
        sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (!err && sqlite3_prepare_v2(db, sql, -1, statement, &sql) != SQLITE_OK)
        err = frs_db_fail(db);
    else if (!err &&
             (!*statement || sqlite3_prepare_v2(db, sql, -1, &next, NULL) != SQLITE_OK || next))
        err = frs_fail(-EINVAL, "a query is exactly one SQL statement");
    sqlite3_finalize(next);
    return err;
}

API(void, frs_python_finalize, (sqlite3_stmt * statement))
{
    sqlite3_finalize(statement);
}

API(int, frs_python_parameter_count, (sqlite3_stmt * statement))
{
    return sqlite3_bind_parameter_count(statement);
}

/* Parameters count from 1. A bare question mark has no name. */
API(const char *, frs_python_parameter_name, (sqlite3_stmt * statement, int index))
{
    return sqlite3_bind_parameter_name(statement, index);
}

static int check_binding(int code)
{
    return code == SQLITE_OK ? 0 : frs_fail(-EINVAL, "%s", sqlite3_errstr(code));
}

API(int, frs_python_bind_integer, (sqlite3_stmt * statement, int index, int64_t value))
{
    return check_binding(sqlite3_bind_int64(statement, index, value));
}

API(int, frs_python_bind_real, (sqlite3_stmt * statement, int index, double value))
{
    return check_binding(sqlite3_bind_double(statement, index, value));
}

API(int, frs_python_bind_bytes,
    (sqlite3_stmt * statement, int index, const char *bytes, int64_t size, bool is_text))
{
    return check_binding(
        is_text ? sqlite3_bind_text64(statement, index, bytes, size, SQLITE_TRANSIENT, SQLITE_UTF8)
                : sqlite3_bind_blob64(statement, index, bytes, size, SQLITE_TRANSIENT));
}

static int is_stopped(void *stop)
{
    return *(atomic_int *)stop;
}

/* Gives up soon after another thread sets *stop. Queries that run at once share the latest `jobs`.
 */
API(int, frs_python_run,
    (sqlite3_stmt * statement, int jobs, atomic_int *stop, struct frs_rows **rows))
{
    sqlite3 *db = sqlite3_db_handle(statement);
    frs_jobs.count = jobs;
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_stopped, stop);
    int err = frs_rows_read(statement, rows);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    return err;
}

API(void, frs_python_release, (struct frs_rows * rows))
{
    frs_rows_release(rows);
}

API(int64_t, frs_python_row_count, (const struct frs_rows *rows))
{
    return rows->count;
}

/* NULL past the last. */
API(const char *, frs_python_column_name, (const struct frs_rows *rows, int column))
{
    return column < rows->column_count ? rows->columns[column].name : NULL;
}

/* Returns the value's type, and points to it. */
API(int, frs_python_value,
    (const struct frs_rows *rows, int index, int64_t row, const void **value, int64_t *size))
{
    const struct frs_result_column *column = &rows->columns[index];
    const union frs_cell *cell = &column->cells.items[row];
    bool is_number = column->type < FRS_VALUE_TEXT;
    *value = is_number ? (const void *)cell : column->bytes.items + cell->integer;
    *size = is_number ? (int64_t)sizeof *cell : cell[1].integer - cell->integer;
    return (int)(frs_has_value(column, row) ? column->type : FRS_VALUE_NULL);
}

/* Every process that loads this library has an interpreter, which defines them. */
#pragma weak PyCapsule_New
#pragma weak PyCapsule_GetPointer
#pragma weak PyErr_NoMemory
void *PyCapsule_New(void *pointer, const char *name, void (*destroy)(void *capsule));
void *PyCapsule_GetPointer(void *capsule, const char *name);
void *PyErr_NoMemory(void);

static const char capsule_name[] = "arrow_array_stream";

static void free_stream(struct ArrowArrayStream *stream)
{
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static void destroy_capsule(void *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, capsule_name));
}

/* A new reference. The caller holds the interpreter's lock. */
API(void *, frs_python_capsule, (struct frs_rows * rows))
{
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    if (!stream || frs_arrow_export(rows, stream)) {
        free(stream);
        return PyErr_NoMemory();
    }
    void *capsule = PyCapsule_New(stream, capsule_name, destroy_capsule);
    if (!capsule)
        free_stream(stream);
    return capsule;
}
