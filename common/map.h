/* A hash table from any 64-bit key to a 64-bit value. All zero is empty. */
#pragma once

#include "common/base.h"

struct frs_map_entry {
    uint64_t key;
    int64_t value;
};

/* A key of 0 marks a free slot, so that a lookup reads one place. That key has a slot at the end.
 */
struct frs_map {
    struct frs_map_entry *entries;
    size_t count;
    size_t capacity;
    bool has_zero;
};

/* Hashes multiply by this, 2^64 over the golden ratio, because aligned addresses are common keys.
 */
#define FRS_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* Folds one more word into a hash. */
static inline uint64_t frs_hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * FRS_HASH_FACTOR;
    return hash ^ (hash >> 32);
}

uint64_t frs_hash_bytes(const void *bytes, size_t size);

/* Keys mostly count up, so each eight in a row stay together, and share the cache's lines. */
static inline size_t frs_map_home(const struct frs_map *map, uint64_t key)
{
    return (frs_hash_mix(0, (key >> 3) ^ (key >> 32)) + key % 8) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static inline size_t frs_map_slot(const struct frs_map *map, uint64_t key)
{
    if (!key)
        return map->capacity;
    size_t slot = frs_map_home(map, key);
    while (map->entries[slot].key != key && map->entries[slot].key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

static inline bool frs_map_uses(const struct frs_map *map, size_t slot)
{
    return slot == map->capacity ? map->has_zero : map->entries[slot].key != 0;
}

/* The value's address, good until the next put or remove; NULL if the key is absent. */
static inline int64_t *frs_map_find(const struct frs_map *map, uint64_t key)
{
    if (!map->count || !map->entries)
        return NULL;
    size_t slot = frs_map_slot(map, key);
    return frs_map_uses(map, slot) ? &map->entries[slot].value : NULL;
}

static inline int64_t frs_map_get(const struct frs_map *map, uint64_t key, int64_t fallback)
{
    const int64_t *value = frs_map_find(map, key);
    return value ? *value : fallback;
}

/* Adds or replaces. Returns 0 or -ENOMEM. */
int frs_map_put(struct frs_map *map, uint64_t key, int64_t value);
void frs_map_remove(struct frs_map *map, uint64_t key);
void frs_map_clear(struct frs_map *map);
void frs_map_free(struct frs_map *map);

/* The entry after `previous` (NULL: the first), in no particular order. */
struct frs_map_entry *frs_map_next(const struct frs_map *map, const struct frs_map_entry *previous);

#define frs_map_each(entry, map)                                       \
    for (struct frs_map_entry *entry = frs_map_next(map, NULL); entry; \
         entry = frs_map_next(map, entry))
