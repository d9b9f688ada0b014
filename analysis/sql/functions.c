/* demangle(name) and short_name(name). */
#include <string.h>

#include "analysis/sql/tables.h"
#include "common/dictionary.h"
#include "schema/names.h"

/* A trace has few names and many rows, so each result is kept, up to a limit. */
enum {
    MAX_KEPT_BYTES = 16 << 20,
    BYTES_PER_ENTRY = 100
};

struct renamer {
    char *(*rename)(const char *name);
    struct frs_dictionary names;
    FRS_VEC(char *) results;
    size_t bytes;
};

static void forget(struct renamer *renamer)
{
    frs_vec_each(result, &renamer->results)
        free(*result);
    frs_vec_free(&renamer->results);
    frs_dictionary_free(&renamer->names);
    renamer->bytes = 0;
}

static void free_renamer(void *renamer)
{
    forget(renamer);
    free(renamer);
}

static const char *renamed(struct renamer *renamer, const char *name, size_t length)
{
    if (renamer->bytes > MAX_KEPT_BYTES)
        forget(renamer);
    int64_t index = frs_dictionary_add(&renamer->names, name, length);
    if (index >= 0 && (size_t)index < renamer->results.count)
        return renamer->results.items[index];
    char *result = index < 0 ? NULL : renamer->rename(name);
    if (!result || frs_vec_push(&renamer->results, result)) {
        free(result);
        forget(renamer);
        return NULL;
    }
    renamer->bytes += length + strlen(result) + BYTES_PER_ENTRY;
    return result;
}

static void call_renamer(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    const char *name = (const char *)sqlite3_value_text(argv[0]);
    if (!name)
        return;
    const char *result = renamed(sqlite3_user_data(context), name, sqlite3_value_bytes(argv[0]));
    if (result)
        sqlite3_result_text(context, result, -1, SQLITE_TRANSIENT);
    else
        sqlite3_result_error_nomem(context);
}

static int add_renamer(sqlite3 *db, const char *name, char *(*rename)(const char *name))
{
    struct renamer *renamer = calloc(1, sizeof *renamer);
    if (!renamer)
        return frs_fail_memory();
    renamer->rename = rename;
    int code = sqlite3_create_function_v2(db, name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, renamer,
                                          call_renamer, NULL, NULL, free_renamer);
    return code == SQLITE_OK ? 0 : frs_db_fail(db);
}

int frs_sql_add_functions(sqlite3 *db)
{
    int err = add_renamer(db, "demangle", frs_demangle);
    return err ? err : add_renamer(db, "short_name", frs_short_name);
}
