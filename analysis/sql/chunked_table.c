/*
 * The compressed tables, read in place:
 *
 *     SELECT name, end_ns - start_ns FROM ops WHERE start_ns BETWEEN 1e9 AND 2e9;
 *
 * SQLite makes no index for a virtual table, so every comparison on a number is served here.
 */
#include <string.h>

#include "analysis/sql/tables.h"
#include "schema/nesting.h"

/* Columns worked out on use come after the stored ones, and this is their place among them. */
enum {
    ENCLOSING_RANGE,
    CALL_KIND
};

/* A plan is text, two characters for each argument: its column and its comparison. */
enum {
    PLAN_BASE = '0',
    MAX_ARGUMENTS = FRS_MAX_FILTERS / 2
};

/* Guesses for the planner. They need only rank the plans: a lookup, a window, a scan. */
enum {
    ROWS_PER_REFERENCE = 3, /* to one id, as of ops to their call */
    ROWS_PER_RANGE = 30,
};
#define SHARE_PER_SHAPE (1.0 / 3)
#define SHARE_PER_BOUND 0.25
#define SHARE_PER_FURTHER_TEST 0.7

struct table {
    sqlite3_vtab base;
    struct frs_trace *trace;
    enum frs_table table;
    const struct frs_table_info *info;
};

struct scan {
    sqlite3_vtab_cursor base;
    struct frs_cursor *cursor;
};

static const char *derived_columns(enum frs_table table)
{
    if (table == FRS_TABLE_CALLS)
        return ", range_id INTEGER, kind TEXT";
    return table == FRS_TABLE_RANGES ? ", parent_id INTEGER" : "";
}

static int connect_table(sqlite3 *db, void *trace, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message)
{
    (void)argc;
    int number = frs_chunked_table_named(argv[2]);
    if (number < 0) {
        *message = sqlite3_mprintf("a trace has no table %s", argv[2]);
        return SQLITE_ERROR;
    }
    const struct frs_table_info *info = &frs_tables[number];
    int code = frs_sql_declare(db, info->columns, info->column_count, derived_columns(number));
    if (code != SQLITE_OK)
        return code;
    struct table *table = malloc(sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    *table = (struct table){.trace = trace, .table = number, .info = info};
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* About how many rows pass a constraint, or 0 if it is left to SQLite. */
static double rows_passing(const struct table *table, sqlite3_index_info *plan, int index)
{
    const struct sqlite3_index_constraint *constraint = &plan->aConstraint[index];
    int op = constraint->op;
    bool is_equality = op == SQLITE_INDEX_CONSTRAINT_EQ;
    bool is_bound = op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE ||
                    op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE;
    if (!constraint->usable || constraint->iColumn < 0 || !(is_equality || is_bound))
        return 0;
    if (constraint->iColumn >= table->info->column_count)
        return is_equality && constraint->iColumn == table->info->column_count + ENCLOSING_RANGE
                   ? ROWS_PER_RANGE
                   : 0;

    const struct frs_column *column = &table->info->columns[constraint->iColumn];
    double all = frs_sql_scan_cost(table->trace, table->table);
    if (column->is_text || (column->vocabulary && !is_equality) ||
        (column->vocabulary && sqlite3_stricmp(sqlite3_vtab_collation(plan, index), "BINARY") != 0))
        return 0;
    if (is_bound)
        return all * SHARE_PER_BOUND;
    if (frs_storage_is_shape(column->storage))
        return all * SHARE_PER_SHAPE;
    return constraint->iColumn == 0 ? 1 : ROWS_PER_REFERENCE;
}

/* The usable constraint that passes fewest rows and is not in the plan yet; -1 if none is left. */
static int narrowest_unused(const struct table *table, sqlite3_index_info *plan)
{
    int best = -1;
    for (int i = 0; i < plan->nConstraint; i++) {
        double rows = plan->aConstraintUsage[i].argvIndex ? 0 : rows_passing(table, plan, i);
        if (rows > 0 && (best < 0 || rows < rows_passing(table, plan, best)))
            best = i;
    }
    return best;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    const struct table *table = (struct table *)base;
    char text[2 * MAX_ARGUMENTS + 1] = "";
    double rows = frs_sql_scan_cost(table->trace, table->table);
    for (int count = 0, next; count < MAX_ARGUMENTS && (next = narrowest_unused(table, plan)) >= 0;
         count++) {
        int column = plan->aConstraint[next].iColumn;
        rows = count ? FRS_MAX(rows * SHARE_PER_FURTHER_TEST, 1) : rows_passing(table, plan, next);
        text[2 * count] = (char)(PLAN_BASE + column);
        text[2 * count + 1] = (char)(PLAN_BASE + plan->aConstraint[next].op);
        plan->aConstraintUsage[next].argvIndex = count + 1;
        plan->aConstraintUsage[next].omit = column < table->info->column_count;
    }
    plan->estimatedRows = (sqlite3_int64)rows;
    plan->estimatedCost = rows + 2;
    plan->idxStr = sqlite3_mprintf("%s", text);
    plan->needToFreeIdxStr = true;
    return plan->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_scan(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    const struct table *table = (struct table *)base;
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan || frs_cursor_open(table->trace, table->table, &scan->cursor)) {
        free(scan);
        return SQLITE_NOMEM;
    }
    *out = &scan->base;
    return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base)
{
    frs_cursor_close(((struct scan *)base)->cursor);
    free(base);
    return SQLITE_OK;
}

struct filters {
    struct frs_filter items[FRS_MAX_FILTERS];
    size_t count;
};

static void add_filter(struct filters *filters, int column, struct frs_bounds wanted)
{
    for (size_t i = 0; i < filters->count; i++) {
        struct frs_bounds *known = &filters->items[i].wanted;
        if (filters->items[i].column == column) {
            *known = (struct frs_bounds){FRS_MAX(known->min, wanted.min),
                                         FRS_MIN(known->max, wanted.max)};
            return;
        }
    }
    filters->items[filters->count++] = (struct frs_filter){column, wanted};
}

/* What lies in a range starts during it. SQLite then checks which of those rows do. */
static int filter_by_range(const struct table *table, sqlite3_value *value, struct filters *filters)
{
    struct frs_bounds ids = frs_sql_bounds(SQLITE_INDEX_CONSTRAINT_EQ, value);
    struct frs_range_row range;
    int err = ids.min > ids.max ? -ENOENT
                                : frs_trace_find(table->trace, FRS_TABLE_RANGES, ids.min, &range);
    struct frs_bounds starts = FRS_NO_BOUNDS;
    if (!err)
        starts = (struct frs_bounds){range.start_ns,
                                     range.end_ns == FRS_NULL ? INT64_MAX : range.end_ns};
    add_filter(filters, frs_column_stored_as(table->table, FRS_STORAGE_START), starts);
    return err == -ENOENT ? 0 : err;
}

static int start_scan(sqlite3_vtab_cursor *base, int number, const char *plan, int argc,
                      sqlite3_value **argv)
{
    (void)number;
    const struct table *table = (struct table *)base->pVtab;
    struct filters filters;
    filters.count = 0;
    int err = 0;
    for (int i = 0; !err && i < argc; i++) {
        int column = plan[2 * i] - PLAN_BASE;
        if (column >= table->info->column_count) {
            err = filter_by_range(table, argv[i], &filters);
        } else if (table->info->columns[column].vocabulary) {
            const char *text = (const char *)sqlite3_value_text(argv[i]);
            int64_t word = frs_word_number(table->info->columns[column].vocabulary, text);
            add_filter(&filters, column, (struct frs_bounds){word, word});
        } else {
            add_filter(&filters, column, frs_sql_bounds(plan[2 * i + 1] - PLAN_BASE, argv[i]));
        }
    }
    if (!err)
        err = frs_cursor_seek(((struct scan *)base)->cursor, filters.items, filters.count);
    return frs_sql_status(base->pVtab, err);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    int err = frs_cursor_next(((struct scan *)base)->cursor);
    return err ? frs_sql_status(base->pVtab, err) : SQLITE_OK;
}

static int at_end(sqlite3_vtab_cursor *base)
{
    return frs_cursor_at_end(((struct scan *)base)->cursor);
}

static int find_enclosing_range(const struct table *table, struct frs_cursor *cursor, int64_t *id)
{
    struct frs_range_row row = frs_null_range;
    const struct frs_nesting *nesting;
    int err = frs_trace_nesting(table->trace, &nesting);
    if (!err)
        err = frs_cursor_value(cursor, 0, &row.id);
    if (!err)
        err = frs_cursor_value(cursor, frs_column_stored_as(table->table, FRS_STORAGE_TRACK),
                               &row.thread_id);
    if (!err)
        err = frs_cursor_value(cursor, frs_column_stored_as(table->table, FRS_STORAGE_START),
                               &row.start_ns);
    if (!err)
        err = frs_cursor_value(cursor, frs_column_stored_as(table->table, FRS_STORAGE_END),
                               &row.end_ns);
    if (err)
        return err;
    const struct frs_nested_range *range;
    if (table->table == FRS_TABLE_CALLS) {
        range = frs_nesting_around(nesting, row.thread_id, row.start_ns, row.end_ns);
    } else {
        range = frs_nesting_find(nesting, &row);
        range = range ? frs_nesting_parent(nesting, range) : NULL;
    }
    *id = range ? range->id : FRS_NULL;
    return 0;
}

/* Kept out of read_column(), whose every call would otherwise pay for this one's frame. */
__attribute__((noinline)) static int read_derived(sqlite3_vtab_cursor *base,
                                                  sqlite3_context *context, int derived)
{
    struct frs_cursor *cursor = ((struct scan *)base)->cursor;
    int64_t value = FRS_NULL;
    int err = derived == CALL_KIND
                  ? frs_cursor_value(cursor, FRS_COLUMN(call, action), &value)
                  : find_enclosing_range((struct table *)base->pVtab, cursor, &value);
    if (derived == CALL_KIND)
        sqlite3_result_text(context, frs_word(&frs_call_kinds, frs_action_kind(value)), -1,
                            SQLITE_STATIC);
    else if (value != FRS_NULL)
        sqlite3_result_int64(context, value);
    return frs_sql_status(base->pVtab, err);
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct table *table = (struct table *)base->pVtab;
    if (column >= table->info->column_count)
        return read_derived(base, context, column - table->info->column_count);
    int64_t value;
    int err = frs_cursor_value(((struct scan *)base)->cursor, column, &value);
    if (err)
        return frs_sql_status(base->pVtab, err);
    frs_sql_result(context, table->trace, &table->info->columns[column], value);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = frs_cursor_row_number(((struct scan *)base)->cursor);
    return SQLITE_OK;
}

const sqlite3_module frs_chunked_module = {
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
