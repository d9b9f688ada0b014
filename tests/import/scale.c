/* Memory for a long profile: 2 GB of it with FRESHET_TEST_FULL. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/import/samples.h"

enum {
    ROWS_PER_STEP = 3,
    MAX_BYTES_PER_ROW = 100,
};

/* An operator, its launch and its kernel, laid out as the profiler does, among events that make no
 * row. */
static void write_step(FILE *out, long step, uint64_t *seed)
{
    long us = 1700000000000000 + 40 * step;
    int ns = (int)frs_random(seed, 1000);
    fprintf(out,
            "  {\n    \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"aten::op_%1$ld\", \"pid\": "
            "41, \"tid\": 41,\n"
            "    \"ts\": %2$ld.000, \"dur\": 19.%3$03d,\n    \"args\": {\n      \"External id\": "
            "%4$ld, \"Ev Idx\": %4$ld\n    }\n  },\n"
            "  {\n    \"ph\": \"X\", \"cat\": \"python_function\", \"name\": \"net.py(%1$ld): "
            "helper\", \"pid\": 41, \"tid\": 41,\n"
            "    \"ts\": %2$ld.000, \"dur\": 0.001\n  },\n"
            "  {\n    \"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"cudaLaunchKernel\", "
            "\"pid\": 41, \"tid\": 41,\n"
            "    \"ts\": %5$ld.%3$03d, \"dur\": 5.%3$03d,\n    \"args\": {\n      \"cbid\": 211, "
            "\"correlation\": %4$ld\n    }\n  },\n"
            "  {\n    \"ph\": \"s\", \"id\": %4$ld, \"pid\": 41, \"tid\": 41, \"ts\": "
            "%5$ld.%3$03d,\n    \"cat\": \"ac2g\", \"name\": \"ac2g\"\n  },\n"
            "  {\n    \"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"void "
            "kernel<%1$ld>(float*)\", \"pid\": 0, \"tid\": 7,\n"
            "    \"ts\": %6$ld.%3$03d, \"dur\": 25.%3$03d,\n    \"args\": {\n      \"device\": 0, "
            "\"context\": 1, \"stream\": 7, \"correlation\": %4$ld,\n"
            "      \"registers per thread\": 32, \"shared memory\": 0,\n      \"grid\": [%3$d, 1, "
            "1], \"block\": [256, 1, 1]\n    }\n  },\n",
            step % 200, us, ns, step + 1, us + 2, us + 12);
}

static long peak_kib_for(long steps)
{
    FILE *out = fopen("long.json", "w");
    ck_assert_ptr_nonnull(out);
    uint64_t seed = 1;
    fputs("{\"traceEvents\": [\n", out);
    for (long step = 0; step < steps; step++)
        write_step(out, step, &seed);
    fputs("{\"ph\": \"M\"}]}\n", out);
    ck_assert_int_eq(fclose(out), 0);
    struct frs_run run = FRESHET("import", "long.json", "-fo", "t.db");
    frs_assert_status(run, 0);
    ck_assert_int_eq(frs_query_int("t.db", "SELECT count(*) FROM ops WHERE call_id = id"), steps);
    return run.peak_kib;
}

FRS_TEST(a_kept_row_takes_at_most_a_hundred_bytes_of_memory)
{
    if (frs_test_is_full()) {
        long steps = 2300000;
        ck_assert_int_le(peak_kib_for(steps) * 1024, steps * ROWS_PER_STEP * MAX_BYTES_PER_ROW);
    } else {
        /* At this size the writer's buffers would hide the rows, so only growth is counted. */
        long steps = 40000;
        long growth_kib = peak_kib_for(3 * steps) - peak_kib_for(steps);
        ck_assert_int_le(growth_kib * 1024, 2 * steps * ROWS_PER_STEP * MAX_BYTES_PER_ROW);
    }
}
