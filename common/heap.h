/* A priority queue: the least key comes first, and of equal keys the least value. */
#pragma once

#include "common/vec.h"

struct frs_heap_entry {
    int64_t key;
    int64_t value;
};

/* items[0] is the first. All zero is empty; free it with frs_vec_free(). */
struct frs_heap {
    struct frs_heap_entry *items;
    size_t count, capacity;
};

/* Returns 0 or -ENOMEM. It cannot fail where frs_vec_reserve() has made room. */
int frs_heap_push(struct frs_heap *heap, int64_t key, int64_t value);
/* The heap must not be empty. */
struct frs_heap_entry frs_heap_pop(struct frs_heap *heap);
