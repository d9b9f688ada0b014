/* A virtual table must answer as an ordinary table with the same rows does. */
#include "analysis/sql/sql.h"
#include "schema/chunk/series.h"
#include "tests/analysis/scene.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

static sqlite3 *open_with_copies(struct frs_trace *trace)
{
    sqlite3 *db;
    frs_assert_ok(frs_sql_open(trace, &db));
    frs_assert_ok(frs_db_run(db, "CREATE TEMP TABLE plain_ops AS SELECT id, start_ns, end_ns, "
                                 "stream_id, call_id, kind FROM ops;"
                                 "CREATE TEMP TABLE plain_calls AS SELECT * FROM calls;"
                                 "CREATE TEMP TABLE plain_ranges AS SELECT * FROM ranges"));
    return db;
}

static int64_t answer(sqlite3 *db, const char *sql)
{
    int64_t value;
    frs_assert_ok(frs_db_read_int(db, sql, &value));
    return value;
}

static const char *random_condition(uint64_t *seed, int64_t op_count)
{
    static const char *const columns[] = {"id",        "start_ns", "end_ns",
                                          "stream_id", "call_id",  "kind"};
    static const char *const comparisons[] = {"=", "<", "<=", ">", ">=", "<>", "IS"};
    static const char *const odd_values[] = {"NULL",
                                             "'kernel'",
                                             "'KERNEL' COLLATE NOCASE",
                                             "'17'",
                                             "x'00'",
                                             "2",
                                             "1.0",
                                             "1e300",
                                             "-1e300",
                                             "9223372036854775807",
                                             "-9223372036854775808"};
    const char *column = columns[frs_random(seed, FRS_COUNT(columns))];
    const char *comparison = comparisons[frs_random(seed, FRS_COUNT(comparisons))];
    if (frs_random(seed, 3) == 0)
        return frs_test_format("%s %s %s", column, comparison,
                               odd_values[frs_random(seed, FRS_COUNT(odd_values))]);
    long number = (long)frs_random(seed, op_count) * (frs_random(seed, 2) ? 100 : 1);
    return frs_test_format("%s %s %ld%s", column, comparison, number,
                           frs_random(seed, 3) ? "" : ".5");
}

FRS_TEST(any_filter_passes_the_same_rows)
{
    enum {
        OPS = FRS_CHUNK_ROWS + 900
    };
    frs_write_sample("t.db", OPS);
    struct frs_trace *trace = frs_must_open("t.db");
    sqlite3 *db = open_with_copies(trace);
    uint64_t seed = 1;
    int matches = 0;
    for (int round = 0; round < 300; round++) {
        const char *where = random_condition(&seed, OPS);
        if (round % 2)
            where = frs_test_format("%s %s %s", where, round % 3 ? "AND" : "OR",
                                    random_condition(&seed, OPS));
        int64_t sum = answer(db, frs_test_format("SELECT sum(id) FROM ops WHERE %s", where));
        ck_assert_msg(
            sum == answer(db, frs_test_format("SELECT sum(id) FROM plain_ops WHERE %s", where)),
            "%s", where);
        matches += sum > 0;
    }
    ck_assert_int_gt(matches, 50);
    frs_trace_close(trace);
}

FRS_TEST(joins_on_stored_and_derived_ids_find_the_same_rows)
{
    enum {
        LAUNCHES = FRS_CHUNK_ROWS + 500
    };
    static const char *const joins[][3] = {
        {"calls", "ops", "b.call_id = a.id"},        {"ops", "calls", "b.id = a.call_id"},
        {"ranges", "calls", "b.range_id = a.id"},    {"ranges", "ranges", "b.parent_id = a.id"},
        {"calls", "ops", "b.start_ns = a.start_ns"},
    };
    struct frs_sketch *s = scene_begin();
    uint64_t seed = 2;
    for (int64_t i = 0; i < LAUNCHES; i++) {
        int64_t start_us = 2 * (i + (int64_t)frs_random(&seed, 900));
        struct frs_op_row *op = frs_sketch_kernel(s, 3, 2 * i, start_us, start_us + 1);
        if (i % 50 == 0)
            op->start_ns = op->end_ns = FRS_NULL;
        if (i % 10 == 0)
            frs_sketch_range(s, "r", 1, 2 * i, 2 * i + (i % 100 ? 9 : 150));
    }
    frs_sketch_write(s);
    struct frs_trace *trace = frs_must_open("t.db");
    sqlite3 *db = open_with_copies(trace);
    for (size_t i = 0; i < FRS_COUNT(joins); i++) {
        int64_t sums[2];
        for (int plain = 0; plain < 2; plain++)
            sums[plain] = answer(
                db, frs_test_format("SELECT sum(a.id * b.id) FROM %s%s a CROSS JOIN %s%s b ON %s",
                                    plain ? "plain_" : "", joins[i][0], plain ? "plain_" : "",
                                    joins[i][1], joins[i][2]));
        ck_assert_msg(sums[0] == sums[1] && sums[0] > 0, "%s", joins[i][2]);
    }
    frs_trace_close(trace);
}

FRS_TEST(a_lookup_reads_only_the_chunks_that_can_match)
{
    frs_write_sample("t.db", 2 * FRS_CHUNK_ROWS);
    frs_tamper("t.db", "UPDATE chunks SET data = x'00' WHERE id = 2");
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ops WHERE start_ns <= 1e3"), 10);
    ck_assert_str_eq(frs_query("t.db", "SELECT name FROM ops WHERE id = 5"), "k2");
    frs_assert_refused(FRESHET("query", "t.db", "SELECT sum(id) FROM ops"), "chunk 2 of ops");
}
