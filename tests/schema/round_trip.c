#include <stdlib.h>
#include <string.h>

#include "schema/chunk/series.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

enum {
    PATTERN_COUNT = 8,
    TEXT_COUNT = 5
};

static int64_t random_value(uint64_t *seed, int pattern, int64_t row)
{
    static const int64_t extremes[] = {INT64_MAX, INT64_MIN + 1, 0, -1, FRS_NULL};
    switch (pattern) {
    case 0:
        return FRS_NULL;
    case 1:
        return 42;
    case 2:
        return frs_random(seed, 2) ? FRS_NULL : 7;
    case 3:
        return 1000 * (row + (int64_t)frs_random(seed, 5));
    case 4:
        return (int64_t)frs_random(seed, UINT64_MAX);
    case 5:
        return extremes[frs_random(seed, FRS_COUNT(extremes))];
    case 6:
        return -3 * row;
    default:
        return frs_random(seed, 9) ? (int64_t)frs_random(seed, 4) - 2 : FRS_NULL;
    }
}

static int64_t fit_column(const struct frs_column *column, int64_t value)
{

    if (value == FRS_NULL)
        return value;
    if (column->is_text)
        return llabs(value) % TEXT_COUNT;
    return frs_column_is_time(column) ? value % (FRS_MAX_TIME_NS + 1) : value;
}

struct expectation {
    const int64_t *rows; /* in order of id, from 1 */
    int width;
    int64_t seen;
};

static int differs(const void *row, void *context)
{
    struct expectation *wanted = context;
    wanted->seen++;
    const int64_t *original = wanted->rows + (*(const int64_t *)row - 1) * wanted->width;
    return memcmp(row, original, wanted->width * sizeof *original) != 0;
}

FRS_TEST(any_rows_come_back_exactly)
{
    static const int64_t counts[] = {1, 700, FRS_CHUNK_ROWS + 3};
    for (int round = 0; round < 6 * FRS_TABLE_COUNT; round++) {
        uint64_t seed = round;
        enum frs_table table = round / 6;
        if (!frs_tables[table].is_chunked)
            continue;
        int64_t count = counts[round % 3];
        int width = frs_tables[table].column_count;
        int64_t *rows = frs_test_keep(calloc(count * width, sizeof *rows));
        for (int column = 1; column < width; column++) {
            int pattern = (int)frs_random(&seed, PATTERN_COUNT);
            for (int64_t row = 0; row < count; row++)
                rows[row * width + column] = fit_column(&frs_tables[table].columns[column],
                                                        random_value(&seed, pattern, row));
        }
        const char *path = frs_test_format("%d.db", round);
        struct frs_writer *writer;
        frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "test", &writer));
        for (int i = 0; i < TEXT_COUNT; i++)
            frs_writer_text(writer, frs_test_format("text %d", i));
        for (int64_t i = 0; i < count; i++) {
            int64_t row = round % 2 ? i : count - 1 - i;
            rows[row * width] = row + 1;
            frs_writer_add(writer, table, rows + row * width);
        }
        frs_assert_ok(frs_writer_finish(writer, true));

        struct frs_trace *trace = frs_must_open(path);
        struct expectation wanted = {rows, width, 0};
        ck_assert_msg(frs_trace_scan(trace, table, differs, &wanted) == 0, "seed %d", round);
        ck_assert_int_eq(wanted.seen, count);
        int64_t found[FRS_MAX_COLUMNS];
        frs_assert_ok(frs_trace_find(trace, table, count, found));
        ck_assert(!differs(found, &wanted));
        ck_assert_int_eq(frs_trace_find(trace, table, count + 1, found), -ENOENT);
        frs_trace_close(trace);
    }
}

FRS_TEST(plain_rows_are_replaced_by_id_and_notes_add_up)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("odd ?#%41 é.db", FRS_WRITE_WHOLE, "test", &writer));
    struct frs_stream_row stream = frs_null_stream;
    stream.id = 4;
    frs_writer_add(writer, FRS_TABLE_STREAMS, &stream);
    stream.name = frs_writer_text(writer, "up\xff'load");
    stream.kind = FRS_STREAM_KIND_NONBLOCKING;
    frs_writer_add(writer, FRS_TABLE_STREAMS, &stream);
    frs_writer_note(writer, 1, FRS_NOTE_DROPPED, 2, "ring full");
    frs_writer_note(writer, 1, FRS_NOTE_DROPPED, 3, "ring full");
    frs_assert_ok(frs_writer_finish(writer, true));

    struct frs_trace *trace = frs_must_open("odd ?#%41 é.db");
    const struct frs_stream_row *read = frs_trace_row(trace, FRS_TABLE_STREAMS, 4);
    ck_assert_uint_eq(frs_trace_count(trace, FRS_TABLE_STREAMS), 1);
    ck_assert_str_eq(frs_trace_text(trace, read->name), "up\xff'load");
    ck_assert_int_eq(read->kind, FRS_STREAM_KIND_NONBLOCKING);
    ck_assert_int_eq(read->priority, FRS_NULL);
    ck_assert_uint_eq(frs_trace_count(trace, FRS_TABLE_NOTES), 1);
    ck_assert_int_eq(frs_trace_meta_int(trace, "dropped_records"), 5);
    ck_assert(frs_trace_is_lossy(trace));
    frs_trace_close(trace);
}

FRS_TEST(labels_keep_their_text_after_the_writer_forgets_them)
{
    enum {
        COUNT = 100000
    };
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    int64_t first = frs_writer_label(writer, "first");
    int64_t last = 0;
    for (int i = 0; i < COUNT; i++)
        last = frs_writer_label(writer, frs_test_format("request %d", i));
    ck_assert_int_ne(frs_writer_label(writer, "first"), first);
    frs_assert_ok(frs_writer_finish(writer, true));
    struct frs_trace *trace = frs_must_open("t.db");
    ck_assert_str_eq(frs_trace_text(trace, first), "first");
    ck_assert_str_eq(frs_trace_text(trace, last), "request 99999");
    frs_trace_close(trace);
}

FRS_TEST(a_failure_sticks_with_its_cause)
{
    struct frs_writer *writer;
    frs_assert_ok(frs_writer_open("t.db", FRS_WRITE_WHOLE, "test", &writer));
    struct frs_op_row op = frs_sample_op(writer, 1);
    op.end_ns = INT64_MAX;
    ck_assert_int_eq(frs_writer_add(writer, FRS_TABLE_OPS, &op), -ERANGE);
    frs_error_set("something else");
    ck_assert_int_eq(frs_writer_finish(writer, true), -ERANGE);
    frs_assert_contains(frs_error_message(), "36 years");
}
