#include "tracer/preload/cuda/owners.h"

#include <pthread.h>

#include "common/map.h"

/* Guards the map. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frs_map owners;

void frs_owner_set(uint64_t handle, uint64_t owner)
{
    pthread_mutex_lock(&lock);
    if (!owner || frs_map_put(&owners, handle, (int64_t)owner) != 0)
        frs_map_remove(&owners, handle);
    pthread_mutex_unlock(&lock);
}

uint64_t frs_owner_of(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    uint64_t owner = (uint64_t)frs_map_get(&owners, handle, 0);
    pthread_mutex_unlock(&lock);
    return owner;
}
