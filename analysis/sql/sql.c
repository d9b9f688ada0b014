#include "analysis/explain/views.h"
#include "analysis/sql/tables.h"
#include "schema/read/connection.h"

static const char *const summary_tables[] = {"meta", "kernel_totals", "api_totals"};

struct frs_relation frs_sql_relation(size_t index)
{
    if (index < FRS_TABLE_COUNT)
        return (struct frs_relation){frs_tables[index].name, true};
    index -= FRS_TABLE_COUNT;
    if (index < FRS_COUNT(summary_tables))
        return (struct frs_relation){summary_tables[index], true};
    index -= FRS_COUNT(summary_tables);
    for (size_t i = 0; frs_derived_tables[i] != &frs_table_process_focus; i++) {
        if (i == index)
            return (struct frs_relation){frs_derived_tables[i]->name, false};
    }
    return (struct frs_relation){0};
}

static void free_views(void *views)
{
    frs_views_close(views);
    free(views);
}

/* All of it is TEMP: the file holds facts only, so a corrected rule also corrects old traces. */
static int install(sqlite3 *db, struct frs_trace *trace, void (*release)(void *trace),
                   struct frs_views **out)
{
    if (sqlite3_create_module_v2(db, "freshet_chunked", &frs_chunked_module, trace, release))
        return frs_db_fail(db);
    struct frs_views *views = *out = calloc(1, sizeof *views);
    if (!views)
        return frs_fail_memory();
    views->whole.trace = trace;
    if (sqlite3_create_module_v2(db, "freshet_derived", &frs_derived_module, views, free_views))
        return frs_db_fail(db);
    int err = frs_sql_add_functions(db);
    if (err)
        return err;
    sqlite3_str *sql = sqlite3_str_new(db);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        if (frs_tables[table].is_chunked)
            sqlite3_str_appendf(sql, "CREATE VIRTUAL TABLE temp.%s USING freshet_chunked;",
                                frs_tables[table].name);
    }
    /* An earlier trace lacks this table. It is a view, since nothing may be written. */
    if (!frs_db_has(db, "windows", NULL))
        sqlite3_str_appendall(sql, "CREATE TEMP VIEW windows(id, process_id, start_ns, end_ns) AS "
                                   "SELECT id, id, id, id FROM main.processes WHERE 0;");
    for (size_t i = 0; frs_derived_tables[i] != &frs_table_process_focus; i++)
        sqlite3_str_appendf(sql, "CREATE VIRTUAL TABLE temp.%s USING freshet_derived;",
                            frs_derived_tables[i]->name);
    return frs_db_run_built(db, sql);
}

static bool is_installed(sqlite3 *db)
{
    return sqlite3_exec(db, "SELECT 1 FROM temp.graph_edges LIMIT 0", NULL, NULL, NULL) ==
           SQLITE_OK;
}

int frs_sql_open_with_views(struct frs_trace *trace, sqlite3 **db, struct frs_views **views)
{
    *db = frs_trace_connection(trace);
    /* ATTACH and VACUUM INTO would let a query reach other files. */
    sqlite3_limit(*db, SQLITE_LIMIT_ATTACHED, 0);
    return install(*db, trace, NULL, views);
}

int frs_sql_open(struct frs_trace *trace, sqlite3 **db)
{
    struct frs_views *unused;
    *db = frs_trace_connection(trace);
    return is_installed(*db) ? 0 : frs_sql_open_with_views(trace, db, &unused);
}

static void close_trace(void *trace)
{
    frs_trace_close(trace);
}

int frs_sql_adopt(sqlite3 *db, struct frs_trace *trace)
{
    struct frs_views *unused;
    if (!is_installed(db))
        return install(db, trace, close_trace, &unused);
    frs_trace_close(trace);
    return 0;
}

char *frs_sql_column_name(sqlite3_stmt *statement, int column)
{
    const char *name = sqlite3_column_name(statement, column);
    int uses = 1;
    for (int i = 0; i < column; i++)
        uses += sqlite3_stricmp(sqlite3_column_name(statement, i), name) == 0;
    return uses > 1 ? sqlite3_mprintf("%s:%d", name, uses) : sqlite3_mprintf("%s", name);
}
