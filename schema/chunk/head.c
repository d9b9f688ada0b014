#include "schema/chunk/head.h"

#include <zlib.h>

enum {
    HAS_VALUES = 1,
    HAS_NULLS = 2
};

bool frs_head_is_constant(const struct frs_chunk_head *head, int column)
{
    struct frs_bounds bounds = head->bounds[column];
    bool has_nulls = head->columns_with_nulls >> column & 1;
    return bounds.min > bounds.max || (bounds.min == bounds.max && !has_nulls);
}

void frs_head_measure(struct frs_chunk_head *head, int column, const int64_t *value, size_t count,
                      size_t stride)
{
    struct frs_bounds bounds = FRS_NO_BOUNDS;
    bool has_nulls = false;
    /* Many columns never change, which this tells in a fraction of the time. */
    if (stride == 1 && memcmp(value, value + 1, (count - 1) * sizeof *value) == 0)
        count = 1;
    for (; count; count--, value += stride) {
        has_nulls |= *value == FRS_NULL;
        bounds.min = *value == FRS_NULL ? bounds.min : FRS_MIN(bounds.min, *value);
        bounds.max = FRS_MAX(bounds.max, *value);
    }
    head->bounds[column] = bounds;
    head->columns_with_nulls &= ~(UINT64_C(1) << column);
    head->columns_with_nulls |= (uint64_t)has_nulls << column;
}

uint32_t frs_checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

void frs_head_encode(const struct frs_chunk_head *head, struct frs_bytes_out *out)
{
    int column_count = frs_tables[head->table].column_count;
    frs_bytes_put_varint(out, head->table);
    frs_bytes_put_varint(out, head->rows);
    frs_bytes_put_varint(out, head->shapes);
    frs_bytes_put_varint(out, head->data_checksum);
    frs_bytes_put_varint(out, column_count);
    for (int i = 0; i < column_count; i++) {
        struct frs_bounds bounds = head->bounds[i];
        bool has_values = bounds.min <= bounds.max;
        bool has_nulls = head->columns_with_nulls >> i & 1;
        frs_bytes_put_varint(out, (has_values ? HAS_VALUES : 0) | (has_nulls ? HAS_NULLS : 0));
        if (has_values) {
            frs_bytes_put_varint(out, frs_zigzag(bounds.min));
            frs_bytes_put_varint(out, (uint64_t)frs_wrapping_sub(bounds.max, bounds.min));
        }
    }
}

static bool decode_bounds(struct frs_bytes_in *in, int column, struct frs_chunk_head *head)
{
    uint64_t flags = frs_bytes_take_varint(in);
    head->columns_with_nulls |= (uint64_t)((flags & HAS_NULLS) != 0) << column;
    if (!(flags & HAS_VALUES))
        return true;
    struct frs_bounds *bounds = &head->bounds[column];
    bounds->min = frs_unzigzag(frs_bytes_take_varint(in));
    bounds->max = frs_wrapping_add(bounds->min, (int64_t)frs_bytes_take_varint(in));
    if (frs_column_is_time(&frs_tables[head->table].columns[column]) &&
        (bounds->min < -FRS_MAX_TIME_NS || bounds->max > FRS_MAX_TIME_NS))
        return false;
    return bounds->min != FRS_NULL && bounds->min <= bounds->max;
}

bool frs_head_decode(enum frs_table table, struct frs_bytes_in in, struct frs_chunk_head *head)
{
    uint64_t stored_table = frs_bytes_take_varint(&in);
    uint64_t rows = frs_bytes_take_varint(&in);
    uint64_t shapes = frs_bytes_take_varint(&in);
    *head = (struct frs_chunk_head){.table = table, .rows = rows, .shapes = shapes};
    head->data_checksum = frs_bytes_take_varint(&in);
    uint64_t column_count = frs_bytes_take_varint(&in);
    if (stored_table != table || rows > FRS_CHUNK_ROWS || shapes == 0 || shapes > rows ||
        column_count > (uint64_t)frs_tables[table].column_count)
        return false;

    /* Columns that were added after the chunk was written are NULL. */
    for (int i = 0; i < FRS_MAX_COLUMNS; i++)
        head->bounds[i] = FRS_NO_BOUNDS;
    for (int i = 0; i < (int)column_count; i++) {
        if (!decode_bounds(&in, i, head))
            return false;
    }
    return !in.failed && in.left == 0;
}
