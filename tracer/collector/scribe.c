#include "tracer/collector/scribe.h"

#include <stdio.h>
#include <string.h>

int frs_scribe_open(struct frs_scribe *scribe, const char *path, enum frs_write_mode mode,
                    const char *source)
{
    *scribe = (struct frs_scribe){0};
    for (int table = 0; table < FRS_TABLE_COUNT; table++) {
        for (int column = 0; column < frs_tables[table].column_count; column++)
            scribe->text_columns[table] |= (uint64_t)frs_tables[table].columns[column].is_text
                                           << column;
    }
    return frs_writer_open(path, mode, source, &scribe->writer);
}

static void write_row(struct frs_scribe *scribe, const struct frs_entry *entry)
{
    int64_t row[FRS_MAX_COLUMNS];
    memcpy(row, entry->row, frs_tables[entry->table].column_count * sizeof *row);
    for (uint64_t rest = scribe->text_columns[entry->table]; rest; rest &= rest - 1) {
        int64_t *field = &row[__builtin_ctzll(rest)];
        *field = (uint64_t)*field < scribe->texts.count ? scribe->texts.items[*field] : FRS_NULL;
    }
    if (entry->table == FRS_TABLE_RANGES)
        row[FRS_COLUMN(range, name)] = frs_writer_label(scribe->writer, entry->text);
    if (entry->kind == FRS_ENTRY_PENDING)
        frs_writer_add_pending(scribe->writer, entry->table, row);
    else
        frs_writer_add(scribe->writer, entry->table, row);
}

static void write_meta(struct frs_writer *writer, const char *assignment)
{
    const char *value = strchr(assignment, '=') + 1;
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)(value - assignment - 1), assignment);
    frs_writer_meta_int(writer, key, strtoll(value, NULL, 10));
}

void frs_scribe_write(const struct frs_entry *entry, void *context)
{
    struct frs_scribe *scribe = context;
    const struct frs_note_row *note = entry->row;
    switch (entry->kind) {
    case FRS_ENTRY_ROW:
    case FRS_ENTRY_PENDING:
        write_row(scribe, entry);
        break;
    case FRS_ENTRY_TEXT:
        if (scribe->is_out_of_memory ||
            frs_vec_push(&scribe->texts, frs_writer_text(scribe->writer, entry->text)))
            scribe->is_out_of_memory = true;
        break;
    case FRS_ENTRY_NOTE:
        frs_writer_note(scribe->writer, note->process_id, note->kind, note->count, entry->text);
        break;
    case FRS_ENTRY_META:
        write_meta(scribe->writer, entry->text);
        break;
    }
}

int frs_scribe_commit(struct frs_scribe *scribe)
{
    return scribe->is_out_of_memory ? frs_fail_memory() : frs_writer_commit(scribe->writer);
}

int frs_scribe_finish(struct frs_scribe *scribe, bool complete)
{
    int err = frs_writer_finish(scribe->writer, complete && !scribe->is_out_of_memory);
    scribe->writer = NULL;
    frs_vec_free(&scribe->texts);
    return !err && scribe->is_out_of_memory ? frs_fail_memory() : err;
}

void frs_scribe_abandon(struct frs_scribe *scribe)
{
    frs_writer_abandon(scribe->writer);
    scribe->writer = NULL;
    frs_vec_free(&scribe->texts);
}
