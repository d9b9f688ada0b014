/* The public tables, views and functions of a trace, in SQL. */
#pragma once

#include "schema/database.h"
#include "schema/trace.h"

/* The trace's own read-only connection, with all of them. It lasts until the trace is closed. */
int frs_sql_open(struct frs_trace *trace, sqlite3 **db);

/* The same for its first use. It lends the views, to be focused before a query. */
struct frs_views;
int frs_sql_open_with_views(struct frs_trace *trace, sqlite3 **db, struct frs_views **views);

/* Adds them to another connection on the same file, which takes the trace over, even on failure. */
int frs_sql_adopt(sqlite3 *db, struct frs_trace *trace);

/*
 * For sqlite3_free(); NULL if memory ran out. A repeated name gets a number, "id:2", or a JSON
 * reader or a DataFrame would keep one of the columns only.
 */
char *frs_sql_column_name(sqlite3_stmt *statement, int column);

struct frs_relation {
    const char *name;
    /* False for those that are worked out from the others on use, such as deps and the views. */
    bool is_stored;
};

/* Each public table and view, for index 0, 1... until the name is NULL. */
struct frs_relation frs_sql_relation(size_t index);
