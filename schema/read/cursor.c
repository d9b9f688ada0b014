#include "schema/cursor.h"

#include <string.h>

#include "schema/read/split.h"

int frs_cursor_open(struct frs_trace *trace, enum frs_table table, struct frs_cursor **out)
{
    struct frs_cursor *cursor = malloc(sizeof *cursor);
    if (!cursor)
        return frs_fail_memory();
    memset(cursor, 0, offsetof(struct frs_cursor, rows));
    cursor->trace = trace;
    cursor->table = table;
    cursor->candidates_keys = FRS_NO_BOUNDS;
    *out = cursor;
    return 0;
}

static void leave_chunk(struct frs_cursor *cursor)
{
    if (cursor->chunk)
        frs_chunk_release(cursor->chunk);
    cursor->chunk = NULL;
    cursor->columns_at_hand = 0;
}

void frs_cursor_close(struct frs_cursor *cursor)
{
    if (!cursor)
        return;
    leave_chunk(cursor);
    frs_vec_free(&cursor->candidates);
    free(cursor);
}

static bool may_hold(const struct frs_stored_chunk *chunk, const struct frs_filter *filter)
{
    struct frs_bounds held = chunk->head.bounds[filter->column];
    return FRS_MAX(held.min, filter->wanted.min) <= FRS_MIN(held.max, filter->wanted.max);
}

/* Narrows `keys`, which holds `key`, so that none of them is on the other side of a bound. */
static void narrow_keys(struct frs_bounds *keys, int64_t key, struct frs_bounds held)
{
    if (held.min > held.max)
        return;
    if (key < held.min) {
        keys->max = FRS_MIN(keys->max, held.min - 1);
    } else if (key > held.max) {
        keys->min = FRS_MAX(keys->min, held.max + 1);
    } else {
        keys->min = FRS_MAX(keys->min, held.min);
        keys->max = FRS_MIN(keys->max, held.max);
    }
}

/* A join seeks once a row, mostly to a nearby key, so the list is kept while it holds. */
static int list_candidates(struct frs_cursor *cursor)
{
    const struct frs_filter *filter = cursor->filter_count ? &cursor->filters[0] : NULL;
    bool is_key = filter && filter->wanted.min == filter->wanted.max;
    struct frs_bounds *keys = &cursor->candidates_keys;
    if (is_key && filter->column == cursor->candidates_column && filter->wanted.min >= keys->min &&
        filter->wanted.min <= keys->max)
        return 0;

    struct frs_trace_table *table = &cursor->trace->tables[cursor->table];
    if (frs_vec_reserve(&cursor->candidates, table->chunks.count))
        return -ENOMEM;
    cursor->candidates.count = 0;
    cursor->candidates_column = is_key ? filter->column : -1;
    *keys = (struct frs_bounds){INT64_MIN, INT64_MAX};
    frs_vec_each(chunk, &table->chunks) {
        if (is_key)
            narrow_keys(keys, filter->wanted.min, chunk->head.bounds[filter->column]);
        if (!filter || may_hold(chunk, filter))
            cursor->candidates.items[cursor->candidates.count++] = chunk;
    }
    return 0;
}

int frs_cursor_seek(struct frs_cursor *cursor, const struct frs_filter *filters, size_t count)
{
    cursor->filter_count = count;
    for (size_t i = 0; i < count; i++)
        cursor->filters[i] = filters[i];
    cursor->next_candidate = 0;
    cursor->row_count = 0;
    int err = list_candidates(cursor);
    return err ? err : frs_cursor_next_chunk(cursor);
}

int frs_cursor_fetch(struct frs_cursor *cursor, int column)
{
    int err = frs_chunk_column(cursor->chunk->open, column, &cursor->cells[column]);
    cursor->columns_at_hand |= (uint64_t)!err << column;
    return frs_chunk_blame(cursor->trace, cursor->chunk, err);
}

static int keep_passing(struct frs_cursor *cursor, const struct frs_filter *filter)
{
    int err = frs_cursor_fetch(cursor, filter->column);
    size_t kept = 0;
    for (size_t i = 0; !err && i < cursor->row_count; i++) {
        int64_t value = frs_cell(cursor->cells[filter->column], cursor->rows[i]);
        cursor->rows[kept] = cursor->rows[i];
        kept += value != FRS_NULL && value >= filter->wanted.min && value <= filter->wanted.max;
    }
    cursor->row_count = kept;
    return err;
}

static int select_rows(struct frs_cursor *cursor, struct frs_stored_chunk *chunk)
{
    for (size_t i = 1; i < cursor->filter_count; i++) {
        if (!may_hold(chunk, &cursor->filters[i]))
            return 0;
    }
    if (chunk != cursor->chunk) {
        leave_chunk(cursor);
        int err = frs_chunk_acquire(cursor->trace, chunk);
        if (err)
            return err;
        cursor->chunk = chunk;
    }
    if (!cursor->filter_count) {
        for (; cursor->row_count < chunk->head.rows; cursor->row_count++)
            cursor->rows[cursor->row_count] = cursor->row_count;
        return 0;
    }
    int err = frs_chunk_select(chunk->open, cursor->filters[0].column, cursor->filters[0].wanted,
                               cursor->rows, &cursor->row_count);
    for (size_t i = 1; !err && cursor->row_count && i < cursor->filter_count; i++)
        err = keep_passing(cursor, &cursor->filters[i]);
    return err;
}

/* A chunk is skipped whole or not at all, so all of it is checked before its first row is given. */
static int skip_if_damaged(struct frs_cursor *cursor, struct frs_stored_chunk *chunk, int err)
{
    for (int i = 0; !err && cursor->row_count && i < frs_tables[cursor->table].column_count; i++)
        err = frs_cursor_fetch(cursor, i);
    if (err == -EBADMSG)
        cursor->row_count = 0;
    return frs_chunk_skip(cursor->trace, chunk, err);
}

int frs_cursor_next_chunk(struct frs_cursor *cursor)
{
    cursor->position = 0;
    cursor->row_count = 0;
    while (!cursor->row_count && cursor->next_candidate < cursor->candidates.count) {
        struct frs_stored_chunk *chunk = cursor->candidates.items[cursor->next_candidate++];
        int err = select_rows(cursor, chunk);
        if (!err && cursor->row_count && chunk->is_mixed)
            err = frs_keep_own_rows(cursor);
        err = frs_chunk_blame(cursor->trace, chunk, err);
        if (cursor->trace->report_damage)
            err = skip_if_damaged(cursor, chunk, err);
        if (err) {
            cursor->row_count = 0;
            return err;
        }
    }
    return 0;
}

int64_t frs_cursor_row_number(const struct frs_cursor *cursor)
{
    int64_t chunk_number = cursor->chunk - cursor->trace->tables[cursor->table].chunks.items;
    return chunk_number * FRS_CHUNK_ROWS + cursor->rows[cursor->position] + 1;
}
