/* Proposes fixes for the places where the host waits for the device, and for copies across the bus.
 */
#pragma once

#include "analysis/advise/fix.h"

void frs_propose_stall_fixes(struct frs_advice *advice);
