/*
 * An entry is its table, a tag byte, its row, and its text with a NUL. A row is a mask of the
 * columns that changed and each one's difference, as varints.
 */
#include "tracer/collector/journal.h"

#include <string.h>

#include "common/clock.h"
#include "common/varint.h"
#include "schema/chunk/bytes.h"

enum {
    TAG_KIND_MASK = 0x07,
    TAG_HAS_TEXT = 0x80,
    LONGEST_ROW = 2 + (FRS_MAX_COLUMNS + 1) * FRS_MAX_VARINT_BYTES,
    LONGEST_TEXT = FRS_JOURNAL_BLOCK_BYTES / 2,
};

_Static_assert(FRS_MAX_COLUMNS <= 64, "the columns fit in a mask");

static uint8_t *put_difference(uint8_t *out, const int64_t *row, int64_t *previous,
                               int column_count)
{
    uint64_t changed = 0;
    for (int column = column_count; column-- > 0;)
        changed = changed * 2 + (row[column] != previous[column]);
    out = frs_varint_put(out, changed);
    for (; changed; changed &= changed - 1) {
        int column = __builtin_ctzll(changed);
        int64_t difference = frs_wrapping_sub(row[column], previous[column]);
        out = frs_varint_put(out, frs_zigzag(difference));
        previous[column] = row[column];
    }
    return out;
}

static void add_difference(const uint8_t **in, int64_t *row)
{
    for (uint64_t changed = frs_varint_get(in); changed; changed &= changed - 1) {
        int column = __builtin_ctzll(changed);
        row[column] = frs_wrapping_add(row[column], frs_unzigzag(frs_varint_get(in)));
    }
}

int frs_journal_seal(struct frs_journal *journal)
{
    struct frs_journal_block *block = journal->open;
    if (!block)
        return 0;
    if (frs_vec_reserve(&journal->sealed, journal->sealed.count + 1))
        return -ENOMEM;
    if (block->size < FRS_JOURNAL_BLOCK_BYTES / 2) {
        struct frs_journal_block *smaller = realloc(block, sizeof *block + block->size);
        block = smaller ? smaller : block;
    }
    block->sealed_ns = frs_now_ns();
    journal->sealed.items[journal->sealed.count++] = block;
    journal->sealed_bytes += block->size;
    journal->open = NULL;
    return 0;
}

static int open_block(struct frs_journal *journal)
{
    if (frs_journal_seal(journal))
        return -ENOMEM;
    journal->open = malloc(sizeof *journal->open + FRS_JOURNAL_BLOCK_BYTES);
    if (!journal->open)
        return -ENOMEM;
    atomic_init(&journal->open->references, 1);
    journal->open->size = 0;
    memset(journal->previous, 0, sizeof journal->previous);
    return 0;
}

int frs_journal_add(struct frs_journal *journal, const struct frs_entry *entry)
{
    size_t length = entry->text ? strnlen(entry->text, LONGEST_TEXT) : 0;
    if ((!journal->open || journal->open->size + LONGEST_ROW + length >= FRS_JOURNAL_BLOCK_BYTES) &&
        open_block(journal))
        return -ENOMEM;
    struct frs_journal_block *block = journal->open;
    uint8_t *out = block->bytes + block->size;
    *out++ = entry->table;
    *out++ = entry->kind | (entry->text ? TAG_HAS_TEXT : 0);
    int column_count = frs_tables[entry->table].column_count;
    if (entry->row)
        out = put_difference(out, entry->row, journal->previous[entry->table], column_count);
    if (entry->text) {
        out = mempcpy(out, entry->text, length);
        *out++ = '\0';
    }
    block->size = out - block->bytes;
    return 0;
}

int frs_journal_share(struct frs_journal *journal, frs_block_list *list)
{
    if (frs_journal_seal(journal) || frs_vec_reserve(list, list->count + journal->sealed.count))
        return -ENOMEM;
    frs_vec_each(block, &journal->sealed) {
        (*block)->references++;
        list->items[list->count++] = *block;
    }
    return 0;
}

static void release(struct frs_journal_block *block)
{
    if (--block->references == 0)
        free(block);
}

void frs_journal_forget(struct frs_journal *journal, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        journal->sealed_bytes -= journal->sealed.items[i]->size;
        release(journal->sealed.items[i]);
    }
    journal->sealed.count -= count;
    memmove(journal->sealed.items, journal->sealed.items + count,
            journal->sealed.count * sizeof *journal->sealed.items);
}

void frs_journal_free(struct frs_journal *journal)
{
    frs_blocks_free(&journal->sealed);
    free(journal->open);
    journal->open = NULL;
    journal->sealed_bytes = 0;
}

void frs_blocks_free(frs_block_list *list)
{
    frs_vec_each(block, list)
        release(*block);
    frs_vec_free(list);
}

static void read_block(const struct frs_journal_block *block, frs_entry_visitor *visit,
                       void *context)
{
    int64_t rows[FRS_TABLE_COUNT][FRS_MAX_COLUMNS] = {0};
    for (const uint8_t *in = block->bytes; in < block->bytes + block->size;) {
        uint8_t table = *in++, tag = *in++;
        struct frs_entry entry = {.kind = tag & TAG_KIND_MASK, .table = table};
        bool has_row = entry.kind != FRS_ENTRY_TEXT && entry.kind != FRS_ENTRY_META;
        if (has_row) {
            add_difference(&in, rows[entry.table]);
            entry.row = rows[entry.table];
        }
        if (tag & TAG_HAS_TEXT) {
            entry.text = (const char *)in;
            in += strlen(entry.text) + 1;
        }
        visit(&entry, context);
    }
}

void frs_blocks_read(const frs_block_list *list, frs_entry_visitor *visit, void *context)
{
    frs_vec_each(block, list)
        read_block(*block, visit, context);
}
