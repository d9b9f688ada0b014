#include "schema/read/split.h"

#include <string.h>

#include "common/bits.h"

/* An op belongs to the process of its device, or else of its stream. Other rows name theirs. */
struct owner_columns {
    int first, second;
};

static struct owner_columns owner_columns(enum frs_table table)
{
    if (table == FRS_TABLE_OPS)
        return (struct owner_columns){FRS_COLUMN(op, device_id), FRS_COLUMN(op, stream_id)};
    int column = table == FRS_TABLE_PROCESSES ? 0 : frs_column_named(table, "process_id");
    return (struct owner_columns){column, column};
}

static uint32_t owner_of(const struct frs_trace *trace, enum frs_table table, int64_t first,
                         int64_t second)
{
    if (table == FRS_TABLE_OPS) {
        const struct frs_device_row *device = frs_trace_row(trace, FRS_TABLE_DEVICES, first);
        const struct frs_stream_row *stream =
            device ? NULL : frs_trace_row(trace, FRS_TABLE_STREAMS, second);
        first = device ? device->process_id : stream ? stream->process_id : FRS_NULL;
    }
    const struct frs_process_row *process = frs_trace_row(trace, FRS_TABLE_PROCESSES, first);
    return process ? process -
                         (const struct frs_process_row *)frs_trace_rows(trace, FRS_TABLE_PROCESSES)
                   : 0;
}

/* The owner of each shape of an open chunk, and the shape of each row. */
struct owners {
    uint32_t of_shape[FRS_CHUNK_ROWS];
    const uint16_t *shapes;
};

static int find_owners(const struct frs_trace *whole, const struct frs_stored_chunk *chunk,
                       struct owners *out)
{
    struct owner_columns columns = owner_columns(chunk->head.table);
    struct frs_cells first, second;
    int err = frs_chunk_shapes(chunk->open, &out->shapes);
    err = err ? err : frs_chunk_column(chunk->open, columns.first, &first);
    err = err ? err : frs_chunk_column(chunk->open, columns.second, &second);
    int64_t before[2] = {0};
    for (size_t shape = 0; !err && shape < chunk->head.shapes; shape++) {
        int64_t ids[] = {first.values[first.index == out->shapes ? shape : 0],
                         second.values[second.index == out->shapes ? shape : 0]};
        bool is_same = shape && ids[0] == before[0] && ids[1] == before[1];
        out->of_shape[shape] =
            is_same ? out->of_shape[shape - 1] : owner_of(whole, chunk->head.table, ids[0], ids[1]);
        memcpy(before, ids, sizeof before);
    }
    return err;
}

/* The columns that say whether a row is in a slice. */
struct slice_columns {
    int call; /* -1 where no row has one */
    int start, end;
};

/* False for a table that is not sliced. */
static bool find_slice_columns(enum frs_table table, struct slice_columns *out)
{
    *out = (struct slice_columns){table == FRS_TABLE_CALLS ? FRS_COLUMN(call, id)
                                  : table == FRS_TABLE_OPS ? FRS_COLUMN(op, call_id)
                                                           : -1,
                                  frs_column_stored_as(table, FRS_STORAGE_START),
                                  frs_column_stored_as(table, FRS_STORAGE_END)};
    return out->call >= 0 || table == FRS_TABLE_RANGES;
}

static bool meet(struct frs_bounds a, struct frs_bounds b)
{
    return FRS_MAX(a.min, b.min) <= FRS_MIN(a.max, b.max);
}

bool frs_share_is_sliced_off(const struct frs_trace *trace, const struct frs_share *share)
{
    struct slice_columns columns;
    if (!trace->slices || !find_slice_columns(share->table, &columns))
        return false;
    const struct frs_process_slice *slice = &trace->slices[share->process];
    const struct frs_chunk_head *head =
        &trace->whole->tables[share->table].chunks.items[share->index].head;
    if (columns.call >= 0 && meet(head->bounds[columns.call], slice->call_ids))
        return false;
    bool has_open_end = head->columns_with_nulls >> columns.end & 1;
    return (columns.call >= 0 && !(head->columns_with_nulls >> columns.call & 1)) ||
           !meet((struct frs_bounds){head->bounds[columns.start].min,
                                     has_open_end ? INT64_MAX : head->bounds[columns.end].max},
                 slice->ns);
}

static int keep_sliced_rows(struct frs_cursor *cursor, const struct owners *owners)
{
    struct slice_columns columns;
    if (!cursor->trace->slices || !find_slice_columns(cursor->table, &columns))
        return 0;
    struct frs_cells calls = {0}, starts, ends;
    int err = columns.call < 0 ? 0 : frs_chunk_column(cursor->chunk->open, columns.call, &calls);
    err = err ? err : frs_chunk_column(cursor->chunk->open, columns.start, &starts);
    err = err ? err : frs_chunk_column(cursor->chunk->open, columns.end, &ends);
    size_t kept = 0;
    for (size_t i = 0; !err && i < cursor->row_count; i++) {
        size_t row = cursor->rows[kept] = cursor->rows[i];
        const struct frs_process_slice *slice =
            &cursor->trace->slices[owners->of_shape[owners->shapes[row]]];
        int64_t call = calls.values ? frs_cell(calls, row) : FRS_NULL;
        struct frs_bounds ns = {frs_cell(starts, row), frs_cell(ends, row)};
        ns.max = ns.max == FRS_NULL && ns.min != FRS_NULL ? INT64_MAX : ns.max;
        kept += call == FRS_NULL ? meet(ns, slice->ns)
                                 : meet((struct frs_bounds){call, call}, slice->call_ids);
    }
    cursor->row_count = kept;
    return err;
}

int frs_keep_own_rows(struct frs_cursor *cursor)
{
    struct owners owners;
    int err = find_owners(cursor->trace->whole, cursor->chunk, &owners);
    size_t kept = 0;
    for (size_t i = 0; !err && i < cursor->row_count; i++) {
        cursor->rows[kept] = cursor->rows[i];
        kept += frs_bit(cursor->trace->members, owners.of_shape[owners.shapes[cursor->rows[i]]]);
    }
    cursor->row_count = kept;
    return err ? err : keep_sliced_rows(cursor, &owners);
}

static int split_mixed_chunk(struct frs_trace *trace, struct frs_stored_chunk *chunk,
                             struct frs_share share)
{
    int err = frs_chunk_acquire(trace, chunk);
    if (err)
        return err;
    struct owners owners;
    struct frs_map places = {0}; /* by process: of its share */
    err = find_owners(trace, chunk, &owners);
    for (size_t row = 0; !err && row < chunk->head.rows; row++) {
        share.process = owners.of_shape[owners.shapes[row]];
        size_t place = frs_map_get(&places, share.process, (int64_t)trace->shares.count);
        if (place == trace->shares.count && !(err = frs_vec_push(&trace->shares, share)))
            err = frs_map_put(&places, share.process, (int64_t)place);
        if (!err)
            trace->shares.items[place].rows++;
    }
    frs_map_free(&places);
    frs_chunk_release(chunk);
    frs_chunk_forget(trace, chunk);
    return err;
}

static int split_table(struct frs_trace *trace, enum frs_table table)
{
    struct frs_trace_table *rows = &trace->tables[table];
    int column = owner_columns(table).first, err = 0;
    for (size_t i = 0; !err && !frs_tables[table].is_chunked && i < rows->row_count; i++) {
        int64_t id = rows->plain_rows.items[i * frs_tables[table].column_count + column];
        err = frs_vec_push(&trace->shares,
                           (struct frs_share){owner_of(trace, table, id, id), table, i, 1});
    }
    for (size_t i = 0; !err && i < rows->chunks.count; i++) {
        struct frs_stored_chunk *chunk = &rows->chunks.items[i];
        int64_t id = chunk->head.bounds[column].min;
        enum frs_table named = table == FRS_TABLE_OPS ? FRS_TABLE_DEVICES : FRS_TABLE_PROCESSES;
        struct frs_share share = {owner_of(trace, table, id, FRS_NULL), table, i, 0};
        if (frs_head_is_constant(&chunk->head, column) && frs_trace_row(trace, named, id)) {
            share.rows = chunk->head.rows;
            err = frs_vec_push(&trace->shares, share);
        } else {
            err = frs_chunk_blame(trace, chunk, split_mixed_chunk(trace, chunk, share));
            err = frs_chunk_skip(trace, chunk, err);
        }
    }
    return err;
}

static int compare_shares(const void *left, const void *right)
{
    const struct frs_share *a = left, *b = right;
    return FRS_COMPARE(a->process, b->process) ?: FRS_COMPARE(a->table, b->table) ?: FRS_COMPARE(a->index, b->index);
}

/* It reads only the chunks that several processes have rows in. */
int frs_trace_split(struct frs_trace *trace)
{
    if (trace->shares.count)
        return 0;
    int err = 0;
    for (enum frs_table table = 0; !err && table < FRS_TABLE_COUNT; table++)
        err = frs_table_is_split(table) ? split_table(trace, table) : 0;
    if (err)
        frs_vec_free(&trace->shares);
    frs_vec_sort(&trace->shares, compare_shares);
    return err;
}
