#include "schema/import/freshet/plain.h"
#include "schema/import/freshet/copy.h"

struct reader {
    struct frs_recording *recording;
    enum frs_table table;
    int64_t rows;
};

static int read_meta(sqlite3_stmt *row, void *context)
{
    struct frs_recording *recording = context;
    frs_copy_meta(recording, frs_select_text(row, 0), frs_select_text(row, 1));
    return recording->err;
}

static int read_row(sqlite3_stmt *row, void *context)
{
    struct reader *reader = context;
    const struct frs_table_info *table = &frs_tables[reader->table];
    int64_t fields[FRS_MAX_COLUMNS];
    for (int i = 0; i < table->column_count; i++) {
        fields[i] =
            frs_column_shows_text(&table->columns[i])
                ? frs_copy_text(reader->recording, reader->table, i, frs_select_text(row, i))
                : frs_select_int(row, i);
    }
    frs_recording_add_row(reader->recording, reader->table, fields);
    if (++reader->rows % FRS_ROWS_PER_STEP == 0)
        frs_recording_step(reader->recording, (double)reader->table / FRS_TABLE_COUNT);
    return reader->recording->err;
}

bool frs_is_plain(const struct frs_input *input)
{
    return frs_db_has(input->db, "meta", "key") && frs_db_has(input->db, "ops", "call_id");
}

void frs_read_plain(struct frs_recording *recording, struct frs_input *input)
{
    sqlite3 *db = input->db;
    frs_recording_check(recording, frs_select(db, "meta", "key value", read_meta, recording));
    struct reader reader = {.recording = recording};
    for (; !recording->err && reader.table < FRS_TABLE_COUNT; reader.table++) {
        const struct frs_table_info *table = &frs_tables[reader.table];
        sqlite3_str *names = sqlite3_str_new(db);
        for (int i = 0; i < table->column_count; i++)
            sqlite3_str_appendf(names, "%s ", table->columns[i].name);
        char *columns = sqlite3_str_finish(names);
        frs_recording_check(recording, columns
                                           ? frs_select(db, table->name, columns, read_row, &reader)
                                           : frs_fail_memory());
        sqlite3_free(columns);
    }
}
