/* Advice as text for people, as JSON and as CSV. */
#pragma once

#include "analysis/advise/fix.h"
#include "analysis/output/table.h"

int frs_advice_print(struct frs_advice *advice, enum frs_format format, FILE *out);
