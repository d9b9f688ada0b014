#include "tests/gate/edit.h"

#include <string.h>
#include <unistd.h>

#include "schema/writer.h"

enum {
    STRETCH = 16
};

/* A passing ck_assert() writes to a file, which is too slow for every row. */
#define push(vec, ...) (frs_vec_push(vec, __VA_ARGS__) ? abort() : (void)0)

struct pass {
    struct edit *edit;
    enum frs_table table;
    struct frs_writer *writer;
};

static int keep_row(const void *row, void *context)
{
    struct pass *pass = context;
    struct edit *edit = pass->edit;
    union {
        int64_t cells[FRS_MAX_COLUMNS];
        struct frs_call_row call;
        struct frs_op_row op;
        struct frs_range_row range;
        struct frs_stream_row stream;
    } copy;
    const struct frs_table_info *table = &frs_tables[pass->table];
    memcpy(&copy, row, table->column_count * sizeof(int64_t));
    for (int i = 0; i < table->column_count; i++) {
        if (frs_column_is_time(&table->columns[i]) && copy.cells[i] != FRS_NULL)
            copy.cells[i] *= STRETCH;
    }
    edit->last_id = FRS_MAX(edit->last_id, copy.cells[0]);
    /* Calls that follow each other with no gap get one, and ranges end after it. */
    if (pass->table == FRS_TABLE_CALLS && copy.call.end_ns > copy.call.start_ns)
        copy.call.end_ns -= STRETCH / 2;
    if (pass->table == FRS_TABLE_CALLS)
        push(&edit->calls, copy.call);
    else if (pass->table == FRS_TABLE_OPS)
        push(&edit->ops, copy.op);
    else if (pass->table == FRS_TABLE_RANGES)
        push(&edit->ranges, copy.range);
    else
        push(&edit->streams, copy.stream);
    return 0;
}

struct edit edit_begin(struct frs_trace *trace)
{
    static const enum frs_table tables[] = {FRS_TABLE_CALLS, FRS_TABLE_OPS, FRS_TABLE_RANGES,
                                            FRS_TABLE_STREAMS};
    struct edit edit = {.trace = trace};
    for (size_t i = 0; i < FRS_COUNT(tables); i++)
        frs_assert_ok(frs_trace_scan(trace, tables[i], keep_row,
                                     &(struct pass){.edit = &edit, .table = tables[i]}));
    return edit;
}

static int write_row(const void *row, void *context)
{
    const struct pass *pass = context;
    const struct edit *edit = pass->edit;
    const struct frs_table_info *table = &frs_tables[pass->table];
    int64_t own_texts = (int64_t)frs_trace_text_count(edit->trace), cells[FRS_MAX_COLUMNS];
    memcpy(cells, row, table->column_count * sizeof *cells);
    for (int i = 0; i < table->column_count; i++) {
        bool is_process = pass->table == FRS_TABLE_PROCESSES
                              ? i == 0
                              : strcmp(table->columns[i].name, "process_id") == 0;
        if (table->columns[i].is_text)
            cells[i] = frs_writer_text(pass->writer, cells[i] >= own_texts
                                                         ? edit->texts.items[cells[i] - own_texts]
                                                         : frs_trace_text(edit->trace, cells[i]));
        else if (is_process && edit->reverses_processes && cells[i] != FRS_NULL)
            cells[i] = (int64_t)frs_trace_count(edit->trace, FRS_TABLE_PROCESSES) + 1 - cells[i];
    }
    return cells[0] == FRS_NULL ? 0 : frs_writer_add(pass->writer, pass->table, cells);
}

#define write_all(pass, which, vec) \
    do {                            \
        (pass)->table = which;      \
        frs_vec_each(row, vec)      \
            write_row(row, pass);   \
        frs_vec_free(vec);          \
    } while (0)

void edit_write(struct edit *edit, const char *path)
{
    static const enum frs_table kept[] = {FRS_TABLE_PROCESSES, FRS_TABLE_THREADS, FRS_TABLE_DEVICES,
                                          FRS_TABLE_EVENTS};
    struct pass pass = {.edit = edit};
    unlink(path);
    frs_assert_ok(frs_writer_open(path, FRS_WRITE_WHOLE, frs_trace_meta(edit->trace, "source"),
                                  &pass.writer));
    for (size_t i = 0; i < FRS_COUNT(kept); i++) {
        pass.table = kept[i];
        frs_assert_ok(frs_trace_scan(edit->trace, kept[i], write_row, &pass));
    }
    write_all(&pass, FRS_TABLE_STREAMS, &edit->streams);
    write_all(&pass, FRS_TABLE_CALLS, &edit->calls);
    write_all(&pass, FRS_TABLE_OPS, &edit->ops);
    write_all(&pass, FRS_TABLE_RANGES, &edit->ranges);
    frs_assert_ok(frs_writer_finish(pass.writer, true));
    frs_vec_free(&edit->texts);
}

int64_t edit_text(struct edit *edit, const char *text)
{
    push(&edit->texts, text);
    return (int64_t)(frs_trace_text_count(edit->trace) + edit->texts.count - 1);
}

struct frs_call_row *edit_add_call(struct edit *edit, struct frs_call_row after, int slot,
                                   enum frs_action action, int64_t stream_id)
{
    struct frs_call_row call = frs_null_call;
    call.id = ++edit->last_id;
    call.process_id = after.process_id;
    call.thread_id = after.thread_id;
    call.api = edit_text(edit, frs_word(&frs_actions, action));
    call.action = action;
    call.start_ns = call.end_ns = after.end_ns + slot;
    call.stream_id = stream_id;
    call.blocking = frs_action_kind(action) == FRS_CALL_SYNCHRONIZE;
    call.result = call.flags = 0;
    push(&edit->calls, call);
    return &edit->calls.items[edit->calls.count - 1];
}

struct frs_op_row *edit_add_op(struct edit *edit, struct frs_op_row after, enum frs_op_kind kind)
{
    const struct frs_call_row *call = &edit->calls.items[edit->calls.count - 1];
    struct frs_op_row op = frs_null_op;
    op.id = ++edit->last_id;
    op.call_id = call->id;
    op.device_id = after.device_id;
    op.stream_id = call->stream_id;
    op.kind = kind;
    op.start_ns = op.end_ns = after.end_ns;
    push(&edit->ops, op);
    return &edit->ops.items[edit->ops.count - 1];
}
