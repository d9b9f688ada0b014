/* Cuts a list down to a range or a time window. */
#pragma once

#include "schedule/load/load.h"

int frs_select_part(struct frs_call_list *list, const struct frs_part *part);
