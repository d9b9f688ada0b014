/* Reads a stranger's SQLite file, in which any table or column may be missing. */
#pragma once

#include "schema/database.h"

/* As frs_untrusted_open(). Close *db whatever this returns. */
int frs_select_open(const char *path, sqlite3 **db);

/* Gets each row. Anything but 0 ends the scan and is its result. */
typedef int frs_select_visitor(sqlite3_stmt *row, void *context);

/*
 * Visits the rows of a table, if it is there. `columns` are names with spaces between; a missing
 * one is NULL. "$name" is a column of Nsight Systems' string ids, and gives the string.
 */
int frs_select(sqlite3 *db, const char *table, const char *columns, frs_select_visitor *visit,
               void *context);

int frs_select_sql(sqlite3 *db, const char *sql, frs_select_visitor *visit, void *context);
int frs_select_count(sqlite3 *db, const char *table, int64_t *rows);

/* FRS_NULL for NULL. */
int64_t frs_select_int(sqlite3_stmt *row, int column);
const char *frs_select_text(sqlite3_stmt *row, int column);
