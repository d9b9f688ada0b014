/* Whole rows, from plain and chunked tables alike. */
#include <inttypes.h>
#include <string.h>

#include "schema/cursor.h"
#include "schema/read/state.h"

size_t frs_trace_count(const struct frs_trace *trace, enum frs_table table)
{
    return trace->tables[table].row_count;
}

const void *frs_trace_rows(const struct frs_trace *trace, enum frs_table table)
{
    return trace->tables[table].plain_rows.items;
}

static size_t row_bytes(enum frs_table table)
{
    return frs_tables[table].column_count * sizeof(int64_t);
}

static int compare_ids(const void *id, const void *row)
{
    return FRS_COMPARE(*(const int64_t *)id, *(const int64_t *)row);
}

const void *frs_trace_row(const struct frs_trace *trace, enum frs_table table, int64_t id)
{
    const void *rows = frs_trace_rows(trace, table);
    return rows ? bsearch(&id, rows, frs_trace_count(trace, table), row_bytes(table), compare_ids)
                : NULL;
}

static int scan_plain(const struct frs_trace *trace, enum frs_table table, struct frs_bounds ids,
                      frs_row_visitor *visit, void *context)
{
    const int64_t *row = frs_trace_rows(trace, table);
    int result = 0;
    for (size_t left = frs_trace_count(trace, table); left && !result; left--) {
        if (row[0] >= ids.min && row[0] <= ids.max)
            result = visit(row, context);
        row += frs_tables[table].column_count;
    }
    return result;
}

/* Visits the selected rows of the cursor's chunk. Columns that are constant there are set once. */
static int visit_chunk(struct frs_cursor *cursor, frs_row_visitor *visit, void *context)
{
    int64_t row[FRS_MAX_COLUMNS];
    int varying[FRS_MAX_COLUMNS];
    int varying_count = 0;
    int result = 0;
    for (int i = 0; !result && i < frs_tables[cursor->table].column_count; i++) {
        result = frs_cursor_value(cursor, i, &row[i]);
        if (!frs_head_is_constant(&cursor->chunk->head, i))
            varying[varying_count++] = i;
    }
    for (size_t position = 0; !result && position < cursor->row_count; position++) {
        for (int i = 0; i < varying_count; i++)
            row[varying[i]] = frs_cell(cursor->cells[varying[i]], cursor->rows[position]);
        result = visit(row, context);
    }
    return result;
}

static int scan_chunks(struct frs_cursor *cursor, struct frs_bounds ids, frs_row_visitor *visit,
                       void *context)
{
    bool is_all = ids.min == INT64_MIN && ids.max == INT64_MAX;
    int result = frs_cursor_seek(cursor, &(struct frs_filter){0, ids}, !is_all);
    while (!result && !frs_cursor_at_end(cursor)) {
        const struct frs_stored_chunk *visited = cursor->chunk;
        result = visit_chunk(cursor, visit, context);
        if (!result)
            result = frs_cursor_next_chunk(cursor);
        /* A whole table would only fill the cache with chunks that are not read again. */
        if (is_all)
            frs_chunk_forget(cursor->trace, visited);
    }
    return result;
}

int frs_trace_scan_ids(struct frs_trace *trace, enum frs_table table, int64_t first_id,
                       int64_t last_id, frs_row_visitor *visit, void *context)
{
    struct frs_bounds ids = {first_id, last_id};
    if (!trace->tables[table].chunks.count)
        return scan_plain(trace, table, ids, visit, context);

    /* The spare cursor is taken while in use, since a visitor may scan the same table. */
    struct frs_cursor **spare = &trace->tables[table].spare_cursor;
    struct frs_cursor *cursor = *spare;
    *spare = NULL;
    int result = cursor ? 0 : frs_cursor_open(trace, table, &cursor);
    if (!result)
        result = scan_chunks(cursor, ids, visit, context);
    frs_cursor_close(*spare);
    *spare = cursor;
    return result;
}

int frs_trace_scan(struct frs_trace *trace, enum frs_table table, frs_row_visitor *visit,
                   void *context)
{
    return frs_trace_scan_ids(trace, table, INT64_MIN, INT64_MAX, visit, context);
}

static int visit_shaped_chunk(struct frs_cursor *cursor, frs_shaped_row_visitor *visit,
                              void *context)
{
    const struct frs_table_info *info = &frs_tables[cursor->table];
    int64_t row[FRS_MAX_COLUMNS];
    int of_rows[FRS_MAX_COLUMNS], of_shapes[FRS_MAX_COLUMNS], of_rows_count = 0,
                                                              of_shapes_count = 0;
    const uint16_t *shapes;
    int result = frs_chunk_blame(cursor->trace, cursor->chunk,
                                 frs_chunk_shapes(cursor->chunk->open, &shapes));
    for (int i = 0; !result && i < info->column_count; i++) {
        result = frs_cursor_value(cursor, i, &row[i]);
        if (frs_head_is_constant(&cursor->chunk->head, i))
            continue;
        if (frs_storage_is_shape(info->columns[i].storage))
            of_shapes[of_shapes_count++] = i;
        else
            of_rows[of_rows_count++] = i;
    }
    uint32_t slots[FRS_CHUNK_ROWS];
    memset(slots, 0xff, cursor->chunk->head.shapes * sizeof *slots);
    for (size_t position = 0; !result && position < cursor->row_count; position++) {
        size_t number = cursor->rows[position];
        uint32_t *slot = &slots[shapes[number]];
        for (int i = 0; i < of_rows_count; i++)
            row[of_rows[i]] = cursor->cells[of_rows[i]].values[number];
        for (int i = 0; *slot == UINT32_MAX && i < of_shapes_count; i++)
            row[of_shapes[i]] = frs_cell(cursor->cells[of_shapes[i]], number);
        result = visit(row, slot, context);
    }
    return result;
}

int frs_trace_scan_shaped(struct frs_trace *trace, enum frs_table table,
                          frs_shaped_row_visitor *visit, void *context)
{
    struct frs_cursor *cursor = NULL;
    int result = frs_cursor_open(trace, table, &cursor);
    result = result ? result : frs_cursor_seek(cursor, NULL, 0);
    while (!result && !frs_cursor_at_end(cursor)) {
        const struct frs_stored_chunk *visited = cursor->chunk;
        result = visit_shaped_chunk(cursor, visit, context);
        result = result ? result : frs_cursor_next_chunk(cursor);
        frs_chunk_forget(trace, visited);
    }
    frs_cursor_close(cursor);
    return result;
}

struct row_copy {
    void *to;
    size_t bytes;
};

static int copy_first_row(const void *row, void *context)
{
    const struct row_copy *copy = context;
    memcpy(copy->to, row, copy->bytes);
    return 1;
}

int frs_trace_find(struct frs_trace *trace, enum frs_table table, int64_t id, void *row)
{
    struct row_copy copy = {row, row_bytes(table)};
    int result = frs_trace_scan_ids(trace, table, id, id, copy_first_row, &copy);
    if (result == 0)
        return frs_fail(-ENOENT, "%s has no row %" PRId64 " in %s", trace->name, id,
                        frs_tables[table].name);
    return result < 0 ? result : 0;
}

void frs_trace_skip_damage(struct frs_trace *trace,
                           void (*report)(const char *message, size_t rows, void *context),
                           void *context)
{
    trace->report_damage = report;
    trace->damage_context = context;
}
