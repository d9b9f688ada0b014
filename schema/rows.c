#include "schema/rows.h"

#include <string.h>

#include "common/error.h"

#define TYPE_INT .is_text = false
#define TYPE_TEXT .is_text = true
#define TYPE_WORD(list) .vocabulary = &list
#define DESCRIBE_COLUMN(column, type, how) \
    {.name = #column, .storage = FRS_STORAGE_##how, TYPE_##type},
#define NULL_FIELD(column, type, how) .column = FRS_NULL,

#define DEFINE_ROW(table, name, row, COLUMNS, form)                              \
    const struct frs_##row##_row frs_null_##row = {COLUMNS(NULL_FIELD)};         \
    static const struct frs_column row##_columns[] = {COLUMNS(DESCRIBE_COLUMN)}; \
    _Static_assert(FRS_COUNT(row##_columns) <= FRS_MAX_COLUMNS, name " has too many columns");
FRS_TABLES(DEFINE_ROW)

#define FORM_PLAIN false
#define FORM_CHUNKED true
#define DESCRIBE_TABLE(table, name, row, COLUMNS, form) \
    [table] = {name, row##_columns, FRS_COUNT(row##_columns), FORM_##form},
const struct frs_table_info frs_tables[FRS_TABLE_COUNT] = {FRS_TABLES(DESCRIBE_TABLE)};

int frs_column_named(enum frs_table table, const char *name)
{
    for (int i = 0; i < frs_tables[table].column_count; i++) {
        if (strcmp(frs_tables[table].columns[i].name, name) == 0)
            return i;
    }
    return -1;
}

int frs_column_stored_as(enum frs_table table, enum frs_storage storage)
{
    for (int i = 0; i < frs_tables[table].column_count; i++) {
        if (frs_tables[table].columns[i].storage == storage)
            return i;
    }
    return -1;
}

int frs_check_text_length(size_t length)
{
    if (length > FRS_MAX_TEXT_BYTES)
        return frs_fail(-E2BIG, "a name of %zu bytes is over the limit of 1 MiB", length);
    return 0;
}

const char *frs_column_sql_type(const struct frs_column *column)
{
    return frs_column_shows_text(column) ? "TEXT" : "INTEGER";
}

int frs_chunked_table_named(const char *name)
{
    for (int table = 0; name && table < FRS_TABLE_COUNT; table++) {
        if (frs_tables[table].is_chunked && strcmp(frs_tables[table].name, name) == 0)
            return table;
    }
    return -1;
}
