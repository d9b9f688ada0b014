/* Reads text as any editor may have saved it. */
#pragma once

#include <stdio.h>

#include "common/vec.h"

/* All zero but `file` to begin with. Free with frs_vec_free(&reader.line). */
struct frs_line_reader {
    FILE *file;
    FRS_VEC(char) line; /* with a NUL after it, and no line end or byte-order mark */
    size_t number;      /* of that line, from 1 */
    bool is_after_return;
};

/* A line ends with LF, CR LF or CR. Returns 1, 0 at the end, or a failure. */
int frs_read_line(struct frs_line_reader *reader, size_t max_bytes);
