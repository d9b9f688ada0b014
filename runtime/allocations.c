#include "runtime/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "common/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct frs_allocation *a = left;
    const struct frs_allocation *b = right;
    if (a->start < b->start)
        return b->start - a->start >= a->bytes ? -1 : 0;
    return a->start - b->start >= b->bytes ? 1 : 0;
}

static void forget(struct frs_allocation *stored)
{
    tdelete(stored, &tree, compare);
    free(stored);
}

int frs_allocation_add(const struct frs_allocation *allocation)
{
    struct frs_allocation *copy = malloc(sizeof *copy);
    if (!copy)
        return frs_fail_memory();
    *copy = *allocation;
    pthread_mutex_lock(&lock);
    /* Whatever it overlaps is gone: other CUDA code may free what we allocated. */
    struct frs_allocation **node;
    while ((node = tsearch(copy, &tree, compare)) && *node != copy)
        forget(*node);
    pthread_mutex_unlock(&lock);
    if (node)
        return 0;
    free(copy);
    return frs_fail_memory();
}

static bool look_up(const void *memory, bool takes, struct frs_allocation *found)
{
    struct frs_allocation key = {.start = (uintptr_t)memory, .bytes = 1};
    pthread_mutex_lock(&lock);
    struct frs_allocation **node = tfind(&key, &tree, compare);
    bool is_found = node && (!takes || (*node)->start == key.start);
    if (is_found)
        *found = **node;
    if (is_found && takes)
        forget(*node);
    pthread_mutex_unlock(&lock);
    return is_found;
}

bool frs_allocation_find(const void *memory, struct frs_allocation *found)
{
    return look_up(memory, false, found);
}

bool frs_allocation_take(const void *memory, struct frs_allocation *found)
{
    return look_up(memory, true, found);
}

enum frs_memory_kind frs_memory_kind_of(enum frs_memory_type type)
{
    static const enum frs_memory_kind kinds[] = {
        [FRS_MEMORY_DEVICE] = FRS_MEMORY_KIND_DEVICE,
        [FRS_MEMORY_PINNED] = FRS_MEMORY_KIND_PINNED,
        [FRS_MEMORY_MANAGED] = FRS_MEMORY_KIND_MANAGED,
    };
    return kinds[type];
}
