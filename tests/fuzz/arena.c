#include "tests/fuzz/arena.h"

#include <sqlite3.h>
#include <string.h>

#include "common/base.h"

/* AddressSanitizer's, and NULL without it. */
__attribute__((weak, visibility("default"))) void __asan_poison_memory_region(const void *start,
                                                                              size_t size);
__attribute__((weak, visibility("default"))) void __asan_unpoison_memory_region(const void *start,
                                                                                size_t size);

/* A block is a word that holds its size in bytes, and then its own words. */
static int64_t words[1 << 22];
static size_t used_words, live_blocks;

static int round_up(int size)
{
    return (size + 7) / 8 * 8;
}

static int size_of(void *block)
{
    return (int)((int64_t *)block)[-1];
}

static void *allocate(int size)
{
    int64_t *start = words + used_words;
    size_t count = 1 + round_up(size) / 8;
    if (count > FRS_COUNT(words) - used_words)
        return NULL;
    used_words += count;
    live_blocks++;
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(start, count * 8);
    *start = round_up(size);
    return start + 1;
}

static void release(void *block)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(block, size_of(block));
    if (--live_blocks == 0)
        used_words = 0;
}

static void *resize(void *block, int size)
{
    void *moved = allocate(size);
    if (moved) {
        memcpy(moved, block, FRS_MIN(size, size_of(block)));
        release(block);
    }
    return moved;
}

static int begin(void *unused)
{
    (void)unused;
    return SQLITE_OK;
}

void frs_fuzz_give_sqlite_an_arena(void)
{
    sqlite3_config(SQLITE_CONFIG_MALLOC, &(sqlite3_mem_methods){allocate, release, resize, size_of,
                                                                round_up, .xInit = begin});
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
}
