/* Rows come out of the journal as they went in. */
#include <string.h>

#include "tests/support/test.h"
#include "tracer/collector/journal.h"

enum {
    ENTRIES = 40000,
};

struct script {
    uint64_t seed;
    int count;
    int64_t row[FRS_MAX_COLUMNS];
};

static struct frs_entry next_entry(struct script *script)
{
    static const char *const texts[] = {NULL, "", "a", "seven b", "a longer one"};
    static const int64_t extremes[] = {FRS_NULL, INT64_MAX, 0, -1};
    uint64_t *seed = &script->seed;
    for (uint64_t left = frs_random(seed, 8); left > 0; left--) {
        int64_t value = frs_random(seed, 2) ? (int64_t)frs_random(seed, 1 << 20)
                                            : extremes[frs_random(seed, FRS_COUNT(extremes))];
        script->row[frs_random(seed, FRS_MAX_COLUMNS)] = value;
    }
    script->count++;
    if (frs_random(seed, 10) == 0)
        return (struct frs_entry){.kind = FRS_ENTRY_TEXT, .text = "no row"};
    struct frs_entry entry = {.kind = FRS_ENTRY_ROW, .row = script->row};
    entry.table = frs_random(seed, FRS_TABLE_COUNT);
    entry.text = texts[frs_random(seed, FRS_COUNT(texts))];
    return entry;
}

static void expect_entry(const struct frs_entry *entry, void *context)
{
    struct script *script = context;
    struct frs_entry wanted = next_entry(script);
    size_t size = frs_tables[wanted.table].column_count * sizeof(int64_t);
    bool has_row =
        wanted.row ? entry->row && memcmp(entry->row, wanted.row, size) == 0 : !entry->row;
    bool has_text =
        wanted.text ? entry->text && strcmp(entry->text, wanted.text) == 0 : !entry->text;
    if (entry->kind != wanted.kind || entry->table != wanted.table || !has_row || !has_text)
        ck_abort_msg("entry %d has changed", script->count);
}

FRS_TEST(entries_survive_in_several_blocks)
{
    struct frs_journal journal = {0};
    for (struct script script = {.seed = 1}; script.count < ENTRIES;) {
        struct frs_entry entry = next_entry(&script);
        if (frs_journal_add(&journal, &entry))
            ck_abort_msg("out of memory");
    }
    frs_block_list blocks = {0};
    frs_assert_ok(frs_journal_share(&journal, &blocks));
    ck_assert_uint_gt(blocks.count, 1);

    struct script again = {.seed = 1};
    frs_blocks_read(&blocks, expect_entry, &again);
    ck_assert_int_eq(again.count, ENTRIES);
    frs_blocks_free(&blocks);
    frs_journal_free(&journal);
}
