/* Finds where one host thread handed work to another. */
#pragma once

#include "schedule/list/list.h"

/* Sets each call's `handover` and parent thread, from the recorded times. May be repeated. */
int frs_find_handovers(struct frs_call_list *list);

/* By thread: the first thread of its process. To free(); NULL if memory is short. */
uint32_t *frs_first_threads(const struct frs_call_list *list);
