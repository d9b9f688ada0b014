/* Says what to change first in a program, and what that will gain. docs/advise.md has the fixes. */
#pragma once

#include "analysis/advise/fix.h"

/* Leaves the fixes that gain more than noise, best first. Free the advice whatever this returns. */
int frs_advise(struct frs_advice *advice);
/* The same, with an analysis that has only its trace yet. The part must outlast that. */
int frs_advise_on_part(struct frs_advice *advice, struct frs_part *part);
void frs_advice_free(struct frs_advice *advice);
