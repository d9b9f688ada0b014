/* Reports the syncs, pageable copies and default-stream work that came or went. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* `item` is the one of the new outline that the call comes after. */
void frs_report_new_sync(const struct frs_comparison *comparison, uint32_t call, uint32_t item);
