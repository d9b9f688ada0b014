/*
 * A trace of each format version stays readable, cell for cell. Never write these files again.
 *
 * Version 1 was recorded from the demo, on the CPU and on the emulator, and from two of the
 * tracer's test programs. Its host name and folders were taken out in a plain SQLite export.
 * Version 2 is the same, with values put into the new columns of that export.
 */
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "schema/database.h"
#include "tests/schema/sample.h"
#include "tests/support/test.h"

/* The checksum is the CRC-32 of each cell as text, followed by "|". Later columns are left out. */
struct contents {
    size_t rows;
    int columns;
    uint32_t checksum;
};

static const struct contents versions[FRS_FORMAT_VERSION][FRS_TABLE_COUNT] = {
    {
        {4, 8, 0xf593f584},    /* processes */
        {4, 4, 0xb4ba470f},    /* settings */
        {4, 4, 0x074e436f},    /* threads */
        {4, 14, 0x3ff6e612},   /* devices */
        {10, 8, 0x644bc88d},   /* streams */
        {1, 5, 0x75554e99},    /* notes */
        {20, 3, 0xe2b689e6},   /* events */
        {125, 22, 0x6fce5f59}, /* calls */
        {30, 33, 0x1d762583},  /* ops */
        {4, 8, 0x09493c0b},    /* ranges */
        {103, 7, 0x23300808},  /* stacks */
        {8, 7, 0xfd3aed7d},    /* stalls */
        {5, 5, 0x71112200},    /* graph_edges */
    },
    {
        {4, 8, 0xf593f584},    /* processes */
        {4, 4, 0xb4ba470f},    /* settings */
        {4, 4, 0x074e436f},    /* threads */
        {4, 14, 0x3ff6e612},   /* devices */
        {10, 8, 0x644bc88d},   /* streams */
        {1, 5, 0x75554e99},    /* notes */
        {20, 3, 0xe2b689e6},   /* events */
        {125, 23, 0x3393be03}, /* calls */
        {30, 36, 0xc28fceb0},  /* ops */
        {4, 8, 0x09493c0b},    /* ranges */
        {103, 7, 0x23300808},  /* stacks */
        {8, 7, 0xfd3aed7d},    /* stalls */
        {5, 5, 0x71112200},    /* graph_edges */
    },
};

struct summing {
    struct frs_trace *trace;
    enum frs_table table;
    struct contents found;
};

static int sum_row(const void *row, void *context)
{
    struct summing *summing = context;
    for (int i = 0; i < summing->found.columns; i++) {
        const struct frs_column *column = &frs_tables[summing->table].columns[i];
        int64_t cell = ((const int64_t *)row)[i];
        const char *text = cell == FRS_NULL     ? "NULL"
                           : column->is_text    ? frs_trace_text(summing->trace, cell)
                           : column->vocabulary ? frs_word(column->vocabulary, cell)
                                                : frs_test_format("%" PRId64, cell);
        text = frs_test_format("%s|", text);
        summing->found.checksum = crc32(summing->found.checksum, (const Bytef *)text, strlen(text));
    }
    summing->found.rows++;
    return 0;
}

FRS_TEST_LOOP(a_trace_of_each_version_opens_whole, FRS_FORMAT_VERSION)
{
    struct frs_trace *trace =
        frs_must_open(frs_source(frs_test_format("tests/schema/fixtures/version-%d.db", _i + 1)));
    ck_assert_int_eq(frs_trace_meta_int(trace, "format_version"), _i + 1);
    ck_assert(!frs_trace_is_lossy(trace));
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        struct contents wanted = versions[_i][table];
        struct summing summing = {trace, table, {.columns = wanted.columns}};
        frs_assert_ok(frs_trace_scan(trace, table, sum_row, &summing));
        ck_assert_uint_eq(summing.found.rows, wanted.rows);
        ck_assert_msg(summing.found.checksum == wanted.checksum, "%s differs",
                      frs_tables[table].name);
    }
    frs_trace_close(trace);
}

FRS_TEST(the_columns_that_version_1_lacks_are_null_also_beside_a_newer_trace)
{
    const char *old = frs_source("tests/schema/fixtures/version-1.db");
    const char *counts =
        "SELECT count(*), count(captured_call_id), count(group_rank), count(peer), "
        "(SELECT count(caller_thread_id) FROM calls) FROM ops";
    ck_assert_str_eq(frs_query(old, counts), "30,0,0,0,0");
    ck_assert_str_eq(frs_query(old, "SELECT count(sequence), (SELECT count(input_shapes) FROM "
                                    "ranges), (SELECT count(start_ns) FROM windows) FROM ops"),
                     "0,0,0");

    /* The two fixtures are one recording, which would be taken once. */
    frs_assert_status(
        RUN("cp", "--no-preserve=mode", frs_source("tests/schema/fixtures/version-2.db"), "new.db"),
        0);
    frs_tamper("new.db", "UPDATE processes SET pid = pid + 100");
    frs_assert_status(FRESHET("import", old, "new.db", "-o", "both.db"), 0);
    ck_assert_str_eq(frs_query("both.db", "SELECT count(*), min(captured_call_id), "
                                          "(SELECT min(caller_thread_id) FROM calls) FROM ops"),
                     "60,218,7");
}
