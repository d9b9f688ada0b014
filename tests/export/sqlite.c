#include <sqlite3.h>
#include <string.h>

#include "tests/export/traces.h"

static const char *export(const char *trace)
{
    frs_assert_status(FRESHET("export", trace, "--to", "sqlite", "-fo", "plain.db"), 0);
    return "plain.db";
}

/* The first cell, as a program with nothing but SQLite sees it. */
static const char *ask(const char *path, const char *sql, int column)
{
    sqlite3 *db;
    sqlite3_stmt *row = NULL;
    int code = sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL);
    ck_assert_msg(!code && !sqlite3_prepare_v2(db, sql, -1, &row, NULL) &&
                      sqlite3_step(row) == SQLITE_ROW,
                  "%s", sqlite3_errmsg(db));
    const char *text = frs_test_format("%s", sqlite3_column_text(row, column));
    sqlite3_finalize(row);
    sqlite3_close(db);
    return text;
}

FRS_TEST(plain_sqlite_has_the_tables_and_views_with_indexes)
{
    const char *trace = frs_ranks_trace(), *plain = export(trace);
    static const char *const queries[] = {
        "SELECT name || api || range_id FROM ops o JOIN calls c ON c.id = call_id WHERE o.id = 6",
        "SELECT sum(from_op * 100 + to_op) FROM deps WHERE reason = 'event'",
        "SELECT count(*) FROM op_ranges",
        "SELECT typeof(value) || value FROM meta WHERE key = 'origin_unix_ns'",
    };
    for (size_t i = 0; i < FRS_COUNT(queries); i++)
        ck_assert_str_eq(ask(plain, queries[i], 0), frs_query(trace, queries[i]));
    ck_assert_str_eq(ask(plain, queries[1], 0), "608");
    frs_assert_contains(ask(plain, "EXPLAIN QUERY PLAN SELECT * FROM ops WHERE call_id = 4", 3),
                        "USING INDEX");
    frs_assert_contains(
        ask(plain, "EXPLAIN QUERY PLAN SELECT * FROM calls WHERE start_ns BETWEEN 1 AND 2", 3),
        "USING INDEX");

    frs_assert_status(FRESHET("export", trace, "--to", "sqlite", "--no-views", "-o", "lean.db"), 0);
    ck_assert_str_eq(
        ask("lean.db", "SELECT group_concat(name) FROM sqlite_master WHERE name IN ('ops', 'deps')",
            0),
        "ops");
}

FRS_TEST_LOOP(plain_sqlite_imports_again_with_equal_rows, 3)
{
    const char *trace = _i == 0   ? frs_ranks_trace()
                        : _i == 1 ? frs_odd_trace("k")
                                  : frs_real_trace("nsys/h100_2proc_2026.sqlite");
    frs_assert_status(FRESHET("import", export(trace), "-o", "again.db"), 0);
    ck_assert(strcmp(frs_sample_dump("again.db"), frs_sample_dump(trace)) == 0);
}

FRS_TEST(names_are_kept_but_for_bytes_that_are_not_utf8)
{
    const char *plain = export(frs_odd_trace("bad\xff\t"));
    ck_assert_str_eq(ask(plain, "SELECT name FROM ops WHERE id = 3", 0), FRS_AWKWARD_NAME);
    ck_assert_str_eq(ask(plain, "SELECT name FROM ops WHERE id = 4", 0), "bad\xef\xbf\xbd\t");
}

FRS_TEST_LOOP(damage_fails_an_export_unless_it_may_be_skipped, 2)
{
    const char *trace = frs_damaged_trace(), *form = _i ? "chrome" : "sqlite";
    frs_assert_refused(FRESHET("export", trace, "--to", form, "-o", "out"), "--skip-damaged");
    ck_assert_str_eq(RUN("ls").out, "0.json\n1.json\nranks.db\n");
    struct frs_run run = FRESHET("export", trace, "--to", form, "-o", "out", "--skip-damaged");
    frs_assert_status(run, 0);
    frs_assert_contains(run.err, "skipped: ");
    frs_assert_rows("out",
                    "SELECT (SELECT count(*) FROM ops), (SELECT count(*) FROM ranges), "
                    "(SELECT count(*) FROM notes WHERE kind = 'problem'), value FROM meta WHERE "
                    "key = 'complete'",
                    "8,0,1,0");
}

FRS_TEST(a_request_that_makes_no_sense_is_refused)
{
    const char *trace = frs_ranks_trace();
    frs_assert_refused(FRESHET("export", trace, "-o", "out"), "--to sqlite or --to chrome");
    frs_assert_refused(FRESHET("export", trace, "--to", "sqlite", "--from", "1ms", "-o", "out"),
                       "go with --to chrome");
    frs_assert_refused(FRESHET("export", trace, "--to", "sqlite", "-o", "0.json"), "-f");
    frs_assert_refused(FRESHET("export", trace, "--to", "sqlite", "-fo", trace),
                       "both an input and the output");
    frs_assert_refused(FRESHET("export", "absent", "--to", "sqlite", "-o", "out"), "absent");
    ck_assert_str_eq(RUN("ls").out, "0.json\n1.json\nranks.db\n");
}
