/* Ties each wait, sync and query to what the trace says it waited for. No timing is used. */
#pragma once

#include "schedule/load/rows.h"

/* After the calls have their roles. */
int frs_bind_calls(struct frs_call_list *list, const struct frs_call_arguments *arguments);
