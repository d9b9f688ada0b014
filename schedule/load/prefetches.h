/* Ties the page migrations that a program asked for to the stream whose later work waits for them.
 */
#pragma once

#include "schedule/list/list.h"

/* Before the ops have their order. */
int frs_give_prefetches_streams(struct frs_call_list *list);
