/* Finds libcupti. Needs none of CUDA's headers. */
#pragma once

#include <limits.h>

/* The copy that this process has loaded already, or NULL. */
void *frs_loaded_cupti(void);

/*
 * Opens the libcupti to trace with, for good, and says where it lies: the loaded one, else
 * $FRESHET_CUPTI, else the first on the loader's path or in a pip, conda or toolkit layout.
 * Calls nothing in it. NULL on failure, with frs_error_message().
 */
void *frs_open_cupti(char path[PATH_MAX]);
