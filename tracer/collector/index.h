/*
 * Finds work by token or correlation id. Both count up, so neighbouring keys get neighbouring
 * buckets: with a hash that scatters them, every step is a cache miss.
 */
#pragma once

#include "tracer/collector/work.h"

FRS_INLINE struct frs_work **frs_work_bucket(struct frs_process *process, enum frs_work_key by,
                                             uint64_t key)
{
    /* Each ring counts its tokens from a place of its own. */
    uint64_t start = frs_hash_mix(0, key >> 32);
    return &process->work_buckets[by][(start + key) % FRS_WORK_BUCKETS];
}

/* What points to the work with this key, or else the end of its bucket. */
FRS_INLINE struct frs_work **frs_work_link_to(struct frs_process *process, enum frs_work_key by,
                                              uint64_t key)
{
    struct frs_work **link = frs_work_bucket(process, by, key);
    while (*link && (*link)->links[by].key != key)
        link = &(*link)->links[by].next;
    return link;
}

/* A key of 0 finds nothing. */
FRS_INLINE struct frs_work *frs_find_work(struct frs_process *process, enum frs_work_key by,
                                          uint64_t key)
{
    return key ? *frs_work_link_to(process, by, key) : NULL;
}

FRS_INLINE void frs_unindex_work(struct frs_process *process, enum frs_work_key by,
                                 struct frs_work *work)
{
    if (!work->links[by].key)
        return;
    *frs_work_link_to(process, by, work->links[by].key) = work->links[by].next;
    work->links[by].key = 0;
}

/* It takes the place of any other work under the same key. */
FRS_INLINE void frs_index_work(struct frs_process *process, enum frs_work_key by, uint64_t key,
                               struct frs_work *work)
{
    struct frs_work **link = frs_work_link_to(process, by, key);
    struct frs_work *former = *link;
    if (former)
        former->links[by].key = 0;
    work->links[by] = (struct frs_work_link){key, former ? former->links[by].next : NULL};
    *link = work;
}
