#include "tracer/collector/journal_writer.h"

#include <stdio.h>
#include <string.h>

int frs_journal_writer_open(struct frs_journal_writer *out, const char *path,
                            enum frs_write_mode mode, const char *source)
{
    *out = (struct frs_journal_writer){0};
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        for (int column = 0; column < frs_tables[table].column_count; column++)
            out->text_columns[table] |= (uint64_t)frs_tables[table].columns[column].is_text
                                        << column;
    }
    return frs_writer_open(path, mode, source, &out->writer);
}

static void write_row(struct frs_journal_writer *out, const struct frs_entry *entry)
{
    int64_t row[FRS_MAX_COLUMNS];
    memcpy(row, entry->row, frs_tables[entry->table].column_count * sizeof *row);
    for (uint64_t rest = out->text_columns[entry->table]; rest; rest &= rest - 1) {
        int64_t *field = &row[__builtin_ctzll(rest)];
        *field = (uint64_t)*field < out->texts.count ? out->texts.items[*field] : FRS_NULL;
    }
    if (entry->table == FRS_TABLE_RANGES)
        row[FRS_COLUMN(range, name)] = frs_writer_label(out->writer, entry->text);
    if (entry->kind == FRS_ENTRY_PENDING)
        frs_writer_add_pending(out->writer, entry->table, row);
    else
        frs_writer_add(out->writer, entry->table, row);
}

static void write_meta(struct frs_writer *writer, const char *assignment)
{
    const char *value = strchr(assignment, '=') + 1;
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)(value - assignment - 1), assignment);
    frs_writer_meta_int(writer, key, strtoll(value, NULL, 10));
}

void frs_journal_writer_write(const struct frs_entry *entry, void *context)
{
    struct frs_journal_writer *out = context;
    const struct frs_note_row *note = entry->row;
    switch (entry->kind) {
    case FRS_ENTRY_ROW:
    case FRS_ENTRY_PENDING:
        write_row(out, entry);
        break;
    case FRS_ENTRY_TEXT:
        if (out->is_out_of_memory ||
            frs_vec_push(&out->texts, frs_writer_text(out->writer, entry->text)))
            out->is_out_of_memory = true;
        break;
    case FRS_ENTRY_NOTE:
        frs_writer_note(out->writer, note->process_id, note->kind, note->count, entry->text);
        break;
    case FRS_ENTRY_META:
        write_meta(out->writer, entry->text);
        break;
    }
}

int frs_journal_writer_commit(struct frs_journal_writer *out)
{
    return out->is_out_of_memory ? frs_fail_memory() : frs_writer_commit(out->writer);
}

int frs_journal_writer_finish(struct frs_journal_writer *out, bool complete)
{
    int err = frs_writer_finish(out->writer, complete && !out->is_out_of_memory);
    out->writer = NULL;
    frs_vec_free(&out->texts);
    return !err && out->is_out_of_memory ? frs_fail_memory() : err;
}

void frs_journal_writer_abandon(struct frs_journal_writer *out)
{
    frs_writer_abandon(out->writer);
    out->writer = NULL;
    frs_vec_free(&out->texts);
}
