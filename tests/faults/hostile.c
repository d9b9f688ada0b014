/* Files made to do harm, opened under a cap of 1 GB of memory. docs/limits.md has the limits. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "schema/chunk/head.h"
#include "schema/database.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

#define CAPPED(...) RUN("prlimit", "--as=1000000000", frs_built("freshet"), __VA_ARGS__)
#define COUNTING(limit) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n " limit ") "
#define COPY_CHUNK(times)                                                                       \
    COUNTING("LIMIT " times)                                                                    \
    "INSERT INTO chunks SELECT i + 9, table_name, checksum, head, data FROM n, chunks; UPDATE " \
    "meta SET value = (SELECT count(*) FROM chunks) WHERE key = 'chunk_count'"

static void write_equal_ops(int count)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    for (struct frs_op_row op = frs_sample_op(writer, 1); count; count--)
        frs_writer_add(writer, FRS_TABLE_OPS, &op);
    frs_assert_ok(frs_writer_finish(writer, true));
}

static const struct {
    int ops;
    const char *change;
    const char *cause;
} oversized[] = {
    {FRS_CHUNK_ROWS, COPY_CHUNK("5000"), "it claims 81936384 rows"},
    {1, COPY_CHUNK("4200"), "more than 4096 of its chunks"},
    {1, "UPDATE chunks SET data = zeroblob(9 << 20)", "over the limit of 8 MiB"},
    {FRS_CHUNK_ROWS, "UPDATE chunks SET data = zeroblob(9 << 20)", "chunk 1 of ops"},
    {1, "INSERT INTO threads(name) VALUES (hex(zeroblob(1 << 20)))", "over the limit of 1 MiB"},
    {1, COUNTING("LIMIT 4096") "INSERT INTO meta SELECT i, 1 FROM n", "more than 4096 keys"},
    {1, "INSERT INTO meta VALUES ('x', zeroblob(9 << 20))", "over the limit of 8 MiB"},
};

FRS_TEST_LOOP(a_trace_past_a_limit_is_refused, FRS_COUNT(oversized))
{
    write_equal_ops(oversized[_i].ops);
    frs_tamper("t.db", oversized[_i].change);
    frs_assert_refused(CAPPED("report", "t.db"), oversized[_i].cause);
}

/* Each block is 2 MiB of names of this length. */
static void replace_names(size_t length, int64_t blocks)
{
    static char block[2 << 20], packed[1 << 16];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (i + 1) % (length + 1) ? 'k' : '\0';
    size_t size = ZSTD_compress(packed, sizeof packed, block, sizeof block, 1);
    char *hex = "";
    for (size_t i = 0; i < size; i++)
        hex = frs_test_format("%s%02hhx", hex, packed[i]);
    frs_tamper("t.db", frs_test_format(COUNTING("LIMIT %" PRId64) "REPLACE INTO text_blocks SELECT "
                                                                  "(i - 1) * %zu, %u, x'%s' FROM n",
                                       blocks, sizeof block / (length + 1),
                                       frs_checksum(packed, size), hex));
}

FRS_TEST_LOOP(names_that_unpack_to_gigabytes_are_refused, 3)
{
    static const size_t lengths[] = {0, 1023, (2 << 20) - 1};
    write_equal_ops(1);
    replace_names(lengths[_i], 1000);
    frs_assert_refused(CAPPED("query", "t.db", "SELECT 1"),
                       _i < 2 ? "names unpack to more than" : "over the limit of 1 MiB");
}

static void write_nested_ranges(const char *path, int64_t depth)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "test", &writer));
    for (int64_t id = 1; id <= depth; id++)
        frs_writer_add(writer, FRS_TABLE_RANGES,
                       &(struct frs_range_row){id, 1, 1, FRS_NULL, id, FRS_NULL, .domain = FRS_NULL,
                                               FRS_NULL, FRS_NULL});
    frs_assert_ok(frs_writer_finish(writer, true));
}

FRS_TEST(ranges_nest_up_to_their_limit)
{
    write_nested_ranges("deep.db", 16384);
    ck_assert_int_eq(frs_query_int("deep.db", "SELECT max(parent_id) FROM ranges"), 16383);
    write_nested_ranges("deeper.db", 16385);
    frs_assert_refused(CAPPED("report", "deeper.db"), "nest more than 16384 deep");
}

/* Each template argument is a pair of the one before it, so the text doubles 33 times. */
FRS_TEST(a_name_that_demangles_without_end_stays_mangled)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char *name = "_Z1f1p1aS_IS0_S0_E";
    for (int i = 1; i < 35; i++)
        name = frs_test_format("%sS_IS%c_S%c_E", name, digits[i], digits[i]);
    write_equal_ops(1);
    ck_assert_str_eq(frs_query("t.db", frs_test_format("SELECT demangle('%s')", name)), name);
    ck_assert_str_eq(frs_query("t.db", frs_test_format("SELECT demangle('%.18s')", name)),
                     "\"f(p, a, p<a, a>)\"");
}

static const char *const imports[][2] = {
    {"ALTER TABLE ops DROP bytes; ALTER TABLE ops ADD bytes AS (length(zeroblob(id)))",
     "generated"},
    {"DROP TABLE threads; CREATE VIRTUAL TABLE threads USING rtree(id, tid, name)", "virtual"},
    {"CREATE TABLE StringIds AS SELECT 1 AS id, 'a' AS value FROM ops", "ids repeat"},
    {"UPDATE ops SET name = zeroblob(9 << 20) WHERE id = 1", "over the limit of 8 MiB"},
};

FRS_TEST_LOOP(an_import_runs_nothing_that_its_input_says, FRS_COUNT(imports))
{
    frs_write_sample("t.db", 3);
    frs_assert_status(FRESHET("export", "t.db", "--to", "sqlite", "-o", "plain.db"), 0);
    frs_tamper("plain.db", imports[_i][0]);
    frs_assert_refused(CAPPED("import", "plain.db", "-o", "out.db"), imports[_i][1]);
}

FRS_TEST(a_zstd_window_that_does_not_fit_in_memory_is_not_called_damage)
{
    /* The magic number; no flags; a window of 2 GiB; a last, raw block that holds "[]". */
    static const char frame[] = "\x28\xb5\x2f\xfd\x00\xa8\x11\x00\x00[]";
    frs_write_file("in", frame, sizeof frame - 1);
    frs_assert_refused(CAPPED("import", "in", "-o", "out.db"), "too much memory");
}

FRS_TEST(a_view_in_a_trace_is_never_run)
{
    frs_write_sample("t.db", 3);
    frs_tamper("t.db", "CREATE VIEW ops AS SELECT 1; CREATE VIEW other AS SELECT 1");
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ops"), 3);
    frs_assert_refused(FRESHET("query", "t.db", "SELECT count(*) FROM other"), "prohibited");
    const char *load = frs_test_format(".load %s", frs_built("libfreshet-sql.so"));
    ck_assert_str_eq(RUN("sqlite3", "t.db", load, "SELECT count(*) FROM ops").out, "3\n");

    frs_tamper("t.db", "DROP TABLE api_totals; CREATE VIEW api_totals AS SELECT * FROM ops");
    frs_assert_contains(
        RUN("sqlite3", "-bail", "t.db", load, "SELECT count(*) FROM api_totals").err, "prohibited");
}

/* Root passes every check of permissions, unless it gives that power up. */
static struct frs_run query_without_privilege(const char *path)
{
    const char *words[] = {"setpriv",
                           "--bounding-set=-all",
                           frs_built("freshet"),
                           "query",
                           path,
                           "--format=csv",
                           "SELECT count(*) AS n FROM ops",
                           NULL};
    return frs_run(words + (geteuid() == 0 ? 0 : 2));
}

/* At rest; as a plain export in WAL mode; and with the log that a kill leaves, but no index. */
FRS_TEST_LOOP(a_file_opens_in_a_read_only_folder_and_nothing_changes, 3)
{
    ck_assert_int_eq(mkdir("folder", 0755), 0);
    frs_write_sample("folder/t.db", 3);
    if (_i == 1) {
        frs_assert_status(FRESHET("export", "folder/t.db", "--to=sqlite", "-o", "plain.db"), 0);
        ck_assert_int_eq(rename("plain.db", "folder/t.db"), 0);
    }
    if (_i > 0)
        frs_tamper("folder/t.db", "PRAGMA journal_mode = WAL");
    if (_i == 2)
        frs_write_text("folder/t.db-wal", "");
    const char *listing = RUN("sh", "-c", "cksum folder/*").out;
    frs_assert_status(RUN("chmod", "-R", "a-w", "folder"), 0);
    struct frs_run run = query_without_privilege("folder/t.db");
    frs_assert_status(RUN("chmod", "-R", "u+w", "folder"), 0);
    frs_assert_status(run, 0);
    ck_assert_str_eq(run.out, "n\n3\n");
    ck_assert_str_eq(RUN("sh", "-c", "cksum folder/*").out, listing);
}
