/*
 * A query's result, held by column in Arrow's layout so that it can be handed over with no copy.
 *
 * SQLite gives each value its own type, and Arrow each column. So a column takes the first of these
 * that holds all its values: 64-bit integers, doubles, text, bytes.
 */
#pragma once

#include <stdatomic.h>

#include "common/vec.h"
#include "schema/database.h"

/* In the order in which a column is widened. */
enum frs_value_type {
    FRS_VALUE_NULL,
    FRS_VALUE_INTEGER,
    FRS_VALUE_REAL,
    FRS_VALUE_TEXT,
    FRS_VALUE_BYTES,
};

union frs_cell {
    int64_t integer; /* of text and bytes, an offset: row i lies from cell i to cell i + 1 */
    double real;
};

struct frs_result_column {
    char *name;
    enum frs_value_type type;
    int64_t null_count;
    FRS_VEC(uint8_t) validity; /* a bit for each row, which is 0 for NULL */
    FRS_VEC(union frs_cell) cells;
    FRS_VEC(char) bytes;
};

struct frs_rows {
    atomic_int references;
    int64_t count;
    int column_count;
    struct frs_result_column columns[];
};

/* Steps the statement to its end. No column is left with the type NULL. */
int frs_rows_read(sqlite3_stmt *statement, struct frs_rows **out);

/* From any thread. The last release frees them. */
struct frs_rows *frs_rows_retain(struct frs_rows *rows);
void frs_rows_release(struct frs_rows *rows);

static inline bool frs_has_value(const struct frs_result_column *column, int64_t row)
{
    return (size_t)row / 8 >= column->validity.count ||
           column->validity.items[row / 8] >> (row % 8) & 1;
}
