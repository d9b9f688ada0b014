/* Cuts a list down to a range or a time window. */
#pragma once

#include "schedule/load/load.h"

/* Counts in *ops_between those that are left out, though they ran among those that stay. */
int frs_select_part(struct frs_call_list *list, const struct frs_part *part, size_t *ops_between);
