/* What a reader must know before the figures of advice. */
#pragma once

#include "analysis/advise/fix.h"

/* Sets advice->caveat, once the fixes have been simulated. */
int frs_find_caveat(struct frs_advice *advice);
