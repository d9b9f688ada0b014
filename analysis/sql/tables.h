/* What the virtual tables, views and functions share. */
#pragma once

#include "analysis/sql/sql.h"
#include "schema/cursor.h"

/* Its auxiliary pointer is the trace, and a table's name tells which one it is. */
extern const sqlite3_module frs_chunked_module;
/* Likewise, with a struct frs_analysis. */
extern const sqlite3_module frs_derived_module;

int frs_sql_add_functions(sqlite3 *db);

/* In rows. The margin keeps a lookup cheaper than a scan, however small the table. */
static inline double frs_sql_scan_cost(const struct frs_trace *trace, enum frs_table table)
{
    return (double)frs_trace_count(trace, table) + 100;
}

/* Passes a Freshet error, with its message, to SQLite. */
int frs_sql_status(sqlite3_vtab *table, int err);

/* Declares a virtual table with these columns, followed by `more`, which is SQL. */
int frs_sql_declare(sqlite3 *db, const struct frs_column *columns, int count, const char *more);

void frs_sql_result(sqlite3_context *context, const struct frs_trace *trace,
                    const struct frs_column *column, int64_t value);

/* The integers x for which "x COMPARISON value" holds, as SQLite compares them. */
struct frs_bounds frs_sql_bounds(int comparison, sqlite3_value *value);
