/* What each CUDA runtime, CUDA driver and HIP function does, told from its name. */
#pragma once

#include "schema/rows.h"

struct frs_api {
    enum frs_action action;
    int flags; /* calls.flags */
};

/* Matching a name allocates, so this can fail with -ENOMEM. */
int frs_api_named(const char *name, struct frs_api *api);

/* The length of a name without the release that CUPTI appends: cudaMalloc_v3020. */
size_t frs_api_name_length(const char *name);
