#include "common/map.h"

#include <stdlib.h>
#include <string.h>

#include "common/error.h"

uint64_t frs_hash_bytes(const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = frs_hash_mix(1, size);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = frs_hash_mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (uint8_t)next[size - 1];
    return frs_hash_mix(hash, word);
}

static void place(struct frs_map *map, struct frs_map_entry entry)
{
    size_t slot = frs_map_slot(map, entry.key);
    map->count += !frs_map_uses(map, slot);
    map->has_zero |= !entry.key;
    map->entries[slot] = entry;
}

static int grow(struct frs_map *map)
{
    struct frs_map bigger = {.capacity = map->capacity ? 2 * map->capacity : 16};
    bigger.entries = calloc(bigger.capacity + 1, sizeof *bigger.entries);
    if (!bigger.entries)
        return frs_fail_memory();
    frs_map_each(entry, map)
        place(&bigger, *entry);
    struct frs_map old = *map;
    *map = bigger;
    frs_map_free(&old);
    return 0;
}

int frs_map_put(struct frs_map *map, uint64_t key, int64_t value)
{
    if (3 * map->count >= 2 * map->capacity) {
        int err = grow(map);
        if (err)
            return err;
    }
    place(map, (struct frs_map_entry){key, value});
    return 0;
}

void frs_map_remove(struct frs_map *map, uint64_t key)
{
    if (!frs_map_find(map, key))
        return;
    map->count--;
    if (!key) {
        map->has_zero = false;
        return;
    }
    size_t mask = map->capacity - 1;
    size_t hole = frs_map_slot(map, key);
    /* Pull back each later entry that the hole would cut off from its home slot. */
    for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
        size_t home = frs_map_home(map, map->entries[slot].key);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].key = 0;
}

void frs_map_clear(struct frs_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->has_zero = false;
    map->count = 0;
}

void frs_map_free(struct frs_map *map)
{
    free(map->entries);
    *map = (struct frs_map){0};
}

struct frs_map_entry *frs_map_next(const struct frs_map *map, const struct frs_map_entry *previous)
{
    size_t slot = previous ? (size_t)(previous - map->entries) + 1 : 0;
    while (slot <= map->capacity && !frs_map_uses(map, slot))
        slot++;
    return slot <= map->capacity ? &map->entries[slot] : NULL;
}
