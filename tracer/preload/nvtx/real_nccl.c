#include "tracer/preload/nvtx/real_nccl.h"

#include <dlfcn.h>
#include <errno.h>

#include "common/libraries.h"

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

void *frs_nccl_bind(struct frs_nccl_binding *last, const char *symbol, const void *own,
                    const void *caller)
{
    if (last->real && last->caller == caller)
        return last->real;
    int saved_errno = errno;
    void *real = dlsym(RTLD_NEXT, symbol);
    real = real ? real : symbol_near(caller, symbol);
    real = real && real != own ? real : frs_library_symbol(symbol, "");
    dlerror();
    errno = saved_errno;
    *last = (struct frs_nccl_binding){caller, real};
    return real;
}

struct questions {
    const void *real;
    int (*count)(void *, int *), (*user_rank)(void *, int *), (*device)(void *, int *);
};

static const struct questions *questions_near(const void *real)
{
    static _Thread_local struct questions last;
    if (last.real != real)
        last = (struct questions){real, symbol_near(real, "ncclCommCount"),
                                  symbol_near(real, "ncclCommUserRank"),
                                  symbol_near(real, "ncclCommCuDevice")};
    return &last;
}

bool frs_nccl_ask_member(const void *real, void *communicator, int *size, int *rank)
{
    const struct questions *ask = questions_near(real);
    return ask->count && ask->user_rank && !ask->count(communicator, size) &&
           !ask->user_rank(communicator, rank);
}

int frs_nccl_ask_device(const void *real, void *communicator)
{
    const struct questions *ask = questions_near(real);
    int ordinal;
    return ask->device && !ask->device(communicator, &ordinal) ? ordinal : -1;
}
