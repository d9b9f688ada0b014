/*
 * The collector's whole process, against prepared inserts of the same rows into the plain export's
 * tables. Both are in CPU time, so the collector gains nothing from its second thread.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/vec.h"
#include "schema/database.h"
#include "schema/trace.h"
#include "tests/bench/bench.h"

static const enum frs_table tables[] = {FRS_TABLE_CALLS, FRS_TABLE_OPS, FRS_TABLE_RANGES};

struct rows {
    struct frs_trace *trace;
    enum frs_table table; /* being read */
    FRS_VEC(int64_t) cells[FRS_TABLE_COUNT];
    int64_t count;
};

static int keep_row(const void *row, void *context)
{
    struct rows *rows = context;
    int err = 0;
    for (int i = 0; !err && i < frs_tables[rows->table].column_count; i++)
        err = frs_vec_push(&rows->cells[rows->table], ((const int64_t *)row)[i]);
    rows->count++;
    return err;
}

static sqlite3_stmt *create_table(sqlite3 *db, const struct frs_table_info *table)
{
    sqlite3_str *create = sqlite3_str_new(db), *insert = sqlite3_str_new(db);
    sqlite3_str_appendf(create, "CREATE TABLE %s(id INTEGER PRIMARY KEY", table->name);
    sqlite3_str_appendf(insert, "INSERT INTO %s VALUES (?", table->name);
    for (int i = 1; i < table->column_count; i++) {
        sqlite3_str_appendf(create, ", %s", table->columns[i].name);
        sqlite3_str_appendall(insert, ", ?");
    }
    sqlite3_str_appendall(create, ")");
    sqlite3_str_appendall(insert, ")");
    sqlite3_stmt *statement;
    frs_assert_ok(frs_db_run_built(db, create));
    frs_assert_ok(frs_db_prepare_built(db, insert, &statement));
    return statement;
}

static void insert_rows(sqlite3 *db, const struct rows *rows, enum frs_table table)
{
    const struct frs_table_info *info = &frs_tables[table];
    sqlite3_stmt *insert = create_table(db, info);
    int err = 0;
    for (size_t at = 0; !err && at < rows->cells[table].count; at += info->column_count) {
        const int64_t *row = rows->cells[table].items + at;
        for (int i = 0; i < info->column_count; i++) {
            const struct frs_column *column = &info->columns[i];
            if (column->is_text)
                sqlite3_bind_text(insert, i + 1, frs_trace_text(rows->trace, row[i]), -1,
                                  SQLITE_STATIC);
            else if (column->vocabulary)
                sqlite3_bind_text(insert, i + 1, frs_word(column->vocabulary, row[i]), -1,
                                  SQLITE_STATIC);
            else
                frs_db_bind_int(insert, i + 1, row[i]);
        }
        err = frs_db_finish(insert);
    }
    frs_assert_ok(err);
    sqlite3_finalize(insert);
}

static double time_inserts(const struct rows *rows)
{
    sqlite3 *db;
    int64_t start_ns = frs_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    frs_assert_ok(sqlite3_open_v2(
        "rows.db", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    frs_assert_ok(frs_db_run(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));
    for (size_t i = 0; i < FRS_COUNT(tables); i++)
        insert_rows(db, rows, tables[i]);
    frs_assert_ok(frs_db_run(db, "COMMIT"));
    sqlite3_close(db);
    double seconds = (double)(frs_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / FRS_NS_PER_S;
    unlink("rows.db");
    return seconds;
}

static double measure_rate(void *context, bool is_baseline)
{
    const struct rows *rows = context;
    unlink("collected.db");
    double seconds =
        is_baseline ? time_inserts(rows) : frs_bench_feed("big.db", "hurried", "collected.db");
    return (double)rows->count / seconds / 1e6;
}

/* Else the collector's process would be charged for unmapping them, between its fork and exec. */
static void keep_from_children(int64_t *cells, size_t count)
{
    size_t page_bytes = getpagesize();
    size_t skipped = -(uintptr_t)cells % page_bytes;
    if (count * sizeof *cells > skipped + page_bytes)
        madvise((char *)cells + skipped, count * sizeof *cells - skipped - page_bytes,
                MADV_DONTFORK);
}

FRS_TEST(collector)
{
    struct rows rows = {0};
    frs_bench_repeat("kineto/a100_nccl.json.gz", frs_bench_ops() / 16, "big.db");
    frs_assert_ok(frs_trace_open("big.db", &rows.trace));
    for (size_t i = 0; i < FRS_COUNT(tables); i++) {
        rows.table = tables[i];
        frs_assert_ok(frs_trace_scan(rows.trace, rows.table, keep_row, &rows));
        keep_from_children(rows.cells[rows.table].items, rows.cells[rows.table].count);
    }
    struct frs_comparison comparison = {
        frs_test_format("The collector on %ld rows", (long)rows.count),
        "prepared inserts",
        "M rows a CPU second",
        2,
        .is_minimum = true,
        .rounds = 15,
        .measure = measure_rate};
    frs_bench_compare(&comparison, &rows);
    frs_trace_close(rows.trace);
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        frs_vec_free(&rows.cells[table]);
}
