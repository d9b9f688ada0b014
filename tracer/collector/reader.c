#include "tracer/collector/reader.h"

#include <string.h>
#include <sys/mman.h>

enum {
    /* No less than the largest struct of records.h with all its parts. */
    ZEROED_BYTES = 192,
    /* What a thread keeps while it makes any calls: a burst of them between two drains fits. */
    WARM_BYTES = 4 * FRS_BLOCK_BYTES,
};

void frs_reader_refresh(struct frs_ring_reader *reader)
{
    uint64_t head = atomic_load_explicit(&reader->control->head, memory_order_acquire);
    if (head % 8 == 0 && head - reader->position <= reader->size)
        reader->head = head;
    else
        reader->damage_count++;
}

static void enter_block(struct frs_ring_reader *reader, uint64_t position)
{
    size_t place = *frs_block_place(reader->control, position);
    reader->block_offset = place * FRS_BLOCK_BYTES & (reader->size - 1);
    reader->farthest_offset = FRS_MAX(reader->farthest_offset, reader->block_offset);
    reader->has_moved = true;
    /* A writer waits for whole blocks, so finer news would only move the cache line about. */
    atomic_store_explicit(&reader->control->tail, position, memory_order_release);
}

static void move_to(struct frs_ring_reader *reader, uint64_t position)
{
    if ((position ^ reader->position) >= FRS_BLOCK_BYTES)
        enter_block(reader, position);
    reader->position = position;
}

static const char *next_bytes(const struct frs_ring_reader *reader)
{
    return reader->bytes + reader->block_offset + reader->position % FRS_BLOCK_BYTES;
}

bool frs_reader_peek(struct frs_ring_reader *reader, int64_t latest_ns)
{
    while (reader->position < reader->head) {
        uint64_t published = reader->head - reader->position;
        uint64_t in_block = FRS_BLOCK_BYTES - reader->position % FRS_BLOCK_BYTES;
        if (FRS_MIN(published, in_block) < sizeof reader->next)
            break;
        struct frs_record *next = &reader->next;
        memcpy(next, next_bytes(reader), sizeof *next);
        if (next->type == FRS_RECORD_SKIP && in_block <= published) {
            move_to(reader, reader->position + in_block);
            continue;
        }
        size_t size = (size_t)next->words * 8;
        if (next->type == FRS_RECORD_SKIP || next->type >= FRS_RECORD_TYPE_COUNT ||
            size < sizeof *next || size > FRS_MIN(published, in_block) || next->time_ns < 0 ||
            next->time_ns > latest_ns)
            break;
        return true;
    }
    if (reader->position < reader->head) {
        reader->damage_count++;
        move_to(reader, reader->head);
    }
    return false;
}

void frs_reader_take(struct frs_ring_reader *reader, union frs_record_copy *copy)
{
    size_t size = (size_t)reader->next.words * 8;
    const char *record = next_bytes(reader);
    copy->head = reader->next;
    if (size > sizeof copy->head)
        memcpy(copy->bytes + sizeof copy->head, record + sizeof copy->head,
               size - sizeof copy->head);
    memset(copy->bytes + size, 0, ZEROED_BYTES);
    move_to(reader, reader->position + size);
}

static void give_back(const struct frs_ring_reader *reader, size_t from, size_t to)
{
    if (from < to)
        madvise(reader->bytes + from, to - from, MADV_REMOVE);
}

void frs_reader_review(struct frs_ring_reader *reader)
{
    uint64_t taken = reader->position - reader->position_at_review;
    reader->position_at_review = reader->position;
    size_t kept = taken ? WARM_BYTES : 0;
    if (taken > reader->size / 2 || !reader->has_moved || reader->farthest_offset < kept)
        return;
    /* While the writer is held in the block that is being read, all others are free. */
    uint64_t lease = reader->position - reader->position % FRS_BLOCK_BYTES + FRS_BLOCK_BYTES;
    if (!atomic_compare_exchange_strong(&reader->control->lease, &lease, lease | FRS_LEASE_FROZEN))
        return;
    give_back(reader, kept, reader->block_offset);
    give_back(reader, FRS_MAX(kept, reader->block_offset + FRS_BLOCK_BYTES), reader->size);
    atomic_store(&reader->control->lease, lease);
    reader->farthest_offset = reader->block_offset;
    reader->has_moved = kept > 0;
}
