/* A stored chunk, whose columns are unpacked as they are asked for. */
#pragma once

#include "schema/chunk/head.h"

struct frs_chunk;

/* One column. Row i holds values[index[i]], or values[i] if there is no index. */
struct frs_cells {
    const int64_t *values;
    const uint16_t *index;
};

static inline int64_t frs_cell(struct frs_cells cells, size_t row)
{
    return cells.values[cells.index ? cells.index[row] : row];
}

/* These return 0, -ENOMEM, or -EBADMSG with no message: only the caller can name the chunk. */

/* Copies `data`. Borrows `head` and `codec`. */
int frs_chunk_open(const struct frs_chunk_head *head, const void *data, size_t size,
                   struct frs_codec *codec, struct frs_chunk **out);
void frs_chunk_close(struct frs_chunk *chunk);

const struct frs_chunk_head *frs_chunk_head(const struct frs_chunk *chunk);

int frs_chunk_column(struct frs_chunk *chunk, int column, struct frs_cells *cells);

/* The number of each row's shape, which is below the head's `shapes`. */
int frs_chunk_shapes(struct frs_chunk *chunk, const uint16_t **shapes);

/* Lists the rows whose value is not NULL and lies within `wanted`. */
int frs_chunk_select(struct frs_chunk *chunk, int column, struct frs_bounds wanted,
                     uint16_t rows[FRS_CHUNK_ROWS], size_t *count);

struct frs_chunk_edit {
    int64_t shift_ns; /* of all times, which must stay within their limit */
    uint64_t columns; /* a bit for each other column that changes */
    /* Changes values in place. Threads and streams that differ must stay different. */
    void (*change)(int column, int64_t *values, size_t count, void *context);
    void *context;
};

/* Encodes only the columns that change. With a shift, every row must have a start. */
int frs_chunk_rewrite(struct frs_chunk *chunk, const struct frs_chunk_edit *edit,
                      struct frs_chunk_head *head, struct frs_bytes_out *data);

/* Memory held, which grows as columns are unpacked. */
size_t frs_chunk_bytes(const struct frs_chunk *chunk);
