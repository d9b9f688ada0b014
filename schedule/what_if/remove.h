/* What-ifs that take syncs or ops away. */
#pragma once

#include "schedule/what_if/change.h"

frs_change_maker frs_remove_syncs, frs_drop_ops;

/* A sync goes altogether, and a copy costs what any launch does. */
void frs_unblock_call(const struct frs_call_list *list, struct frs_listed_call *call);
