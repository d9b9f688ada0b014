/* Adds the `settled` facts to an outline whose trace polls. */
#pragma once

#include "analysis/gate/diff/full_outline.h"

int frs_find_settled(struct frs_full_outline *full);
