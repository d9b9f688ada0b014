#include "schema/import/freshet/copy.h"

#include <inttypes.h>
#include <string.h>

void frs_copy_meta(struct frs_recording *recording, const char *key, const char *value)
{
    static const char *const writers_own[] = {"format_version", "dropped_records", "chunk_count",
                                              "readme"};
    if (!key || !value)
        return;
    int64_t number = strtoll(value, NULL, 10);
    if (strcmp(key, "format_version") == 0)
        recording->copied.format_version = number;
    for (size_t i = 0; i < FRS_COUNT(writers_own); i++) {
        if (strcmp(key, writers_own[i]) == 0)
            return;
    }
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    if (strcmp(key, FRS_META_COMPLETE) == 0)
        recording->copied.is_incomplete |= number != 1;
    else if (strcmp(key, FRS_META_LACKS_ONLY_HEADER) == 0)
        recording->copied.lacks_only_header = number == 1;
    else if (strcmp(digits, value) == 0)
        frs_recording_check(recording, frs_writer_meta_int(recording->writer, key, number));
    else
        frs_recording_check(recording, frs_writer_meta(recording->writer, key, value));
}

int64_t frs_copy_text(struct frs_recording *recording, enum frs_table table, int column,
                      const char *text)
{
    const struct frs_vocabulary *vocabulary = frs_tables[table].columns[column].vocabulary;
    if (vocabulary)
        return frs_word_number(vocabulary, text);
    if (table == FRS_TABLE_RANGES && column == FRS_COLUMN(range, name))
        return frs_writer_label(recording->writer, text);
    if (table == FRS_TABLE_PROCESSES && column == FRS_COLUMN(process, command))
        return frs_recording_command(recording, text,
                                     !frs_stores_all_arguments(recording->copied.format_version) ||
                                         recording->kept_arguments == FRS_KEEP_FRESHETS);
    return frs_writer_text(recording->writer, text);
}
