/*
 * NCCL tells a tool the hash of a communicator that it splits or shrinks from another, but with the
 * parent's size and rank. So the preload stands in front of the two functions, and asks the new
 * one.
 */
#include <dlfcn.h>
#include <errno.h>

#include "common/libraries.h"
#include "tracer/preload/nvtx/nccl.h"

enum {
    NCCL_SYSTEM_ERROR = 2
};

typedef int split_function(void *parent, int color, int key, void **made, void *config);
typedef int shrink_function(void *parent, int *excluded, int count, void **made, void *config,
                            int flags);
typedef int query_function(void *communicator, int *answer);

FRS_EXPORT split_function ncclCommSplit;
FRS_EXPORT shrink_function ncclCommShrink;

/* In the library that holds an address, or in those that it is linked against. */
static void *symbol_near(const void *address, const char *symbol)
{
    Dl_info info;
    void *library = dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = library ? dlsym(library, symbol) : NULL;
    if (library)
        dlclose(library);
    return found;
}

/* As the loader would have bound it, since a process may have loaded several copies of NCCL. */
static void *find_real(const char *symbol, const void *own, const void *caller)
{
    int saved_errno = errno;
    void *real = dlsym(RTLD_NEXT, symbol);
    real = real ? real : symbol_near(caller, symbol);
    real = real && real != own ? real : frs_library_symbol(symbol, "");
    dlerror();
    frs_nccl_take_made();
    errno = saved_errno;
    return real;
}

/* One that is not ready yet, as in a group or without blocking, has no hash and must not be asked.
 */
static int describe(int result, const void *real, void *const *made)
{
    uint64_t hash = frs_nccl_take_made();
    if (result || !hash || !*made)
        return result;
    int saved_errno = errno, size, rank;
    query_function *count = symbol_near(real, "ncclCommCount");
    query_function *user_rank = symbol_near(real, "ncclCommUserRank");
    if (count && user_rank && !count(*made, &size) && !user_rank(*made, &rank))
        frs_nccl_add_member(hash, size, rank);
    errno = saved_errno;
    return result;
}

int ncclCommSplit(void *parent, int color, int key, void **made, void *config)
{
    split_function *real = find_real(__func__, ncclCommSplit, __builtin_return_address(0));
    return real ? describe(real(parent, color, key, made, config), real, made) : NCCL_SYSTEM_ERROR;
}

int ncclCommShrink(void *parent, int *excluded, int count, void **made, void *config, int flags)
{
    shrink_function *real = find_real(__func__, ncclCommShrink, __builtin_return_address(0));
    return real ? describe(real(parent, excluded, count, made, config, flags), real, made)
                : NCCL_SYSTEM_ERROR;
}
