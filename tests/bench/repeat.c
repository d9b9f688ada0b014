/* Makes a large trace from a real one. */
#include <string.h>

#include "common/map.h"
#include "common/vec.h"
#include "schema/trace.h"
#include "schema/writer.h"
#include "tests/bench/bench.h"

/* Time is stretched by up to 5% either way, by a new amount in each slice, so order is kept. */
enum {
    SLICE_NS = 20000,
    JITTER_NS = SLICE_NS / 20
};

struct repeater {
    enum frs_bench_rows rows;
    struct frs_trace *trace;
    struct frs_writer *writer;
    enum frs_table table; /* being read */
    FRS_VEC(int64_t) cells[FRS_TABLE_COUNT];
    struct frs_map new_call_ids;
    int64_t period_ns, copies;
};

static int64_t row_count(const struct repeater *repeater, enum frs_table table)
{
    return (int64_t)repeater->cells[table].count / frs_tables[table].column_count;
}

static bool is_extra(enum frs_table table, const void *row)
{
    if (table == FRS_TABLE_RANGES)
        return ((const struct frs_range_row *)row)->kind != FRS_RANGE_ANNOTATION;
    return table == FRS_TABLE_CALLS &&
           frs_action_kind(((const struct frs_call_row *)row)->action) == FRS_CALL_OTHER;
}

static int keep_row(const void *row, void *context)
{
    struct repeater *repeater = context;
    enum frs_table table = repeater->table;
    if (repeater->rows == FRS_BENCH_BARE && is_extra(table, row))
        return 0;
    const int64_t *cells = row;
    int err = 0;
    if (table == FRS_TABLE_CALLS)
        err = frs_map_put(&repeater->new_call_ids, cells[0], row_count(repeater, table) + 1);
    for (int i = 0; !err && i < frs_tables[table].column_count; i++) {
        const struct frs_column *column = &frs_tables[table].columns[i];
        if (column->storage == FRS_STORAGE_END)
            repeater->period_ns = FRS_MAX(repeater->period_ns, cells[i] + SLICE_NS);
        int64_t cell = column->is_text ? frs_writer_text(repeater->writer,
                                                         frs_trace_text(repeater->trace, cells[i]))
                                       : cells[i];
        err = frs_vec_push(&repeater->cells[table], cell);
    }
    return err;
}

static int64_t jitter_at(int64_t slice, int64_t rank)
{
    uint64_t seed = slice + (rank << 40);
    return (int64_t)frs_random(&seed, JITTER_NS);
}

static int64_t jittered(int64_t ns, int64_t rank)
{
    int64_t before = jitter_at(ns / SLICE_NS, rank);
    return ns + before + (jitter_at(ns / SLICE_NS + 1, rank) - before) * (ns % SLICE_NS) / SLICE_NS;
}

/* What a column's values move by from one rank to the next. */
static int64_t stride_of(const struct repeater *repeater, enum frs_table table, int column)
{
    static const struct {
        const char *suffix;
        enum frs_table table;
    } references[] = {{"process_id", FRS_TABLE_PROCESSES},
                      {"thread_id", FRS_TABLE_THREADS},
                      {"device_id", FRS_TABLE_DEVICES},
                      {"stream_id", FRS_TABLE_STREAMS},
                      {"event_id", FRS_TABLE_EVENTS}};
    const char *name = frs_tables[table].columns[column].name;
    for (size_t i = 0; i < FRS_COUNT(references); i++)
        if (strstr(name, references[i].suffix))
            return row_count(repeater, references[i].table);
    return column == 0 ? row_count(repeater, table) : strcmp(name, "pid") == 0;
}

static void write_copy(struct repeater *repeater, enum frs_table table, int64_t rank, int64_t copy)
{
    const struct frs_table_info *info = &frs_tables[table];
    int call_column =
        frs_column_named(table, table == FRS_TABLE_CALLS ? "record_call_id" : "call_id");
    int start_column = frs_column_stored_as(table, FRS_STORAGE_START);
    int64_t rows = row_count(repeater, table), serial = rank * repeater->copies + copy;
    int64_t strides[FRS_MAX_COLUMNS] = {0};
    for (int column = 0; column < info->column_count; column++)
        strides[column] = stride_of(repeater, table, column);
    for (int64_t i = 0; i < rows; i++) {
        int64_t row[FRS_MAX_COLUMNS] = {0};
        const int64_t *cells = repeater->cells[table].items + i * info->column_count;
        for (int column = 0; column < info->column_count; column++)
            row[column] = cells[column] + (cells[column] == FRS_NULL ? 0 : rank * strides[column]);
        if (table == FRS_TABLE_PROCESSES)
            row[FRS_COLUMN(process, rank)] = rank;
        for (int end = 0; start_column >= 0 && end < 2; end++)
            row[start_column + end] =
                jittered(row[start_column + end] + copy * repeater->period_ns, rank);
        if (start_column >= 0)
            row[0] = serial * rows + i + 1;
        if (call_column >= 0 && frs_map_find(&repeater->new_call_ids, row[call_column]))
            row[call_column] = frs_map_get(&repeater->new_call_ids, row[call_column], 0) +
                               serial * row_count(repeater, FRS_TABLE_CALLS);
        frs_writer_add(repeater->writer, table, row);
    }
}

static void write_rank(struct repeater *repeater, int64_t rank)
{
    for (int64_t copy = 0; copy < repeater->copies; copy++) {
        for (int table = 0; table < FRS_TABLE_COUNT; table++) {
            bool is_timed = frs_column_stored_as(table, FRS_STORAGE_START) >= 0;
            bool is_of_rank = table != FRS_TABLE_STACKS && table != FRS_TABLE_GRAPH_EDGES;
            if (is_timed || (copy == 0 && (rank == 0 || is_of_rank)))
                write_copy(repeater, table, rank, copy);
        }
    }
}

void frs_bench_repeat_ranks(const char *real_trace, int64_t ops, int64_t ranks,
                            enum frs_bench_rows rows, const char *path)
{
    struct repeater repeater = {.rows = rows};
    frs_assert_status(FRESHET("import", "-f", frs_real_trace(real_trace), "-o", "real.db"), 0);
    frs_assert_ok(frs_trace_open("real.db", &repeater.trace));
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "repeated", &repeater.writer));
    for (; repeater.table < FRS_TABLE_COUNT; repeater.table++)
        frs_assert_ok(frs_trace_scan(repeater.trace, repeater.table, keep_row, &repeater));
    repeater.copies = (ops - 1) / row_count(&repeater, FRS_TABLE_OPS) + 1;
    for (int64_t rank = 0; rank < ranks; rank++)
        write_rank(&repeater, rank);
    frs_assert_ok(frs_writer_finish(repeater.writer, true));
    frs_trace_close(repeater.trace);
    frs_map_free(&repeater.new_call_ids);
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        frs_vec_free(&repeater.cells[table]);
}

void frs_bench_repeat(const char *real_trace, int64_t ops, const char *path)
{
    frs_bench_repeat_ranks(real_trace, ops, 1, FRS_BENCH_BARE, path);
}
