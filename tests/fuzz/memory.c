#include "tests/fuzz/memory.h"

#include <stdio.h>
#include <string.h>

#include "schema/read/state.h"
#include "schema/writer.h"
#include "tests/fuzz/fuzz.h"

struct frs_writer {
    struct frs_trace *trace;
    int err;
};

static struct frs_trace *finished;

struct frs_trace *frs_fuzz_take_trace(void)
{
    struct frs_trace *trace = finished;
    finished = NULL;
    frs_fuzz_require(trace);
    return trace;
}

int frs_writer_open(const char *path, enum frs_write_mode mode, const char *source,
                    struct frs_writer **out)
{
    (void)mode;
    struct frs_trace *trace = calloc(1, sizeof *trace);
    *out = calloc(1, sizeof **out);
    frs_fuzz_require(trace && *out && frs_trace_rename(trace, path) == 0);
    (*out)->trace = trace;
    return frs_writer_meta(*out, "source", source);
}

int64_t frs_writer_text(struct frs_writer *writer, const char *text)
{
    if (!text || writer->err || (writer->err = frs_check_text_length(strlen(text))))
        return FRS_NULL;
    struct frs_trace *trace = writer->trace;
    int64_t number = frs_dictionary_add(&trace->plain_texts, text, strlen(text));
    frs_fuzz_require(number >= 0);
    const char *kept = trace->plain_texts.words.items[number].bytes;
    frs_fuzz_require((size_t)number < trace->texts.count || !frs_vec_push(&trace->texts, kept));
    return number;
}

int64_t frs_writer_label(struct frs_writer *writer, const char *text)
{
    return frs_writer_text(writer, text);
}

int frs_writer_meta(struct frs_writer *writer, const char *key, const char *value)
{
    struct frs_meta_entry entry = {strdup(key), strdup(value)};
    frs_fuzz_require(frs_vec_push(&writer->trace->meta, entry) == 0);
    return writer->err;
}

int frs_writer_meta_int(struct frs_writer *writer, const char *key, int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%lld", (long long)value);
    return frs_writer_meta(writer, key, digits);
}

/* The real writer refuses such a time. It trusts a text's number, and a reader would not. */
int frs_writer_add_pending(struct frs_writer *writer, enum frs_table table, const void *row)
{
    for (int i = 0; i < frs_tables[table].column_count; i++) {
        const struct frs_column *column = &frs_tables[table].columns[i];
        int64_t cell = ((const int64_t *)row)[i];
        if (cell == FRS_NULL)
            continue;
        frs_fuzz_require(!column->is_text || frs_trace_text(writer->trace, cell));
        if (frs_column_is_time(column) && llabs(cell) > FRS_MAX_TIME_NS)
            writer->err = frs_fail(-ERANGE, "a time is past the limit");
    }
    return writer->err;
}

int frs_writer_add(struct frs_writer *writer, enum frs_table table, const void *row)
{
    struct frs_trace_table *kept = &writer->trace->tables[table];
    size_t width = frs_tables[table].column_count;
    frs_fuzz_require(frs_vec_reserve(&kept->plain_rows, kept->plain_rows.count + width) == 0);
    memcpy(kept->plain_rows.items + kept->plain_rows.count, row, width * sizeof(int64_t));
    kept->plain_rows.count += width;
    kept->row_count++;
    return frs_writer_add_pending(writer, table, row);
}

/* Only a merge copies chunks, and it needs files. */
int frs_writer_copy_chunk(struct frs_writer *writer, struct frs_chunk *chunk,
                          const struct frs_chunk_edit *edit)
{
    (void)chunk;
    (void)edit;
    return writer->err = frs_fail(-ENOTSUP, "a trace in memory has no chunks");
}

int frs_writer_note(struct frs_writer *writer, int64_t process_id, enum frs_note_kind kind,
                    int64_t count, const char *message)
{
    int64_t id = (int64_t)frs_trace_count(writer->trace, FRS_TABLE_NOTES) + 1;
    struct frs_note_row note = {id, process_id, kind, count, frs_writer_text(writer, message)};
    return frs_writer_add(writer, FRS_TABLE_NOTES, &note);
}

int frs_writer_commit(struct frs_writer *writer)
{
    return writer->err;
}

static int compare_ids(const void *left, const void *right)
{
    return FRS_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

int frs_writer_finish(struct frs_writer *writer, bool complete)
{
    int err = frs_writer_meta_int(writer, "complete", complete);
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        struct frs_trace_table *kept = &writer->trace->tables[table];
        if (!frs_tables[table].is_chunked && kept->row_count)
            qsort(kept->plain_rows.items, kept->row_count,
                  frs_tables[table].column_count * sizeof(int64_t), compare_ids);
    }
    frs_trace_close(finished);
    finished = writer->trace;
    free(writer);
    return err;
}

void frs_writer_abandon(struct frs_writer *writer)
{
    if (writer)
        frs_trace_close(writer->trace);
    free(writer);
}
