/*
 * NCCL tells a tool the hash of a communicator that it splits or shrinks from another, but with the
 * parent's size and rank. So the preload stands in front of the two functions, and asks the new
 * one.
 */
#include <errno.h>

#include "tracer/preload/nvtx/nccl.h"
#include "tracer/preload/nvtx/real_nccl.h"

typedef int split_function(void *parent, int color, int key, void **made, void *config);
typedef int shrink_function(void *parent, int *excluded, int count, void **made, void *config,
                            int flags);

FRS_EXPORT split_function ncclCommSplit;
FRS_EXPORT shrink_function ncclCommShrink;

/* One that is not ready yet, as in a group or without blocking, has no hash and must not be asked.
 */
static int describe(int result, const void *real, void *const *made)
{
    uint64_t hash = frs_nccl_take_made();
    if (result || !hash || !*made)
        return result;
    int saved_errno = errno, size, rank;
    if (frs_nccl_ask_member(real, *made, &size, &rank))
        frs_nccl_add_member(hash, size, rank);
    errno = saved_errno;
    return result;
}

int ncclCommSplit(void *parent, int color, int key, void **made, void *config)
{
    split_function *real = FRS_REAL_NCCL(ncclCommSplit);
    frs_nccl_take_made();
    return real ? describe(real(parent, color, key, made, config), real, made)
                : FRS_NCCL_SYSTEM_ERROR;
}

int ncclCommShrink(void *parent, int *excluded, int count, void **made, void *config, int flags)
{
    shrink_function *real = FRS_REAL_NCCL(ncclCommShrink);
    frs_nccl_take_made();
    return real ? describe(real(parent, excluded, count, made, config, flags), real, made)
                : FRS_NCCL_SYSTEM_ERROR;
}
