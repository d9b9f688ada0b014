#pragma once

#include <stdbool.h>

/* Whether another profiler in this process claimed CUPTI's records before the tracer started. */
bool frs_cupti_was_claimed(void);
