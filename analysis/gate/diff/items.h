/* Fills in the items of an outline whose scopes are known, and their runs. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

int frs_find_items(struct frs_full_outline *full);
