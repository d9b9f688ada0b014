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

bool frs_nccl_ask_member(const void *real, void *communicator, int *size, int *rank)
{
    static _Thread_local struct {
        const void *real;
        int (*count)(void *, int *), (*user_rank)(void *, int *);
    } last;
    if (last.real != real) {
        last.real = real;
        last.count = symbol_near(real, "ncclCommCount");
        last.user_rank = symbol_near(real, "ncclCommUserRank");
    }
    return last.count && last.user_rank && !last.count(communicator, size) &&
           !last.user_rank(communicator, rank);
}
