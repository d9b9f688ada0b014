/*
 * The tables that are worked out from the schedule graph, and kept once a query has read them:
 *
 *     SELECT cause, sum(idle_ns) FROM idle_causes GROUP BY cause;
 *
 * Equality on a number is served by an index, which is made on first use.
 */
#include <string.h>

#include "analysis/explain/views.h"
#include "analysis/sql/tables.h"
#include "common/search.h"

/* Plan 0 reads every row; plan n looks up column n - 1. */
enum {
    FULL_SCAN = 0
};

struct table {
    sqlite3_vtab base;
    struct frs_views *views;
    size_t number; /* among them */
    const struct frs_derived_table *definition;
    const struct frs_derivation *rows;
    size_t row_count;
    size_t *indexes[FRS_MAX_COLUMNS];
};

struct scan {
    sqlite3_vtab_cursor base;
    const size_t *order; /* NULL: as derived */
    size_t position;
    size_t end;
};

static int connect_table(sqlite3 *db, void *views, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message)
{
    (void)argc;
    const struct frs_derived_table *const *definition = frs_derived_tables;
    while (*definition && strcmp((*definition)->name, argv[2]) != 0)
        definition++;
    if (!*definition) {
        *message = sqlite3_mprintf("a trace has no view %s", argv[2]);
        return SQLITE_ERROR;
    }
    int code = frs_sql_declare(db, (*definition)->columns, (*definition)->column_count, "");
    if (code != SQLITE_OK)
        return code;
    struct table *table = malloc(sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    *table = (struct table){
        .views = views, .number = definition - frs_derived_tables, .definition = *definition};
    table->rows = &table->views->tables[table->number].rows;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    struct table *table = (struct table *)base;
    for (int i = 0; i < FRS_MAX_COLUMNS; i++)
        free(table->indexes[i]);
    free(table);
    return SQLITE_OK;
}

/* A lookup by op or call finds a few rows. One by anything else may find most of them. */
static double rows_per_key(const struct frs_column *column, double all)
{
    bool is_fine = strstr(column->name, "op_id") || strstr(column->name, "_op") ||
                   strstr(column->name, "call_id");
    return is_fine ? 4 : FRS_MIN(40, all / 2);
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    const struct table *table = (struct table *)base;
    table->views->tables[table->number].is_wanted = true;
    double all = frs_sql_scan_cost(table->views->whole.trace, FRS_TABLE_OPS);
    int best = -1;
    plan->estimatedCost = all;
    for (int i = 0; i < plan->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
        if (!constraint->usable || constraint->op != SQLITE_INDEX_CONSTRAINT_EQ ||
            constraint->iColumn < 0)
            continue;
        const struct frs_column *column = &table->definition->columns[constraint->iColumn];
        if (!column->is_text && !column->vocabulary &&
            rows_per_key(column, all) < plan->estimatedCost) {
            best = i;
            plan->estimatedCost = rows_per_key(column, all);
        }
    }
    plan->estimatedRows = (sqlite3_int64)plan->estimatedCost;
    if (best >= 0) {
        plan->idxNum = plan->aConstraint[best].iColumn + 1;
        plan->aConstraintUsage[best].argvIndex = 1;
    }
    return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    (void)base;
    struct scan *scan = calloc(1, sizeof *scan);
    *out = (sqlite3_vtab_cursor *)scan;
    return *out ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_scan(sqlite3_vtab_cursor *scan)
{
    free(scan);
    return SQLITE_OK;
}

struct key_column {
    const struct frs_derivation *rows;
    int column;
};

static int64_t cell(const struct frs_derivation *rows, size_t row, int column)
{
    return rows->cells.items[row * rows->width + column];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct key_column *key = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int by_key = FRS_COMPARE(cell(key->rows, a, key->column), cell(key->rows, b, key->column));
    return by_key ? by_key : FRS_COMPARE(a, b);
}

static int look_up(struct table *table, struct scan *scan, int column, struct frs_bounds wanted)
{
    if (!table->indexes[column]) {
        size_t *order = calloc(table->row_count + 1, sizeof *order);
        if (!order)
            return frs_fail_memory();
        for (size_t i = 0; i < table->row_count; i++)
            order[i] = i;
        qsort_r(order, table->row_count, sizeof *order, compare_rows,
                &(struct key_column){table->rows, column});
        table->indexes[column] = order;
    }
    scan->order = table->indexes[column];
    scan->position = scan->end = FRS_COUNT_LEADING(
        i, table->row_count, cell(table->rows, scan->order[i], column) < wanted.min);
    while (scan->end < table->row_count &&
           cell(table->rows, scan->order[scan->end], column) <= wanted.max)
        scan->end++;
    return 0;
}

static int start_scan(sqlite3_vtab_cursor *base, int plan, const char *text, int argc,
                      sqlite3_value **argv)
{
    (void)text;
    (void)argc;
    struct table *table = (struct table *)base->pVtab;
    struct scan *scan = (struct scan *)base;
    int err = frs_views_derive(table->views, table->number);
    table->row_count = err ? 0 : table->rows->cells.count / table->rows->width;
    *scan = (struct scan){.base = *base, .end = table->row_count};
    if (!err && plan != FULL_SCAN)
        err = look_up(table, scan, plan - 1, frs_sql_bounds(SQLITE_INDEX_CONSTRAINT_EQ, argv[0]));
    return frs_sql_status(base->pVtab, err);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    ((struct scan *)base)->position++;
    return SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base)
{
    const struct scan *scan = (struct scan *)base;
    return scan->position >= scan->end;
}

static size_t current_row(const struct scan *scan)
{
    return scan->order ? scan->order[scan->position] : scan->position;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    const struct table *table = (struct table *)base->pVtab;
    const struct frs_column *column = &table->definition->columns[index];
    int64_t value = cell(table->rows, current_row((struct scan *)base), index);
    if (!column->is_text)
        frs_sql_result(context, table->views->whole.trace, column, value);
    else if (value != FRS_NULL)
        sqlite3_result_text(context, table->views->whole.texts.words.items[value].bytes, -1,
                            SQLITE_STATIC);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)current_row((struct scan *)base) + 1;
    return SQLITE_OK;
}

const sqlite3_module frs_derived_module = {
    .xCreate = connect_table,
    .xConnect = connect_table,
    .xBestIndex = choose_plan,
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xOpen = open_scan,
    .xClose = close_scan,
    .xFilter = start_scan,
    .xNext = next_row,
    .xEof = at_end,
    .xColumn = read_column,
    .xRowid = read_rowid,
};
