#include <json.h>
#include <string.h>

#include "tests/analysis/scene.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

FRS_TEST(results_come_in_three_formats)
{
    static const char sql[] = "SELECT id, name, bytes, id / 2.0 AS half, id FROM ops WHERE id = 2";
    frs_write_sample("t.db", 3);
    ck_assert_str_eq(FRESHET("query", "t.db", sql).out, "id  name  bytes  half  id:2\n"
                                                        " 2  k2            1.0     2\n");
    ck_assert_str_eq(FRESHET("query", "t.db", sql, "--format=csv").out,
                     "id,name,bytes,half,id:2\n2,k2,,1.0,2\n");
    ck_assert_str_eq(
        FRESHET("query", "t.db", sql, "--format=json").out,
        "[\n{\"id\": 2, \"name\": \"k2\", \"bytes\": null, \"half\": 1.0, \"id:2\": 2}\n]\n");
    ck_assert_str_eq(FRESHET("query", "t.db", "SELECT 1 WHERE 0", "--format=json").out, "[]\n");
    ck_assert_str_eq(FRESHET("query", "t.db", "CREATE TEMP TABLE t(a)", "--format=json").out,
                     "[]\n");
    const char *several = "SELECT 1 AS a; SELECT 1 WHERE 0; SELECT 2 AS b, 3 AS c";
    ck_assert_str_eq(FRESHET("query", "t.db", several, "--format=json").out,
                     "[\n{\"a\": 1},\n{\"b\": 2, \"c\": 3}\n]\n");
    const char *mixed = "SELECT 1 AS mixed, 1 AS number UNION ALL SELECT 'some text', 22";
    ck_assert_str_eq(FRESHET("query", "t.db", mixed).out,
                     "mixed      number\n1               1\nsome text      22\n");
}

FRS_TEST(a_hostile_name_comes_back_through_json)
{
    struct frs_sketch *s = scene_begin();
    frs_sketch_named(s, HOSTILE_NAME, 1, 0, 2, 3);
    frs_sketch_write(s);
    struct json_object *rows =
        json_tokener_parse(FRESHET("query", "t.db", "SELECT name FROM ops", "--format=json").out);
    ck_assert_str_eq(
        json_object_get_string(json_object_object_get(json_object_array_get_idx(rows, 0), "name")),
        "=a\"b',c</title><script>\x1b[31m\n\ufffd&");
    json_object_put(rows);
    ck_assert_ptr_null(strchr(FRESHET("query", "t.db", "SELECT name FROM ops").out, '\x1b'));
}

FRS_TEST(a_script_saved_on_windows_runs_from_a_file_or_standard_input)
{
    frs_write_sample("t.db", 3);
    frs_write_text("q.sql", "\xef\xbb\xbf-- two counts\r\nCREATE TEMP TABLE few AS\r\nSELECT * "
                            "FROM ops WHERE id < 3;\r\n"
                            ".schema events\r\nSELECT count(*) AS n, ';' AS s\r\nFROM few");
    static const char wanted[] =
        "column,type\nid,INTEGER\nprocess_id,INTEGER\nflags,INTEGER\nn,s\n2,\";\"\n";
    ck_assert_str_eq(FRESHET("query", "t.db", "--file", "q.sql", "--format=csv").out, wanted);
    ck_assert_str_eq(
        RUN("sh", "-c", "\"$0\" query t.db --format=csv <q.sql", frs_built("freshet")).out, wanted);
}

FRS_TEST(errors_point_to_the_schema_and_change_nothing)
{
    frs_write_sample("t.db", 3);
    const char *before = RUN("cksum", "t.db").out;
    frs_assert_refused(FRESHET("query", "t.db", "SELECT * FROM kernels"), ".tables");
    frs_assert_refused(FRESHET("query", "t.db", "SELECT duration FROM ops"), ".schema");
    frs_assert_refused(FRESHET("query", "t.db", "DELETE FROM ops"), "read-only");
    frs_assert_refused(FRESHET("query", "t.db", "DROP TABLE meta"), "read-only");
    frs_assert_refused(FRESHET("query", "t.db", "VACUUM INTO 'copy.db'"), "attached");
    frs_assert_contains(frs_query("t.db", ".tables"), "\nops\n");
    ck_assert_str_eq(RUN("cksum", "t.db").out, before);
    ck_assert_str_eq(RUN("ls").out, "t.db\n");
}

FRS_TEST(the_prompt_goes_on_after_an_error_and_keeps_its_history)
{
    frs_write_sample("t.db", 3);
    frs_write_text("typed", "SELECT absent;\nSELECT 40 +\n2 AS answer;\n.quit\n");
    struct frs_run run =
        RUN("HOME=.", "sh", "-c", "script -qec \"'$0' query t.db\" /dev/null <typed",
            frs_built("freshet"));
    frs_assert_status(run, 0);
    frs_assert_contains(run.out, "no such column");
    frs_assert_contains(run.out, "42");
    frs_assert_contains(frs_read_file(".freshet_history", NULL), "absent");
}

FRS_TEST(totals_are_plain_and_agree_with_the_rows)
{
    frs_write_sample("t.db", 100);
    ck_assert_str_eq(
        RUN("sqlite3", "-csv", "-newline", "\n", "t.db",
            "SELECT * FROM kernel_totals ORDER BY name")
            .out,
        frs_test_format(
            "%s\n",
            frs_query("t.db",
                      "SELECT name, count(*), sum(end_ns - start_ns), min(end_ns - start_ns), "
                      "max(end_ns - start_ns) FROM ops GROUP BY 1")));
    frs_assert_contains(RUN("sqlite3", "t.db", "SELECT value FROM meta").out, "libfreshet-sql.so");
}

static const char *extension(void)
{
#ifdef __SANITIZE_ADDRESS__
    frs_test_skip("a sanitized extension cannot be loaded into another program");
#endif
    return frs_built("libfreshet-sql.so");
}

FRS_TEST(the_extension_works_in_the_sqlite3_shell)
{
    frs_write_sample("t.db", 5);
    const char *load = frs_test_format(".load '%s'", extension());
    struct frs_run run =
        RUN("sqlite3", "t.db", load, load, "SELECT count(*), demangle('_Z1fi') FROM ops",
            "SELECT count(*) FROM deps WHERE NOT inferred");
    ck_assert_str_eq(run.out, "5|f(int)\n3\n");
    frs_assert_contains(RUN("sqlite3", ":memory:", load).err, "open a Freshet trace");
}

FRS_TEST(the_extension_works_in_python)
{
    frs_write_sample("t.db", 5);
    if (RUN("python3", "-c", "import sqlite3; sqlite3.Connection.load_extension").status)
        frs_test_skip("needs a Python that can load SQLite extensions");
    struct frs_run run =
        RUN("python3", "-c",
            "import sqlite3, sys\n"
            "db = sqlite3.connect('file:t.db?mode=ro', uri=True)\n"
            "db.enable_load_extension(True)\n"
            "db.load_extension(sys.argv[1])\n"
            "print(db.execute('SELECT name, start_ns FROM ops WHERE id = ?', [4]).fetchall())",
            extension());
    ck_assert_str_eq(run.out, "[('k1', 400)]\n");
}
