#include <string.h>

#include "schema/chunk/series.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

static void assert_open_fails(const char *path, int code, const char *cause)
{
    struct frs_trace *trace;
    ck_assert_int_eq(frs_trace_open(path, &trace), code);
    frs_assert_contains(frs_error_message(), cause);
    frs_assert_contains(frs_error_message(), path);
}

FRS_TEST(what_is_no_trace_is_named_as_such)
{
    assert_open_fails("absent.db", -ENOENT, "No such file");
    assert_open_fails(".", -EMEDIUMTYPE, "not a Freshet trace");
    frs_write_text("empty.db", "");
    assert_open_fails("empty.db", -EMEDIUMTYPE, "not a Freshet trace");
    frs_write_text("text.db", "hello, this is some text");
    assert_open_fails("text.db", -EMEDIUMTYPE, "not a Freshet trace");
    frs_tamper("other.db", "CREATE TABLE meta(key, value)");
    assert_open_fails("other.db", -EMEDIUMTYPE, "not a Freshet trace");
}

FRS_TEST(a_file_cut_anywhere_is_refused)
{
    frs_write_sample("t.db", 3000);
    size_t size;
    const char *bytes = frs_read_file("t.db", &size);
    for (size_t kept = 16; kept < size; kept += kept < 256 ? 16 : 256) {
        frs_write_file("cut.db", bytes, kept);
        assert_open_fails("cut.db", -EBADMSG, "cut off");
    }
}

static const struct {
    const char *sql;
    int code;
    const char *cause;
} tamperings[] = {
    {"UPDATE meta SET value = 99 WHERE key = 'format_version'", -ENOTSUP, "version is 99"},
    {"DELETE FROM chunks", -EBADMSG, "0 chunks"},
    {"UPDATE text_blocks SET checksum = 1", -EBADMSG, "names"},
    {"DROP TABLE threads", -EBADMSG, "threads"},
    {"DROP TABLE threads; CREATE VIEW threads AS SELECT 1 AS id", -EBADMSG, "view"},
    {"ALTER TABLE threads ADD COLUMN x AS (1 + 1)", -EBADMSG, "generated"},
};

FRS_TEST_LOOP(tampering_is_refused_on_opening, FRS_COUNT(tamperings))
{
    frs_write_sample("t.db", 10);
    frs_tamper("t.db", tamperings[_i].sql);
    assert_open_fails("t.db", tamperings[_i].code, tamperings[_i].cause);
}

static int count_row(const void *row, void *count)
{
    (void)row;
    ++*(size_t *)count;
    return 0;
}

static void count_report(const char *message, size_t rows, void *count)
{
    (void)rows;
    frs_assert_contains(message, "chunk 2 of ops");
    ++*(size_t *)count;
}

FRS_TEST_LOOP(a_damaged_chunk_is_named_and_can_be_skipped, 2)
{
    frs_write_sample("t.db", 2 * FRS_CHUNK_ROWS + 5);
    const char *part = _i ? "head" : "data";
    frs_tamper("t.db",
               frs_test_format("UPDATE chunks SET %s = substr(%s, 2) WHERE id = 2", part, part));
    struct frs_trace *trace = frs_must_open("t.db");
    size_t rows = 0;
    ck_assert_int_eq(frs_trace_scan(trace, FRS_TABLE_OPS, count_row, &rows), -EBADMSG);
    frs_assert_contains(frs_error_message(), "chunk 2 of ops");

    size_t reports = 0;
    rows = 0;
    frs_trace_skip_damage(trace, count_report, &reports);
    frs_assert_ok(frs_trace_scan(trace, FRS_TABLE_OPS, count_row, &rows));
    ck_assert_uint_eq(rows, FRS_CHUNK_ROWS + 5);
    ck_assert_uint_eq(reports, 1);
    frs_trace_close(trace);
}

FRS_TEST(a_flipped_bit_never_gives_a_wrong_op)
{
    enum {
        OPS = 2000
    };
    frs_write_sample("t.db", OPS);
    size_t size;
    char *bytes = frs_read_file("t.db", &size);
    uint64_t seed = 1;
    int refusals = 0;
    for (int round = 0; round < 400; round++) {
        size_t at = frs_random(&seed, size);
        char bit = (char)(1 << frs_random(&seed, 8));
        bytes[at] ^= bit;
        frs_write_file("flipped.db", bytes, size);
        bytes[at] ^= bit;
        struct frs_trace *trace = NULL;
        size_t rows = 0;
        if (frs_trace_open("flipped.db", &trace) ||
            frs_trace_scan(trace, FRS_TABLE_OPS, count_row, &rows))
            refusals++;
        else
            frs_assert_sample(trace, OPS);
        frs_trace_close(trace);
    }
    ck_assert_int_gt(refusals, 0);
}
