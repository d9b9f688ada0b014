#include "python/native/rows.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/output/text.h"
#include "analysis/sql/sql.h"

static int add_bytes(struct frs_result_column *column, const void *bytes, size_t size)
{
    if (frs_vec_reserve(&column->bytes, column->bytes.count + size + 1))
        return -ENOMEM;
    if (size)
        memcpy(column->bytes.items + column->bytes.count, bytes, size);
    column->bytes.count += size;
    return frs_vec_push(&column->cells, (union frs_cell){(int64_t)column->bytes.count});
}

/* Turns the numbers so far into text, with NULLs of no length. */
static int spell_out(struct frs_result_column *column, int64_t rows)
{
    union frs_cell *numbers = column->cells.items;
    memset(&column->cells, 0, sizeof column->cells);
    int err = add_bytes(column, "", 0);
    for (int64_t row = 0; !err && row < rows; row++) {
        char text[32] = "";
        if (frs_has_value(column, row) && column->type == FRS_VALUE_INTEGER)
            snprintf(text, sizeof text, "%" PRId64, numbers[row].integer);
        else if (frs_has_value(column, row))
            sqlite3_snprintf(sizeof text, text, "%!.15g", numbers[row].real);
        err = add_bytes(column, text, strlen(text));
    }
    free(numbers);
    return err;
}

/* Most columns of a wide table are all NULL. They hold nothing until now, then untouched pages. */
static int add_nulls(struct frs_result_column *column, int64_t rows)
{
    column->cells.capacity = (column->cells.count = rows) + 1;
    column->validity.capacity = (column->validity.count = (rows + 7) / 8) + 1;
    column->cells.items = calloc(column->cells.capacity, sizeof *column->cells.items);
    column->validity.items = calloc(column->validity.capacity, 1);
    column->null_count = rows;
    if (!column->cells.items || !column->validity.items)
        return frs_fail_memory();
    if (rows % 8)
        column->validity.items[rows / 8] = (uint8_t)(UINT8_MAX << rows % 8);
    return 0;
}

/* Rows since the last NULL have no bits yet. */
static int extend_validity(struct frs_result_column *column, int64_t rows)
{
    int err = 0;
    while (!err && (int64_t)column->validity.count * 8 < rows)
        err = frs_vec_push(&column->validity, UINT8_MAX);
    return err;
}

static int add_null(struct frs_result_column *column, int64_t row)
{
    if (extend_validity(column, row + 1))
        return -ENOMEM;
    column->validity.items[row / 8] &= ~(1 << row % 8);
    column->null_count++;
    return frs_vec_push(&column->cells, (union frs_cell){(int64_t)column->bytes.count});
}

static int widen(struct frs_result_column *column, enum frs_value_type type, int64_t rows)
{
    if (column->type == FRS_VALUE_NULL && add_nulls(column, rows))
        return -ENOMEM;
    int err = column->type < FRS_VALUE_TEXT && type >= FRS_VALUE_TEXT ? spell_out(column, rows) : 0;
    for (int64_t row = 0; column->type == FRS_VALUE_INTEGER && type == FRS_VALUE_REAL && row < rows;
         row++)
        column->cells.items[row].real = (double)column->cells.items[row].integer;
    column->type = type;
    return err;
}

/* Arrow's text must be UTF-8, and a name in a trace need not be. */
static int add_text(struct frs_result_column *column, sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    size_t size = sqlite3_value_bytes(value);
    if (!text)
        return frs_fail_memory();
    if (frs_text_is_ascii(text, size))
        return add_bytes(column, text, size);
    char *valid = frs_text_escape(FRS_TEXT_PLAIN, text);
    int err = valid ? add_bytes(column, valid, strlen(valid)) : frs_fail_memory();
    free(valid);
    return err;
}

static int add_value(struct frs_result_column *column, sqlite3_value *value, int64_t row)
{
    static const enum frs_value_type types[] = {[SQLITE_NULL] = FRS_VALUE_NULL,
                                                [SQLITE_INTEGER] = FRS_VALUE_INTEGER,
                                                [SQLITE_FLOAT] = FRS_VALUE_REAL,
                                                [SQLITE_TEXT] = FRS_VALUE_TEXT,
                                                [SQLITE_BLOB] = FRS_VALUE_BYTES};
    enum frs_value_type type = types[sqlite3_value_type(value)];
    if (type == FRS_VALUE_NULL)
        return column->type == FRS_VALUE_NULL ? 0 : add_null(column, row);
    if (type > column->type && widen(column, type, row))
        return -ENOMEM;
    if (column->type == FRS_VALUE_INTEGER)
        return frs_vec_push(&column->cells, (union frs_cell){sqlite3_value_int64(value)});
    if (column->type == FRS_VALUE_REAL)
        return frs_vec_push(&column->cells, (union frs_cell){.real = sqlite3_value_double(value)});
    if (type != FRS_VALUE_BYTES)
        return add_text(column, value);
    const void *bytes = sqlite3_value_blob(value);
    return add_bytes(column, bytes, sqlite3_value_bytes(value));
}

/* With no value to go by, the declared type does, so that a query's types do not depend on its
 * rows. */
static int finish_column(struct frs_result_column *column, sqlite3_stmt *statement, int index,
                         int64_t rows)
{
    const char *declared = sqlite3_column_decltype(statement, index);
    bool is_text = declared && strcmp(declared, "TEXT") == 0;
    column->name = frs_sql_column_name(statement, index);
    if (!column->name)
        return frs_fail_memory();
    return column->type == FRS_VALUE_NULL
               ? widen(column, is_text ? FRS_VALUE_TEXT : FRS_VALUE_INTEGER, rows)
               : extend_validity(column, rows);
}

static void free_rows(struct frs_rows *rows)
{
    for (int i = 0; i < rows->column_count; i++) {
        sqlite3_free(rows->columns[i].name);
        frs_vec_free(&rows->columns[i].validity);
        frs_vec_free(&rows->columns[i].cells);
        frs_vec_free(&rows->columns[i].bytes);
    }
    free(rows);
}

int frs_rows_read(sqlite3_stmt *statement, struct frs_rows **out)
{
    int code = sqlite3_step(statement);
    int count = sqlite3_column_count(statement);
    struct frs_rows *rows = calloc(1, sizeof *rows + count * sizeof *rows->columns);
    if (!rows)
        return frs_fail_memory();
    rows->references = 1;
    rows->column_count = count;
    int err = 0;
    for (; !err && code == SQLITE_ROW; code = sqlite3_step(statement), rows->count++) {
        for (int i = 0; !err && i < count; i++)
            err = add_value(&rows->columns[i], sqlite3_column_value(statement, i), rows->count);
    }
    if (!err && code != SQLITE_DONE)
        err = frs_db_fail(sqlite3_db_handle(statement));
    for (int i = 0; !err && i < count; i++)
        err = finish_column(&rows->columns[i], statement, i, rows->count);
    if (err)
        free_rows(rows);
    else
        *out = rows;
    return err;
}

struct frs_rows *frs_rows_retain(struct frs_rows *rows)
{
    rows->references++;
    return rows;
}

void frs_rows_release(struct frs_rows *rows)
{
    if (--rows->references == 0)
        free_rows(rows);
}
