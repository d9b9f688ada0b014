/* Counts what each loop and each test does in a step: launches, stalls, bytes and times. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

/* Fills in the workloads and measures of an outline whose scopes are known. */
int frs_find_workloads(struct frs_full_outline *full);
