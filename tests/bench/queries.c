/* SQL on a compressed trace, against the same SQL on its plain, indexed export. */
#include "analysis/sql/sql.h"
#include "tests/bench/bench.h"

struct query {
    const char *sql; /* :part is a random fraction from 0 to 0.999 */
    int repeats;
    const char *baseline_path;
    bool baseline_is_plain;
    uint64_t seeds[2];
};

static int discard(sqlite3_stmt *row, void *context)
{
    (void)row;
    (void)context;
    return 0;
}

/* Each measurement has a new connection, so that it starts with nothing decoded. */
static double time_query(void *context, bool is_baseline)
{
    struct query *query = context;
    const char *path = is_baseline ? query->baseline_path : "big.db";
    struct frs_trace *trace = NULL;
    sqlite3 *db = NULL;

    if (is_baseline && query->baseline_is_plain) {
        frs_assert_ok(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL));
    } else {
        frs_assert_ok(frs_trace_open(path, &trace));
        frs_assert_ok(frs_sql_open(trace, &db));
    }
    frs_assert_ok(frs_db_run(db, "SELECT 1 FROM ops LIMIT 0"));
    double opened = frs_bench_seconds();
    for (int i = 0; i < query->repeats; i++) {
        sqlite3_stmt *statement;
        frs_assert_ok(frs_db_prepare(db, query->sql, &statement));
        sqlite3_bind_double(statement, 1,
                            (double)frs_random(&query->seeds[is_baseline], 999000) / 1e6);
        frs_assert_ok(frs_db_each(statement, discard, NULL));
    }
    double ms = (frs_bench_seconds() - opened) * 1e3 / query->repeats;
    if (trace)
        frs_trace_close(trace);
    else
        sqlite3_close(db);
    return ms;
}

static void against_plain(const char *what, double target, int repeats, const char *sql)
{
    struct frs_comparison comparison = {what,   "the plain export", "ms",
                                        target, .rounds = 3,        .measure = time_query};
    frs_bench_compare(&comparison,
                      &(struct query){sql, repeats, "plain.db", .baseline_is_plain = true});
}

FRS_TEST(queries)
{
    frs_bench_repeat("kineto/a100_nccl.json.gz", frs_bench_ops(), "big.db");
    frs_bench_repeat("kineto/a100_nccl.json.gz", frs_bench_ops() / 100, "small.db");
    frs_assert_status(FRESHET("export", "big.db", "--to=sqlite", "--no-views", "-o", "plain.db"),
                      0);
    long span_ns = frs_query_int("big.db", "SELECT max(end_ns) FROM ops");

    against_plain("Full scan with an aggregate", 1, 1,
                  "SELECT count(*), sum(end_ns - start_ns) FROM ops");
    against_plain("A 0.1% time window", 1.2, 40,
                  frs_test_format("SELECT count(*), sum(end_ns - start_ns) FROM ops WHERE start_ns "
                                  "BETWEEN :part * %ld AND (:part + 0.001) * %ld",
                                  span_ns, span_ns));
    against_plain(
        "ops joined to calls", 1, 1,
        "SELECT avg(o.start_ns - c.start_ns) FROM ops o CROSS JOIN calls c ON c.id = o.call_id");
    against_plain(
        "calls joined to ops", 1, 1,
        "SELECT avg(o.start_ns - c.start_ns) FROM calls c CROSS JOIN ops o ON o.call_id = c.id");
    against_plain("One row by a random id", 120, 100,
                  frs_test_format("SELECT * FROM ops WHERE id = 1 + CAST(:part * %ld AS INTEGER)",
                                  (long)frs_bench_ops()));
    struct frs_comparison top = {"Top kernels", "a trace 100 times smaller", "ms", 1.5,
                                 .rounds = 9,   .measure = time_query};
    frs_bench_compare(
        &top, &(struct query){"SELECT name, total_ns FROM kernel_totals ORDER BY 2 DESC LIMIT 10",
                              100, .baseline_path = "small.db"});

    struct frs_run scan = FRESHET("query", "big.db",
                                  "SELECT c.api, count(*), sum(o.end_ns - o.start_ns) FROM ops o "
                                  "JOIN calls c ON c.id = o.call_id GROUP BY 1");
    frs_assert_status(scan, 0);
    frs_bench_figure("Memory of a grouped join of all ops and calls", (double)scan.peak_kib / 1024,
                     "MB", 256);
}
