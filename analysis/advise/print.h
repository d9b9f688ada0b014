/* Advice as text for people, as JSON and as CSV. */
#pragma once

#include "analysis/advise/fix.h"
#include "analysis/output/table.h"

int frs_advice_print(struct frs_advice *advice, enum frs_format format, FILE *out);

/* Those of `freshet replay`, as they would be typed into a shell. */
const char *frs_fix_options(struct frs_advice *advice, const struct frs_fix *fix);
/* "1, 2 and 4" */
const char *frs_combined_fixes(struct frs_advice *advice);

#define FRS_UNCHECKED_FIX \
    "Unchecked: the trace does not show whether the work that loses its order shares memory."
