/* What can be known of a chunk without unpacking it. */
#pragma once

#include "schema/chunk/series.h"
#include "schema/rows.h"

/* The least and greatest value that is not NULL; min > max if there is none. */
struct frs_bounds {
    int64_t min;
    int64_t max;
};

#define FRS_NO_BOUNDS ((struct frs_bounds){INT64_MAX, INT64_MIN})

struct frs_chunk_head {
    enum frs_table table;
    uint32_t rows;
    uint32_t shapes;
    uint32_t data_checksum;
    uint64_t columns_with_nulls; /* a bit for each */
    struct frs_bounds bounds[FRS_MAX_COLUMNS];
};

static inline bool frs_storage_is_shape(enum frs_storage storage)
{
    return storage == FRS_STORAGE_SHAPE || storage == FRS_STORAGE_TRACK;
}

/* True if every row has the same value, which then needs no series. */
bool frs_head_is_constant(const struct frs_chunk_head *head, int column);

/* Sets a column's bounds from its values, of which there is at least one. */
void frs_head_measure(struct frs_chunk_head *head, int column, const int64_t *value, size_t count,
                      size_t stride);

uint32_t frs_checksum(const void *bytes, size_t size);

void frs_head_encode(const struct frs_chunk_head *head, struct frs_bytes_out *out);
/* Returns false if it is damaged. */
bool frs_head_decode(enum frs_table table, struct frs_bytes_in in, struct frs_chunk_head *head);
