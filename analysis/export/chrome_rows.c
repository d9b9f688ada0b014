/* Rows as Chrome events: slices if they have times, and else events that viewers ignore. */
#include "analysis/export/chrome.h"
#include "common/glob.h"
#include "common/search.h"
#include "schedule/load/load.h"

struct rows {
    struct frs_chrome *chrome;
    enum frs_table table;
    bool is_partial;
    size_t slices;
    struct frs_map used_events;
    struct frs_map used_stacks;
    /* Of the ranges asked for: by start, and joined where they meet. */
    FRS_VEC(struct frs_interval) spans;
};

/* How a row is drawn. */
struct drawing {
    struct frs_track track;
    const char *category;
    const char *name;
    struct frs_slice slice;
};

static bool overlaps(int64_t start_ns, int64_t end_ns, int64_t from_ns, int64_t to_ns)
{
    return start_ns < to_ns && (end_ns == FRS_NULL || end_ns > from_ns || start_ns >= from_ns);
}

static bool is_in_window(const struct rows *rows, int64_t start_ns, int64_t end_ns)
{
    if (start_ns == FRS_NULL)
        return !rows->chrome->part.has_window;
    frs_vec_each(piece, &rows->chrome->shown)
        if (overlaps(start_ns, end_ns, piece->start_ns, piece->end_ns))
            return true;
    return false;
}

static bool is_of_process(const struct rows *rows, int64_t process_id)
{
    return !rows->chrome->part.process_id || rows->chrome->part.process_id == process_id;
}

static bool is_in_spans(const struct rows *rows, int64_t start_ns, int64_t end_ns)
{
    if (!rows->chrome->part.range)
        return true;
    size_t low = FRS_COUNT_LEADING(i, rows->spans.count, rows->spans.items[i].end_ns <= start_ns);
    return low < rows->spans.count && overlaps(start_ns, end_ns, rows->spans.items[low].start_ns,
                                               rows->spans.items[low].end_ns);
}

static int compare_spans(const void *left, const void *right)
{
    return FRS_COMPARE(((const struct frs_interval *)left)->start_ns,
                       ((const struct frs_interval *)right)->start_ns);
}

static int keep_span(const void *row, void *context)
{
    const struct frs_range_row *range = row;
    struct rows *rows = context;
    const char *name = frs_trace_text(rows->chrome->trace, range->name);
    if (range->start_ns == FRS_NULL || !frs_glob_matches(rows->chrome->part.range, name))
        return 0;
    int64_t end_ns =
        range->end_ns == FRS_NULL ? INT64_MAX : FRS_MAX(range->end_ns, range->start_ns + 1);
    return frs_vec_push(&rows->spans, (struct frs_interval){range->start_ns, end_ns});
}

static int find_spans(struct rows *rows)
{
    int err = frs_trace_scan(rows->chrome->trace, FRS_TABLE_RANGES, keep_span, rows);
    frs_vec_sort(&rows->spans, compare_spans);
    size_t count = 0;
    frs_vec_each(span, &rows->spans) {
        struct frs_interval *last = &rows->spans.items[count ? count - 1 : 0];
        if (count && span->start_ns <= last->end_ns)
            last->end_ns = FRS_MAX(last->end_ns, span->end_ns);
        else
            rows->spans.items[count++] = *span;
    }
    rows->spans.count = count;
    return err;
}

/* A slice's own name and times stand for those columns. NULLs are left out, but for id and name. */
static void write_columns(struct rows *rows, const int64_t *row, const struct drawing *drawn)
{
    struct frs_json_writer *json = &rows->chrome->json;
    const struct frs_table_info *table = &frs_tables[rows->table];
    int name_column =
        frs_column_named(rows->table, rows->table == FRS_TABLE_CALLS ? "api" : "name");
    frs_json_put_text(json, "freshet", table->name);
    frs_json_begin_object(json, "args", false);
    for (int i = 0; i < table->column_count; i++) {
        const struct frs_column *column = &table->columns[i];
        const char *text = column->is_text      ? frs_trace_text(rows->chrome->trace, row[i])
                           : column->vocabulary ? frs_word(column->vocabulary, row[i])
                                                : NULL;
        bool is_told = drawn && i == name_column
                           ? text && text == drawn->name
                           : i > 0 && (row[i] == FRS_NULL || (drawn && frs_column_is_time(column)));
        if (is_told)
            continue;
        if (frs_column_shows_text(column))
            frs_json_put_text(json, column->name, text);
        else
            frs_json_put_int(json, column->name, row[i]);
    }
    frs_json_end(json);
    frs_json_end(json);
}

/* `drawing` is NULL for a row with no times. */
static int write_row(struct rows *rows, const void *row, struct drawing *drawing)
{
    struct frs_chrome *chrome = rows->chrome;
    if (drawing &&
        (drawing->slice.start_ns == FRS_NULL ||
         (drawing->slice.end_ns != FRS_NULL && drawing->slice.end_ns < drawing->slice.start_ns)))
        drawing = NULL;
    if (drawing) {
        int err = frs_chrome_begin_slice(chrome, drawing->track, drawing->category, drawing->name,
                                         &drawing->slice);
        if (err)
            return err;
        rows->slices++;
    } else {
        frs_chrome_begin_metadata(&chrome->json, "freshet_row", 1, 2);
    }
    write_columns(rows, row, drawing);
    return ferror(chrome->json.out) ? frs_fail_errno("cannot write the export") : 0;
}

static int write_call(const void *row, void *context)
{
    const struct frs_call_row *call = row;
    struct rows *rows = context;
    struct frs_chrome *chrome = rows->chrome;
    if (!is_in_window(rows, call->start_ns, call->end_ns) || !is_of_process(rows, call->process_id))
        return 0;
    uint32_t number = frs_schedule_find_call(chrome->analysis->schedule, call->id);
    if (chrome->part.range && number == FRS_NONE)
        return 0;
    struct drawing drawing = {{FRS_TRACK_CALLS, call->process_id, call->thread_id},
                              "cuda_runtime",
                              frs_trace_text(chrome->trace, call->api),
                              {call->start_ns, call->end_ns, 0, 0}};
    int err = write_row(rows, row, &drawing);
    if (number != FRS_NONE)
        chrome->call_slices[number] = drawing.slice;
    if (!err && rows->is_partial)
        err = frs_map_put(&rows->used_events, call->event_id, true);
    return err || !rows->is_partial ? err : frs_map_put(&rows->used_stacks, call->stack_id, true);
}

/* As the PyTorch profiler has them, since scripts know those. */
static const char *op_category(int64_t kind)
{
    if (kind == FRS_OP_MEMCPY || kind == FRS_OP_MEMSET)
        return kind == FRS_OP_MEMCPY ? "gpu_memcpy" : "gpu_memset";
    return frs_word(&frs_op_kinds, kind) ? frs_word(&frs_op_kinds, kind) : "op";
}

static int write_op(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct rows *rows = context;
    struct frs_chrome *chrome = rows->chrome;
    const struct frs_device_row *device =
        frs_trace_row(chrome->trace, FRS_TABLE_DEVICES, op->device_id);
    if (!is_in_window(rows, op->start_ns, op->end_ns) ||
        !is_of_process(rows, device ? device->process_id : FRS_NULL))
        return 0;
    uint32_t number = frs_schedule_find_op(chrome->analysis->schedule, op->id);
    if (chrome->part.range && number == FRS_NONE)
        return 0;
    struct drawing drawing = {{FRS_TRACK_STREAM, op->device_id, op->stream_id},
                              op_category(op->kind),
                              frs_chrome_shown_name(chrome, op->name),
                              {op->start_ns, op->end_ns, 0, 0}};
    int err = write_row(rows, row, &drawing);
    if (err || number == FRS_NONE)
        return err;
    if (op->end_ns != FRS_NULL)
        chrome->op_slices[number] = drawing.slice;
    uint32_t call = frs_schedule_op(chrome->analysis->schedule, number).call;
    if (call != FRS_NONE)
        frs_chrome_write_arrow(chrome, "launch", "launch", chrome->call_slices[call],
                               chrome->call_slices[call].start_ns, drawing.slice);
    return 0;
}

static int write_on_host(struct rows *rows, const void *row, int64_t process_id,
                         struct drawing drawing)
{
    struct frs_slice slice = drawing.slice;
    bool is_wanted = is_of_process(rows, process_id) &&
                     is_in_window(rows, slice.start_ns, slice.end_ns) &&
                     is_in_spans(rows, slice.start_ns, slice.end_ns);
    return is_wanted ? write_row(rows, row, &drawing) : 0;
}

static int write_range(const void *row, void *context)
{
    const struct frs_range_row *range = row;
    struct rows *rows = context;
    return write_on_host(
        rows, row, range->process_id,
        (struct drawing){{FRS_TRACK_RANGES, range->process_id, range->thread_id},
                         range->kind == FRS_RANGE_OPERATOR ? "cpu_op" : "user_annotation",
                         frs_trace_text(rows->chrome->trace, range->name),
                         {range->start_ns, range->end_ns, 0, 0}});
}

static int write_stall(const void *row, void *context)
{
    const struct frs_stall_row *stall = row;
    return write_on_host(context, row, stall->process_id,
                         (struct drawing){{FRS_TRACK_STALLS, stall->process_id, stall->thread_id},
                                          "stall",
                                          frs_word(&frs_stall_kinds, stall->kind),
                                          {stall->start_ns, stall->end_ns, 0, 0}});
}

static int write_untimed(const void *row, void *context)
{
    struct rows *rows = context;
    const struct frs_map *used = rows->table == FRS_TABLE_EVENTS   ? &rows->used_events
                                 : rows->table == FRS_TABLE_STACKS ? &rows->used_stacks
                                                                   : NULL;
    bool is_unused = rows->is_partial && used && !frs_map_find(used, *(const int64_t *)row);
    return is_unused ? 0 : write_row(rows, row, NULL);
}

/* A row with two columns of text. */
static void write_pair(struct frs_chrome *chrome, const char *table, const char *first_key,
                       const char *first, const char *second_key, const char *second)
{
    frs_chrome_begin_metadata(&chrome->json, "freshet_row", 1, 2);
    frs_json_put_text(&chrome->json, "freshet", table);
    frs_json_begin_object(&chrome->json, "args", false);
    frs_json_put_text(&chrome->json, first_key, first);
    frs_json_put_text(&chrome->json, second_key, second);
    frs_json_end(&chrome->json);
    frs_json_end(&chrome->json);
}

static void write_meta(const struct rows *rows)
{
    struct frs_chrome *chrome = rows->chrome;
    const char *key;
    for (size_t i = 0; (key = frs_trace_meta_key(chrome->trace, i)); i++)
        write_pair(chrome, "meta", "key", key, "value", frs_trace_meta(chrome->trace, key));
    if (chrome->part.has_window || chrome->part.range)
        write_pair(chrome, "meta", "key", "windowed", "value", "1");
    frs_vec_each(line, &chrome->export->damage.words) {
        write_pair(chrome, "meta", "key", "complete", "value", "0");
        write_pair(chrome, "notes", "kind", "problem", "message", line->bytes);
    }
}

/* A row that is left out counts towards the progress too. */
static int visit_row(const void *row, void *context)
{
    static frs_row_visitor *const writers[FRS_TABLE_COUNT] = {
        [FRS_TABLE_CALLS] = write_call,
        [FRS_TABLE_OPS] = write_op,
        [FRS_TABLE_RANGES] = write_range,
        [FRS_TABLE_STALLS] = write_stall,
    };
    struct rows *rows = context;
    int err = (writers[rows->table] ? writers[rows->table] : write_untimed)(row, rows);
    return err ? err : frs_export_advance(rows->chrome->export);
}

static int write_table(struct rows *rows, enum frs_table table)
{
    rows->table = table;
    return frs_trace_scan(rows->chrome->trace, table, visit_row, rows);
}

/* Events go last, when it is known which of them the calls use. */
static int write_tables(struct rows *rows)
{
    int err = 0;
    for (enum frs_table table = 0; !err && table < FRS_TABLE_COUNT; table++)
        err = table == FRS_TABLE_EVENTS ? 0 : write_table(rows, table);
    return err ? err : write_table(rows, FRS_TABLE_EVENTS);
}

int frs_chrome_write_rows(struct frs_chrome *chrome)
{
    struct rows rows = {.chrome = chrome, .is_partial = frs_part_narrows(&chrome->part)};
    int err = chrome->part.range ? find_spans(&rows) : 0;
    if (!err)
        err = write_tables(&rows);
    if (!err && rows.is_partial && !rows.slices)
        err =
            frs_fail(-ENOENT, "nothing happens in that part of %s", frs_trace_name(chrome->trace));
    write_meta(&rows);
    frs_map_free(&rows.used_events);
    frs_map_free(&rows.used_stacks);
    frs_vec_free(&rows.spans);
    return err;
}
