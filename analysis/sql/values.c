/* Values and errors, between Freshet and SQLite. */
#include <math.h>

#include "analysis/sql/tables.h"

int frs_sql_status(sqlite3_vtab *table, int err)
{
    if (!err)
        return SQLITE_OK;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", frs_error_message());
    return SQLITE_ERROR;
}

int frs_sql_declare(sqlite3 *db, const struct frs_column *columns, int count, const char *more)
{
    sqlite3_str *builder = sqlite3_str_new(db);
    sqlite3_str_appendall(builder, "CREATE TABLE x(");
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(builder, "%s\"%w\" %s", i ? ", " : "", columns[i].name,
                            frs_column_sql_type(&columns[i]));
    sqlite3_str_appendf(builder, "%s)", more);
    char *sql = sqlite3_str_finish(builder);
    int code = sql ? sqlite3_declare_vtab(db, sql) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return code;
}

void frs_sql_result(sqlite3_context *context, const struct frs_trace *trace,
                    const struct frs_column *column, int64_t value)
{
    if (value == FRS_NULL)
        return;
    if (column->is_text)
        sqlite3_result_text(context, frs_trace_text(trace, value), -1, SQLITE_STATIC);
    else if (column->vocabulary)
        sqlite3_result_text(context, frs_word(column->vocabulary, value), -1, SQLITE_STATIC);
    else
        sqlite3_result_int64(context, value);
}

/* A long double holds every 64-bit integer, and one more at either end. */
static struct frs_bounds between(long double min, long double max)
{
    if (min > max || min > INT64_MAX || max < INT64_MIN)
        return FRS_NO_BOUNDS;
    return (struct frs_bounds){(int64_t)fmaxl(min, INT64_MIN), (int64_t)fminl(max, INT64_MAX)};
}

struct frs_bounds frs_sql_bounds(int comparison, sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    if (type == SQLITE_NULL)
        return FRS_NO_BOUNDS;
    long double number = INFINITY; /* text and blobs sort after all numbers */
    if (type == SQLITE_INTEGER) {
        int64_t integer = sqlite3_value_int64(value);
        if (comparison == SQLITE_INDEX_CONSTRAINT_EQ)
            return (struct frs_bounds){integer, integer};
        number = integer;
    } else if (type == SQLITE_FLOAT) {
        number = sqlite3_value_double(value);
    }
    switch (comparison) {
    case SQLITE_INDEX_CONSTRAINT_GT:
        return between(floorl(number) + 1, INFINITY);
    case SQLITE_INDEX_CONSTRAINT_GE:
        return between(ceill(number), INFINITY);
    case SQLITE_INDEX_CONSTRAINT_LT:
        return between(-INFINITY, ceill(number) - 1);
    case SQLITE_INDEX_CONSTRAINT_LE:
        return between(-INFINITY, floorl(number));
    default:
        return between(ceill(number), floorl(number));
    }
}
