/* Reads a trace's rows into a call list. */
#pragma once

#include "schedule/list/list.h"

/* What only binding needs of a call's row, by the call's id. All zero is empty. */
struct frs_call_arguments {
    struct frs_map record_ids, addresses, values;
};
void frs_call_arguments_free(struct frs_call_arguments *arguments);

/*
 * Fills an empty list with one process, or with 0 all. Calls come in their total order, and ops in
 * none. Both have their recorded times, and no role or binding yet.
 */
int frs_read_rows(struct frs_call_list *list, int64_t process_id,
                  struct frs_call_arguments *arguments);
