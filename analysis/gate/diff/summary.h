/* Chooses what `diff` shows above its findings. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Fills the rows of the findings' `changes`, for the main loop or the test that changed most. */
int frs_summarise(struct frs_comparison *comparison);
