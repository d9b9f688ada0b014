/* Whole files of real traces, as imported and as the collector writes them. */
#include <stdlib.h>
#include <zstd.h>

#include "tests/bench/bench.h"

static const struct sample {
    const char *name;
    double ratio;
    double bytes_a_row;
} samples[] = {{"a100_graphs_nccl", 0.25, 3}, {"a100_nccl", 0.5, 7}};

static double measure_kilobytes(void *trace, bool is_baseline)
{
    size_t size;
    const char *bytes = frs_read_file(is_baseline ? "plain.db" : trace, &size);
    if (is_baseline) {
        size_t room = ZSTD_compressBound(size);
        size = ZSTD_compress(frs_test_keep(malloc(room)), room, bytes, size, 3);
        ck_assert(!ZSTD_isError(size));
    }
    return (double)size / 1000;
}

static void weigh(const struct sample *sample, char *trace, const char *how)
{
    const char *what = frs_test_format("%s, %s", sample->name, how);
    struct frs_comparison comparison = {what,        "its plain export under zstd -3",
                                        "kB",        sample->ratio,
                                        .rounds = 1, .measure = measure_kilobytes};
    frs_bench_export(trace, "plain.db");
    frs_bench_compare(&comparison, trace);
    int64_t rows = frs_bench_rows(trace);
    frs_bench_figure(what, measure_kilobytes(trace, false) * 1000 / (double)rows,
                     frs_test_format("bytes for each of %ld rows", (long)rows),
                     sample->bytes_a_row);
}

FRS_TEST_LOOP(size, FRS_COUNT(samples))
{
    const struct sample *sample = &samples[_i];
    const char *json = frs_real_trace(frs_test_format("kineto/%s.json.gz", sample->name));
    frs_assert_status(FRESHET("import", json, "-o", "imported.db"), 0);
    weigh(sample, "imported.db", "imported");
    frs_bench_feed("imported.db", "paced", "collected.db");
    weigh(sample, "collected.db", "collected");
}
