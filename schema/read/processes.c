#include "schema/processes.h"

#include "common/bits.h"
#include "common/jobs.h"
#include "common/search.h"
#include "schema/read/split.h"

enum {
    /* What a graph and an analysis of it take for each row. */
    BYTES_PER_ROW = 128
};

static int add_share(struct frs_trace *process, struct frs_share share)
{
    const struct frs_trace_table *from = &process->whole->tables[share.table];
    struct frs_trace_table *to = &process->tables[share.table];
    to->row_count += share.rows;
    if (frs_tables[share.table].is_chunked) {
        struct frs_stored_chunk chunk = from->chunks.items[share.index];
        chunk.is_mixed =
            share.rows < chunk.head.rows || (process->slices && frs_table_is_split(share.table));
        chunk.open = NULL;
        chunk.users = 0;
        return frs_vec_push(&to->chunks, chunk);
    }
    size_t width = frs_tables[share.table].column_count;
    int err = 0;
    for (size_t i = 0; !err && i < width; i++)
        err = frs_vec_push(&to->plain_rows, from->plain_rows.items[share.index * width + i]);
    return err;
}

/* Tables that name no process, with the columns by which its rows refer to theirs. */
static const struct reference {
    enum frs_table table, from[2];
    const char *column;
} references[] = {
    {FRS_TABLE_ACCESSES, {FRS_TABLE_OPS, FRS_TABLE_HOST_ACCESSES}, "access_set_id"},
    {FRS_TABLE_GRAPH_EDGES, {FRS_TABLE_OPS, FRS_TABLE_CALLS}, "graph_id"},
};

/* Leaves in *column the one to choose its chunks by. */
static struct frs_bounds find_wanted(const struct frs_trace *process, enum frs_table table,
                                     int *column)
{
    *column = 0;
    for (size_t i = 0; i < FRS_COUNT(references); i++) {
        const struct reference *reference = &references[i];
        if (reference->table != table)
            continue;
        struct frs_bounds bounds[2];
        for (int j = 0; j < 2; j++)
            bounds[j] = frs_column_bounds(process, reference->from[j],
                                          frs_column_named(reference->from[j], reference->column));
        *column = frs_column_named(table, reference->column);
        return (struct frs_bounds){FRS_MIN(bounds[0].min, bounds[1].min),
                                   FRS_MAX(bounds[0].max, bounds[1].max)};
    }
    return (struct frs_bounds){INT64_MIN, INT64_MAX};
}

static int add_shared_table(struct frs_trace *process, enum frs_table table)
{
    const struct frs_trace_table *from = &process->whole->tables[table];
    int column, err = 0;
    struct frs_bounds wanted = find_wanted(process, table, &column);
    /* The notes grow with the number of processes, so a copy for each would be quadratic. */
    if (!frs_tables[table].is_chunked) {
        process->tables[table].plain_rows.items = from->plain_rows.items;
        process->tables[table].row_count = from->row_count;
    }
    for (size_t i = 0; !err && i < from->chunks.count; i++) {
        const struct frs_chunk_head *head = &from->chunks.items[i].head;
        if (head->bounds[column].min <= wanted.max && head->bounds[column].max >= wanted.min)
            err = add_share(process, (struct frs_share){0, table, i, head->rows});
    }
    return err;
}

static const struct frs_share *first_share(const struct frs_trace *whole, size_t number)
{
    const struct frs_share *shares = whole->shares.items;
    return shares + FRS_COUNT_LEADING(i, whole->shares.count, shares[i].process < number);
}

static int compare_places(const void *left, const void *right)
{
    const struct frs_share *a = left, *b = right;
    return FRS_COMPARE(a->table, b->table) ?: FRS_COMPARE(a->index, b->index);
}

static int add_own_rows(struct frs_trace *process, const uint32_t *numbers, size_t count)
{
    FRS_VEC(struct frs_share) shares = {0};
    int err = 0;
    for (size_t i = 0; i < count; i++) {
        const struct frs_share *end = first_share(process->whole, numbers[i] + 1);
        frs_bit_set(process->members, numbers[i]);
        for (const struct frs_share *share = first_share(process->whole, numbers[i]);
             !err && share < end; share++)
            err = frs_share_is_sliced_off(process, share) ? 0 : frs_vec_push(&shares, *share);
    }
    frs_vec_sort(&shares, compare_places);
    frs_vec_each(share, &shares) {
        if (share + 1 < shares.items + shares.count && !compare_places(share, share + 1))
            share[1].rows += share->rows;
        else
            err = err ? err : add_share(process, *share);
    }
    frs_vec_free(&shares);
    return err;
}

int frs_trace_open_slices(struct frs_trace *whole, const uint32_t *numbers, size_t count,
                          const struct frs_process_slice *slices, struct frs_trace **out)
{
    struct frs_trace *process = *out = calloc(1, sizeof *process);
    if (!process)
        return frs_fail_memory();
    process->whole = whole;
    process->slices = slices;
    process->name = whole->name;
    process->meta = whole->meta;
    process->texts = whole->texts;
    frs_trace_skip_damage(process, whole->report_damage, whole->damage_context);
    process->codec = frs_codec_new();
    process->members = frs_bits_new(frs_process_count(whole));
    int err = process->codec && process->members ? add_own_rows(process, numbers, count)
                                                 : frs_fail_memory();
    for (enum frs_table table = 0; !err && table < FRS_TABLE_COUNT; table++)
        err = frs_table_is_split(table) ? 0 : add_shared_table(process, table);
    return err;
}

int frs_trace_open_processes(struct frs_trace *whole, const uint32_t *numbers, size_t count,
                             struct frs_trace **out)
{
    return frs_trace_open_slices(whole, numbers, count, NULL, out);
}

bool frs_trace_is_sliced(const struct frs_trace *trace)
{
    return trace->slices;
}

bool frs_trace_is_windowed(const struct frs_trace *trace)
{
    return trace->slices || frs_trace_meta_int(trace, "windowed") == 1;
}

size_t frs_process_rows(const struct frs_trace *trace, size_t number, enum frs_table table)
{
    const struct frs_share *end = first_share(trace, number + 1);
    size_t rows = 0;
    for (const struct frs_share *share = first_share(trace, number); share < end; share++)
        rows += share->table == table ? share->rows : 0;
    return rows;
}

struct visit {
    struct frs_trace *trace;
    const struct frs_process_visitor *visitor;
    size_t first;
};

static int run_visit(size_t index, struct frs_watcher watcher, void *context)
{
    (void)watcher;
    const struct visit *visit = context;
    struct frs_trace *process;
    int err =
        frs_trace_open_processes(visit->trace, &(uint32_t){visit->first + index}, 1, &process);
    err = err ? err : visit->visitor->visit(process, visit->first + index, visit->visitor->context);
    frs_trace_close(process);
    return err;
}

static int gather_visit(size_t index, void *context)
{
    const struct visit *visit = context;
    const struct frs_process_visitor *visitor = visit->visitor;
    return visitor->gather ? visitor->gather(visit->first + index, visitor->context) : 0;
}

size_t frs_process_bytes(const struct frs_trace *trace)
{
    size_t most = 0, rows = 0;
    frs_vec_each(share, &trace->shares) {
        rows = share->rows +
               (share > trace->shares.items && share[-1].process == share->process ? rows : 0);
        most = FRS_MAX(most, rows);
    }
    return most * BYTES_PER_ROW;
}

int frs_visit_processes(struct frs_trace *trace, const struct frs_process_visitor *visitor)
{
    struct visit visit = {trace, visitor, 0};
    if (frs_process_count(trace) == 1) {
        int err = visitor->visit(trace, 0, visitor->context);
        return err ? err : gather_visit(0, &visit);
    }
    int err = frs_trace_split(trace);
    if (err)
        return err;
    const struct frs_process_row *rows = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    const struct frs_process_row *only =
        visitor->process_id ? frs_trace_row(trace, FRS_TABLE_PROCESSES, visitor->process_id) : NULL;
    visit.first = only ? only - rows : 0;
    return frs_run_tasks(&(struct frs_tasks){.count = only ? 1 : frs_process_count(trace),
                                             .bytes = frs_process_bytes(trace),
                                             .run = run_visit,
                                             .gather = gather_visit,
                                             .context = &visit});
}

struct frs_trace *frs_trace_whole(const struct frs_trace *trace)
{
    return trace->whole ? trace->whole : (struct frs_trace *)trace;
}

struct frs_bounds frs_column_bounds(const struct frs_trace *trace, enum frs_table table, int column)
{
    struct frs_bounds all = FRS_NO_BOUNDS;
    frs_vec_each(chunk, &trace->tables[table].chunks) {
        all.min = FRS_MIN(all.min, chunk->head.bounds[column].min);
        all.max = FRS_MAX(all.max, chunk->head.bounds[column].max);
    }
    return all;
}

bool frs_column_has_nulls(const struct frs_trace *trace, enum frs_table table, int column)
{
    uint64_t columns = 0;
    frs_vec_each(chunk, &trace->tables[table].chunks)
        columns |= chunk->head.columns_with_nulls;
    return columns >> column & 1;
}
