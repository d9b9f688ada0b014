#include "schema/import/freshet/move.h"

#include <string.h>

#include "schema/chunks.h"
#include "schema/import/freshet/copy.h"
#include "schema/processes.h"

#define MAX_ID (INT64_C(1) << 62)

/* -1 for a column that is no id. A source_id belongs to another trace, and stays as it is. */
static int id_space(enum frs_table table, const char *column)
{
    static const struct {
        const char *column;
        int space;
    } references[] = {
        {"process_id", FRS_TABLE_PROCESSES},     {"thread_id", FRS_TABLE_THREADS},
        {"caller_thread_id", FRS_TABLE_THREADS}, {"device_id", FRS_TABLE_DEVICES},
        {"stream_id", FRS_TABLE_STREAMS},        {"source_stream_id", FRS_TABLE_STREAMS},
        {"event_id", FRS_TABLE_EVENTS},          {"call_id", FRS_TABLE_CALLS},
        {"record_call_id", FRS_TABLE_CALLS},     {"captured_call_id", FRS_TABLE_CALLS},
        {"stack_id", FRS_TABLE_STACKS},          {"graph_id", FRS_GRAPH_IDS},
        {"access_set_id", FRS_ACCESS_SET_IDS},   {"allocation_id", FRS_TABLE_ALLOCATIONS},
        {"hold_call_id", FRS_TABLE_CALLS},
    };
    for (size_t i = 0; i < FRS_COUNT(references); i++) {
        if (strcmp(column, references[i].column) == 0)
            return references[i].space;
    }
    return strcmp(column, "id") == 0 ? (int)table : -1;
}

int64_t frs_move_id(struct frs_mover *mover, int space, int64_t id)
{
    if (id < 0 || id > MAX_ID - mover->offsets[space]) {
        frs_recording_check(mover->recording,
                            frs_fail(-EBADMSG, "its table %s has an id out of range",
                                     frs_tables[mover->table].name));
        return FRS_NULL;
    }
    const int64_t *known = frs_map_find(&mover->known_ids[space], id);
    if (known)
        return *known;
    id += mover->offsets[space];
    mover->last_ids[space] = FRS_MAX(mover->last_ids[space], id);
    return id;
}

static int64_t move_text(struct frs_mover *mover, int column, int64_t number)
{
    uint64_t key = (uint64_t)number * FRS_MAX_COLUMNS + column;
    const int64_t *known = frs_map_find(&mover->texts, key);
    if (known)
        return *known;
    int64_t moved =
        frs_copy_text(mover->recording, mover->table, column, frs_trace_text(mover->trace, number));
    frs_recording_check(mover->recording, frs_map_put(&mover->texts, key, moved));
    return moved;
}

static int64_t move_field(struct frs_mover *mover, int column, int64_t field)
{
    const struct frs_column *info = &frs_tables[mover->table].columns[column];
    if (field == FRS_NULL)
        return field;
    if (info->is_text)
        return move_text(mover, column, field);
    if (frs_column_is_time(info))
        return field + mover->shift_ns;
    return mover->spaces[column] < 0 ? field : frs_move_id(mover, mover->spaces[column], field);
}

void frs_move_row(struct frs_mover *mover, const int64_t *old, int64_t *row)
{
    for (int i = 0; i < frs_tables[mover->table].column_count; i++)
        row[i] = move_field(mover, i, old[i]);
}

static void move_column(int column, int64_t *values, size_t count, void *mover)
{
    for (size_t i = 0; i < count; i++)
        values[i] = move_field(mover, column, values[i]);
}

static int move_chunk(struct frs_chunk *chunk, void *context)
{
    struct frs_mover *mover = context;
    struct frs_chunk_edit edit = {mover->shift_ns, 0, move_column, mover};
    for (int i = 0; i < frs_tables[mover->table].column_count; i++)
        edit.columns |=
            (uint64_t)(mover->spaces[i] >= 0 || frs_tables[mover->table].columns[i].is_text) << i;
    int err = frs_writer_copy_chunk(mover->recording->writer, chunk, &edit);
    return mover->recording->err ? 1 : err;
}

static bool can_shift(const struct frs_mover *mover)
{
    int start = frs_column_stored_as(mover->table, FRS_STORAGE_START);
    if (start < 0)
        return true;
    struct frs_bounds starts = frs_column_bounds(mover->trace, mover->table, start);
    struct frs_bounds ends = frs_column_bounds(mover->trace, mover->table,
                                               frs_column_stored_as(mover->table, FRS_STORAGE_END));
    return !frs_column_has_nulls(mover->trace, mover->table, start) &&
           FRS_MIN(starts.min, ends.min) + mover->shift_ns >= -FRS_MAX_TIME_NS &&
           FRS_MAX(starts.max, ends.max) + mover->shift_ns <= FRS_MAX_TIME_NS;
}

/* Threads or streams that become one would change how the times are stored. */
bool frs_move_chunks(struct frs_mover *mover)
{
    if (!frs_has_large_chunks(mover->trace, mover->table) || !can_shift(mover) ||
        mover->known_ids[FRS_TABLE_THREADS].count || mover->known_ids[FRS_TABLE_STREAMS].count)
        return false;
    frs_recording_check(mover->recording,
                        frs_visit_chunks(mover->trace, mover->table, move_chunk, mover));
    return true;
}

void frs_mover_begin_part(struct frs_mover *mover, int64_t shift_ns)
{
    mover->shift_ns = shift_ns;
    memcpy(mover->offsets, mover->last_ids, sizeof mover->offsets);
    for (int space = 0; space < FRS_ID_SPACES; space++)
        frs_map_clear(&mover->known_ids[space]);
}

void frs_mover_begin_table(struct frs_mover *mover, struct frs_trace *trace, enum frs_table table)
{
    mover->trace = trace;
    mover->table = table;
    frs_map_free(&mover->texts);
    for (int i = 0; i < frs_tables[table].column_count; i++)
        mover->spaces[i] =
            mover->moves_ids ? id_space(table, frs_tables[table].columns[i].name) : -1;
}

void frs_mover_free(struct frs_mover *mover)
{
    frs_map_free(&mover->texts);
    for (int space = 0; space < FRS_ID_SPACES; space++)
        frs_map_free(&mover->known_ids[space]);
}
