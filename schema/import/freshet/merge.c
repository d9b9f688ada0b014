#include <inttypes.h>
#include <string.h>

#include "schema/import/freshet/copy.h"
#include "schema/import/freshet/merge.h"
#include "schema/trace.h"

enum {
    /* Each table has its own ids, and executable graphs have theirs. */
    GRAPH_IDS = FRS_TABLE_COUNT,
    ID_SPACES,
    SOURCE_BYTES = 32,
};

#define MAX_ID (INT64_C(1) << 62)

struct part {
    const struct frs_merge_input *input;
    int64_t origin_unix_ns;
    int64_t rank;      /* of its first process */
    int64_t shift_ns;  /* with the offset in it */
    int64_t offset_ns; /* FRS_NULL if none was applied */
};

struct merger {
    struct frs_recording *recording;
    size_t part_count;
    int64_t offsets[ID_SPACES];
    int64_t last_ids[ID_SPACES];
    size_t rows;
    size_t total_rows;
    int64_t end_ns;

    /* The part and table at hand. */
    const struct part *part;
    struct frs_trace *trace;
    enum frs_table table;
    int spaces[FRS_MAX_COLUMNS];
};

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
        {"stack_id", FRS_TABLE_STACKS},          {"graph_id", GRAPH_IDS},
    };
    for (size_t i = 0; i < FRS_COUNT(references); i++) {
        if (strcmp(column, references[i].column) == 0)
            return references[i].space;
    }
    return strcmp(column, "id") == 0 ? (int)table : -1;
}

static int64_t move_id(struct merger *merger, int space, int64_t id)
{
    if (id < 0 || id > MAX_ID - merger->offsets[space]) {
        frs_recording_check(merger->recording,
                            frs_fail(-EBADMSG, "its table %s has an id out of range",
                                     frs_tables[merger->table].name));
        return FRS_NULL;
    }
    id += merger->offsets[space];
    merger->last_ids[space] = FRS_MAX(merger->last_ids[space], id);
    return id;
}

static int64_t move_field(struct merger *merger, int column, int64_t field)
{
    const struct frs_column *info = &frs_tables[merger->table].columns[column];
    if (field == FRS_NULL)
        return field;
    if (info->is_text)
        return frs_copy_text(merger->recording, merger->table, column,
                             frs_trace_text(merger->trace, field));
    if (frs_column_is_time(info))
        return field + merger->part->shift_ns;
    return merger->spaces[column] < 0 ? field : move_id(merger, merger->spaces[column], field);
}

/* Among several inputs, a note has to say whose it is. */
static void attribute_note(struct merger *merger, const struct frs_note_row *old, int64_t *row)
{
    int64_t *process_id = &row[FRS_COLUMN(note, process_id)];
    if (*process_id == FRS_NULL && frs_trace_count(merger->trace, FRS_TABLE_PROCESSES) == 1)
        *process_id = merger->last_ids[FRS_TABLE_PROCESSES];
    if (old->kind != FRS_NOTE_PROBLEM || old->message == FRS_NULL)
        return;
    char message[1024];
    snprintf(message, sizeof message, "%s: %s", basename(merger->part->input->name),
             frs_trace_text(merger->trace, old->message));
    row[FRS_COLUMN(note, message)] = frs_writer_text(merger->recording->writer, message);
}

static int copy_row(const void *old, void *context)
{
    struct merger *merger = context;
    int64_t row[FRS_MAX_COLUMNS];
    memcpy(row, old, frs_tables[merger->table].column_count * sizeof *row);
    for (int i = 0; i < frs_tables[merger->table].column_count; i++)
        row[i] = move_field(merger, i, row[i]);
    if (merger->table == FRS_TABLE_NOTES && merger->part_count > 1)
        attribute_note(merger, old, row);
    if (merger->table == FRS_TABLE_PROCESSES && merger->part->offset_ns != FRS_NULL) {
        int64_t *offset_ns = &row[FRS_COLUMN(process, clock_offset_ns)];
        if (*offset_ns == FRS_NULL ||
            __builtin_add_overflow(*offset_ns, merger->part->offset_ns, offset_ns))
            *offset_ns = merger->part->offset_ns;
    }
    frs_recording_add_row(merger->recording, merger->table, row);
    if (++merger->rows % FRS_ROWS_PER_STEP == 0)
        frs_recording_step(merger->recording,
                           (double)merger->rows /
                               (double)FRS_MAX(merger->total_rows, merger->rows));
    return merger->recording->err;
}

/* The merged trace's value is no single input's. */
static bool is_worked_out(const char *key)
{
    return strcmp(key, "origin_unix_ns") == 0 || strcmp(key, FRS_META_COMPLETE) == 0 ||
           strcmp(key, FRS_META_LACKS_ONLY_HEADER) == 0;
}

/* Of inputs that disagree the first to have a key wins, so a flag that any has is kept. */
static void copy_meta(struct merger *merger, struct frs_dictionary *seen)
{
    struct frs_recording *recording = merger->recording;
    const char *key;
    for (size_t i = 0; (key = frs_trace_meta_key(merger->trace, i)); i++) {
        const char *value = frs_trace_meta(merger->trace, key);
        if (is_worked_out(key))
            continue;
        if (frs_dictionary_find(seen, key, strlen(key)) < 0)
            frs_copy_meta(recording, key, value);
        if (strcmp(value, "0") != 0 && frs_dictionary_add(seen, key, strlen(key)) < 0)
            frs_recording_check(recording, -ENOMEM);
    }
    int64_t end_ns = frs_trace_meta_int(merger->trace, "end_ns");
    if (end_ns != FRS_NULL && end_ns < FRS_MAX_TIME_NS)
        merger->end_ns = FRS_MAX(merger->end_ns, end_ns + merger->part->shift_ns);
}

static void copy_part(struct merger *merger, struct frs_dictionary *seen_keys)
{
    struct frs_recording *recording = merger->recording;
    if (!frs_recording_check(recording, frs_trace_open(merger->part->input->path, &merger->trace)))
        return;
    memcpy(merger->offsets, merger->last_ids, sizeof merger->offsets);
    copy_meta(merger, seen_keys);
    recording->copied.format_version = frs_trace_meta_int(merger->trace, "format_version");
    for (merger->table = 0; !recording->err && merger->table < FRS_TABLE_COUNT; merger->table++) {
        const struct frs_table_info *table = &frs_tables[merger->table];
        for (int i = 0; i < table->column_count; i++)
            merger->spaces[i] =
                merger->part_count > 1 ? id_space(merger->table, table->columns[i].name) : -1;
        frs_recording_check(recording,
                            frs_trace_scan(merger->trace, merger->table, copy_row, merger));
    }
    frs_trace_close(merger->trace);
}

static int survey(struct merger *merger, struct part *part, char source[SOURCE_BYTES])
{
    struct frs_trace *trace;
    int err = frs_trace_open(part->input->path, &trace);
    if (err)
        return err;
    const struct frs_process_row *first = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    part->rank = frs_trace_count(trace, FRS_TABLE_PROCESSES) ? first->rank : FRS_NULL;
    part->origin_unix_ns = frs_trace_meta_int(trace, "origin_unix_ns");
    for (enum frs_table table = 0; table < FRS_TABLE_COUNT; table++)
        merger->total_rows += frs_trace_count(trace, table);
    frs_recording_lacks(merger->recording, frs_trace_completeness(trace));
    const char *own = frs_trace_meta(trace, "source");
    snprintf(source, SOURCE_BYTES, "%s",
             own && (!*source || strcmp(source, own) == 0) ? own : "mixed");
    frs_trace_close(trace);
    return 0;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->rank != b->rank ? FRS_COMPARE((uint64_t)a->rank, (uint64_t)b->rank)
                              : FRS_COMPARE(a->input, b->input);
}

/* By the wall clocks. Returns the common origin, or FRS_NULL if no part has a date. */
static int64_t align(struct frs_recording *recording, struct part *parts, size_t count)
{
    int64_t origin_unix_ns = FRS_NULL;
    for (struct part *part = parts; part < parts + count; part++) {
        if (origin_unix_ns == FRS_NULL ||
            (part->origin_unix_ns != FRS_NULL && part->origin_unix_ns < origin_unix_ns))
            origin_unix_ns = part->origin_unix_ns;
    }
    for (struct part *part = parts; count > 1 && part < parts + count; part++) {
        if (part->origin_unix_ns != FRS_NULL &&
            !__builtin_sub_overflow(part->origin_unix_ns, origin_unix_ns, &part->shift_ns) &&
            part->shift_ns < FRS_MAX_TIME_NS / 2)
            continue;
        part->shift_ns = 0;
        frs_recording_note(recording, FRS_NOTE_UNKNOWN, 1,
                           "%s has no date near the others', and begins at 0",
                           basename(part->input->name));
    }
    return origin_unix_ns;
}

/* Returns how much later the origin becomes, so that it is still the earliest part's. */
static int64_t apply_offsets(struct frs_recording *recording, struct part *parts,
                             const struct frs_clock *clocks, size_t count)
{
    bool is_any_moved = false;
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const char *name = basename(parts[i].input->name);
        frs_recording_note(recording, FRS_NOTE_UNKNOWN, clocks[i].is_doubtful,
                           "%s shares too few collectives with the others to check its clock",
                           name);
        int64_t offset_ns = clocks[i].offset_ns == FRS_NULL ? 0 : clocks[i].offset_ns;
        frs_recording_note(recording, FRS_NOTE_INFO, offset_ns != 0,
                           "%s was moved by %+" PRId64
                           " ns, so that its collectives end with the others'",
                           name, offset_ns);
        is_any_moved = is_any_moved || offset_ns;
        parts[i].shift_ns += offset_ns;
        earliest_ns = FRS_MIN(earliest_ns, parts[i].shift_ns);
    }
    for (size_t i = 0; is_any_moved && i < count; i++) {
        parts[i].offset_ns = clocks[i].offset_ns;
        parts[i].shift_ns -= earliest_ns;
    }
    return earliest_ns;
}

static void set_clocks(struct frs_recording *recording, struct part *parts, size_t count,
                       frs_clock_estimator *estimate)
{
    int64_t origin_unix_ns = align(recording, parts, count);
    int64_t later_ns = 0;
    if (estimate && count > 1) {
        struct frs_clock *clocks = calloc(count, sizeof *clocks);
        for (size_t i = 0; clocks && i < count; i++)
            clocks[i] =
                (struct frs_clock){parts[i].input->path, parts[i].shift_ns, FRS_NULL, false};
        if (frs_recording_check(recording, clocks ? estimate(clocks, count) : frs_fail_memory()) &&
            clocks)
            later_ns = apply_offsets(recording, parts, clocks, count);
        free(clocks);
    }
    if (origin_unix_ns != FRS_NULL &&
        !__builtin_add_overflow(origin_unix_ns, later_ns, &origin_unix_ns))
        frs_writer_meta_int(recording->writer, "origin_unix_ns", origin_unix_ns);
}

void frs_merge_traces(struct frs_recording *recording, const struct frs_merge_input *inputs,
                      size_t count, frs_clock_estimator *estimate_clocks)
{
    struct part *parts = calloc(count, sizeof *parts);
    if (!parts) {
        frs_recording_check(recording, frs_fail_memory());
        return;
    }
    struct merger merger = {.recording = recording, .part_count = count, .end_ns = FRS_NULL};
    char source[SOURCE_BYTES] = "";
    for (size_t i = 0; !recording->err && i < count; i++) {
        parts[i] = (struct part){.input = &inputs[i], .offset_ns = FRS_NULL};
        frs_recording_check(recording, survey(&merger, &parts[i], source));
    }
    if (!recording->err) {
        qsort(parts, count, sizeof *parts, compare_parts);
        set_clocks(recording, parts, count, estimate_clocks);
    }
    struct frs_dictionary seen_keys = {0};
    for (merger.part = parts; !recording->err && merger.part < parts + count; merger.part++)
        copy_part(&merger, &seen_keys);
    if (!recording->err) {
        frs_writer_meta(recording->writer, "source", source);
        if (merger.end_ns != FRS_NULL)
            frs_writer_meta_int(recording->writer, "end_ns", merger.end_ns);
    }
    frs_dictionary_free(&seen_keys);
    free(parts);
}
