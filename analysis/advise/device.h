/* Proposes fixes for the device's own work: its kernels, its collectives and its page faults. */
#pragma once

#include "analysis/advise/fix.h"

void frs_propose_device_fixes(struct frs_advice *advice);
