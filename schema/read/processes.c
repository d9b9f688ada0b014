#include "schema/processes.h"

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
        chunk.is_mixed = share.rows < chunk.head.rows;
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

static int add_whole_table(struct frs_trace *process, enum frs_table table)
{
    const struct frs_trace_table *from = &process->whole->tables[table];
    bool is_chunked = frs_tables[table].is_chunked;
    int err = 0;
    for (size_t i = 0; !err && i < (is_chunked ? from->chunks.count : from->row_count); i++)
        err = add_share(
            process,
            (struct frs_share){0, table, i, is_chunked ? from->chunks.items[i].head.rows : 1});
    return err;
}

/* Close *out whatever this returns. */
static int open_process(struct frs_trace *whole, uint32_t number, struct frs_trace **out)
{
    struct frs_trace *process = *out = calloc(1, sizeof *process);
    if (!process)
        return frs_fail_memory();
    process->whole = whole;
    process->process = number;
    process->name = whole->name;
    process->meta = whole->meta;
    process->texts = whole->texts;
    frs_trace_skip_damage(process, whole->report_damage, whole->damage_context);
    int err = (process->codec = frs_codec_new()) ? 0 : frs_fail_memory();
    const struct frs_share *shares = whole->shares.items;
    for (size_t i = FRS_COUNT_LEADING(j, whole->shares.count, shares[j].process < number);
         !err && i < whole->shares.count && shares[i].process == number; i++)
        err = add_share(process, shares[i]);
    for (enum frs_table table = 0; !err && table < FRS_TABLE_COUNT; table++)
        err = frs_table_is_split(table) ? 0 : add_whole_table(process, table);
    return err;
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
    int err = open_process(visit->trace, visit->first + index, &process);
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

static size_t rows_of_largest(const struct frs_trace *trace)
{
    size_t most = 0, rows = 0;
    frs_vec_each(share, &trace->shares) {
        rows = share->rows +
               (share > trace->shares.items && share[-1].process == share->process ? rows : 0);
        most = FRS_MAX(most, rows);
    }
    return most;
}

int frs_visit_processes(struct frs_trace *trace, const struct frs_process_visitor *visitor)
{
    struct visit visit = {trace, visitor, 0};
    if (frs_process_count(trace) == 1) {
        int err = visitor->visit(trace, 0, visitor->context);
        return err ? err : gather_visit(0, &visit);
    }
    int err = frs_split(trace);
    if (err)
        return err;
    const struct frs_process_row *rows = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    const struct frs_process_row *only =
        visitor->process_id ? frs_trace_row(trace, FRS_TABLE_PROCESSES, visitor->process_id) : NULL;
    visit.first = only ? only - rows : 0;
    return frs_run_tasks(&(struct frs_tasks){.count = only ? 1 : frs_process_count(trace),
                                             .bytes = rows_of_largest(trace) * BYTES_PER_ROW,
                                             .run = run_visit,
                                             .gather = gather_visit,
                                             .context = &visit});
}

const struct frs_trace *frs_trace_whole(const struct frs_trace *trace)
{
    return trace->whole ? trace->whole : trace;
}

struct frs_bounds frs_column_bounds(const struct frs_trace *trace, enum frs_table table, int column)
{
    struct frs_bounds all = FRS_NO_BOUNDS;
    frs_vec_each(chunk, &frs_trace_whole(trace)->tables[table].chunks) {
        all.min = FRS_MIN(all.min, chunk->head.bounds[column].min);
        all.max = FRS_MAX(all.max, chunk->head.bounds[column].max);
    }
    return all;
}
