/* Any bytes as the rows of a trace: a plausible program, with some of its cells then spoilt. */
#pragma once

#include "schema/chunk/bytes.h"
#include "schema/rows.h"

enum {
    FRS_FUZZ_STEP_BYTES = 8
};

/* A TEXT cell is for frs_fuzz_text(). */
struct frs_fuzz_rows {
    FRS_VEC(int64_t) cells[FRS_TABLE_COUNT];
    /* For meta. */
    bool is_imported, is_windowed, is_stalled;
    int64_t end_ns;
};

void frs_fuzz_rows_make(struct frs_bytes_in input, struct frs_fuzz_rows *rows);
void frs_fuzz_rows_free(struct frs_fuzz_rows *rows);

const char *frs_fuzz_text(int64_t cell);

/* Makes the rows and writes them. `path` is absent. */
void frs_fuzz_write_trace(struct frs_bytes_in input, const char *path);
