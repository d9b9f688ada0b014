/* Small recordings in other profilers' formats, for the import and export tests. */
#pragma once

#include "tests/support/test.h"

#define frs_assert_rows(trace, sql, wanted) ck_assert_str_eq(frs_query(trace, sql), wanted)

/* JSON, written with ' for " so that it can be read. */
char *frs_sample_json(const char *text);

/* One event each, with a comma after it. Times are microseconds. */
char *frs_call_event(const char *name, int correlation, int start, int duration);
char *frs_op_event(const char *category, const char *name, int correlation, int stream, int start,
                   int duration);

/*
 * A PyTorch profile in its newer form. In "step", an upload on stream 20 is waited for by "gemm" on
 * stream 7, whose result is copied to pageable memory. Then comes an all-reduce.
 */
char *frs_sample_profile(int rank, int64_t base_unix_ns);

/* A Nsight Systems export of two processes, after some SQL has changed it. */
#define CUPTI "CUPTI_ACTIVITY_KIND_"
void frs_write_nsys_sample(const char *path, const char *change);

/* Compressed, and then cut short by `missing_bytes`. */
void frs_write_zstd(const char *path, const char *text, size_t missing_bytes);

/* Imports a text into a new file, and returns that file's name. It must succeed. */
const char *frs_sample_import(const char *text);

/* Every stored row and the origin, as text. */
char *frs_sample_dump(const char *trace);
