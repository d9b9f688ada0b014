/* Steps through the rows of a chunked table that pass some filters, unpacking only what it must. */
#pragma once

#include "common/vec.h"
#include "schema/chunk/chunk.h"
#include "schema/trace.h"

enum {
    FRS_MAX_FILTERS = 16
};

/* Passes a value that is not NULL and lies within the bounds. */
struct frs_filter {
    int column;
    struct frs_bounds wanted;
};

/* The fields are private; they are here so that stepping and reading can be inlined. */
struct frs_cursor {
    struct frs_trace *trace;
    enum frs_table table;
    struct frs_filter filters[FRS_MAX_FILTERS];
    size_t filter_count;

    /* The chunks that the first filter leaves, and the keys for which that list is the same. */
    FRS_VEC(struct frs_stored_chunk *) candidates;
    int candidates_column;
    struct frs_bounds candidates_keys;
    size_t next_candidate;

    struct frs_stored_chunk *chunk;
    uint64_t columns_at_hand; /* a bit for each of `cells` */
    struct frs_cells cells[FRS_MAX_COLUMNS];
    size_t position;
    size_t row_count;
    uint16_t rows[FRS_CHUNK_ROWS];
};

int frs_cursor_open(struct frs_trace *trace, enum frs_table table, struct frs_cursor **out);
void frs_cursor_close(struct frs_cursor *cursor);

/* Moves to the first row that passes. Put the filter that passes fewest rows first. */
int frs_cursor_seek(struct frs_cursor *cursor, const struct frs_filter *filters, size_t count);

int frs_cursor_next_chunk(struct frs_cursor *cursor);
int frs_cursor_fetch(struct frs_cursor *cursor, int column);

static inline bool frs_cursor_at_end(const struct frs_cursor *cursor)
{
    return cursor->position >= cursor->row_count;
}

static inline int frs_cursor_next(struct frs_cursor *cursor)
{
    return ++cursor->position < cursor->row_count ? 0 : frs_cursor_next_chunk(cursor);
}

static inline int frs_cursor_value(struct frs_cursor *cursor, int column, int64_t *value)
{
    int err = cursor->columns_at_hand >> column & 1 ? 0 : frs_cursor_fetch(cursor, column);
    *value = err ? FRS_NULL : frs_cell(cursor->cells[column], cursor->rows[cursor->position]);
    return err;
}

/* A number for the current row, unique in its table. */
int64_t frs_cursor_row_number(const struct frs_cursor *cursor);
