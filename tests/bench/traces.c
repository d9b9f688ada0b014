/* Counting, exporting and collecting the traces that benchmarks use. */
#include <stdlib.h>
#include <sys/resource.h>

#include "schema/database.h"
#include "tests/bench/bench.h"

int64_t frs_bench_rows(const char *trace)
{
    return frs_query_int(trace,
                         "SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM ops) + "
                         "(SELECT count(*) FROM ranges)");
}

static int add_statement(sqlite3_stmt *row, void *script)
{
    sqlite3_str_appendf(script, "DROP INDEX \"%w\";", sqlite3_column_text(row, 0));
    return 0;
}

void frs_bench_export(const char *trace, const char *path)
{
    frs_assert_status(FRESHET("export", trace, "--to=sqlite", "--no-views", "-f", "-o", path), 0);
    sqlite3 *db;
    sqlite3_stmt *indexes;
    frs_assert_ok(sqlite3_open(path, &db));
    frs_assert_ok(frs_db_prepare(
        db, "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL", &indexes));
    sqlite3_str *script = sqlite3_str_new(db);
    sqlite3_str_appendall(script, "PRAGMA synchronous = OFF;");
    frs_assert_ok(frs_db_each(indexes, add_statement, script));
    sqlite3_str_appendall(script, "VACUUM");
    frs_assert_ok(frs_db_run_built(db, script));
    sqlite3_close(db);
}

static double children_cpu_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

double frs_bench_feed(const char *trace, const char *pace, const char *path)
{
    const char *digest = "SELECT count(*), sum(end_ns - start_ns) FROM calls UNION ALL "
                         "SELECT count(*), sum(end_ns - start_ns) FROM ops UNION ALL "
                         "SELECT count(*), sum(end_ns - start_ns) FROM ranges";
    double before = children_cpu_seconds();
    struct frs_run run = RUN(UNDER_FRESHET(path), frs_built("tests/bench/feeder"), trace, pace);
    double seconds = children_cpu_seconds() - before - strtod(run.out, NULL) / 1e9;
    frs_assert_status(run, 0);
    ck_assert_str_eq(frs_query(path, digest), frs_query(trace, digest));
    return seconds;
}

void frs_bench_assert_timed(const char *trace)
{
    ck_assert_str_eq(frs_query(trace, "SELECT count(*) > 1000, count(end_ns) = count(*) FROM ops"),
                     "1,1");
}
