/* How much of the new run has a counterpart in the base. A pass must rest on most of it. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Sets the counts of the findings' `changes`, and adds a doubt for what could not be compared. */
int frs_judge_coverage(struct frs_comparison *comparison);
