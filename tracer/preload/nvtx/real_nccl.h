/* Finds the function of NCCL's that one of the preload's stands in front of. */
#pragma once

#include "common/base.h"

enum {
    FRS_NCCL_SYSTEM_ERROR = 2
};

struct frs_nccl_binding {
    const void *caller;
    void *real;
};

/* As the loader would have bound it, since a process may have loaded several copies of NCCL. */
void *frs_nccl_bind(struct frs_nccl_binding *last, const char *symbol, const void *own,
                    const void *caller);

/* Within the stand-in of this name. NULL if no library has it. */
#define FRS_REAL_NCCL(name)                                              \
    __extension__({                                                      \
        static _Thread_local struct frs_nccl_binding last_;              \
        frs_nccl_bind(&last_, #name, name, __builtin_return_address(0)); \
    })

/* Asks the copy of NCCL that holds `real`. The communicator must be ready. */
bool frs_nccl_ask_member(const void *real, void *communicator, int *size, int *rank);
/* Likewise. Its ordinal, or -1. */
int frs_nccl_ask_device(const void *real, void *communicator);
