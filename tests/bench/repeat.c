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
    struct frs_trace *trace;
    struct frs_writer *writer;
    enum frs_table table; /* being read */
    FRS_VEC(int64_t) cells[FRS_TABLE_COUNT];
    struct frs_map new_call_ids;
    int64_t period_ns;
};

static int64_t row_count(const struct repeater *repeater, enum frs_table table)
{
    return (int64_t)repeater->cells[table].count / frs_tables[table].column_count;
}

static int keep_row(const void *row, void *context)
{
    struct repeater *repeater = context;
    enum frs_table table = repeater->table;
    if ((table == FRS_TABLE_RANGES &&
         ((const struct frs_range_row *)row)->kind != FRS_RANGE_ANNOTATION) ||
        (table == FRS_TABLE_CALLS &&
         frs_action_kind(((const struct frs_call_row *)row)->action) == FRS_CALL_OTHER))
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

static int64_t jitter_at(int64_t slice)
{
    uint64_t seed = slice;
    return (int64_t)frs_random(&seed, JITTER_NS);
}

static int64_t jittered(int64_t ns)
{
    int64_t before = jitter_at(ns / SLICE_NS);
    return ns + before + (jitter_at(ns / SLICE_NS + 1) - before) * (ns % SLICE_NS) / SLICE_NS;
}

static void write_copy(struct repeater *repeater, enum frs_table table, int64_t copy)
{
    const struct frs_table_info *info = &frs_tables[table];
    int call_column =
        frs_column_named(table, table == FRS_TABLE_CALLS ? "record_call_id" : "call_id");
    int start_column = frs_column_stored_as(table, FRS_STORAGE_START);
    int64_t rows = row_count(repeater, table);
    for (int64_t i = 0; i < rows; i++) {
        int64_t row[FRS_MAX_COLUMNS];
        memcpy(row, repeater->cells[table].items + i * info->column_count,
               info->column_count * sizeof *row);
        if (start_column >= 0) {
            row[0] = copy * rows + i + 1;
            row[start_column] = jittered(row[start_column] + copy * repeater->period_ns);
            row[start_column + 1] = jittered(row[start_column + 1] + copy * repeater->period_ns);
        }
        if (call_column >= 0 && frs_map_find(&repeater->new_call_ids, row[call_column]))
            row[call_column] = frs_map_get(&repeater->new_call_ids, row[call_column], 0) +
                               copy * row_count(repeater, FRS_TABLE_CALLS);
        frs_writer_add(repeater->writer, table, row);
    }
}

void frs_bench_repeat(const char *real_trace, int64_t ops, const char *path)
{
    struct repeater repeater = {0};
    frs_assert_status(FRESHET("import", "-f", frs_real_trace(real_trace), "-o", "real.db"), 0);
    frs_assert_ok(frs_trace_open("real.db", &repeater.trace));
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, "repeated", &repeater.writer));
    for (; repeater.table < FRS_TABLE_COUNT; repeater.table++)
        frs_assert_ok(frs_trace_scan(repeater.trace, repeater.table, keep_row, &repeater));
    for (int64_t copy = 0; copy * row_count(&repeater, FRS_TABLE_OPS) < ops; copy++) {
        for (int table = 0; table < FRS_TABLE_COUNT; table++) {
            if (copy == 0 || frs_column_stored_as(table, FRS_STORAGE_START) >= 0)
                write_copy(&repeater, table, copy);
        }
    }
    frs_assert_ok(frs_writer_finish(repeater.writer, true));
    frs_trace_close(repeater.trace);
    frs_map_free(&repeater.new_call_ids);
    for (int table = 0; table < FRS_TABLE_COUNT; table++)
        frs_vec_free(&repeater.cells[table]);
}
