#pragma once

#include <stddef.h>

/* How much more memory this process may take: by the machine, its control group and its limits. */
size_t frs_available_bytes(void);
