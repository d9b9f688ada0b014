/* Decides what each call does, and whether CUDA's rules let it block. */
#pragma once

#include "schedule/load/rows.h"

/* After the ops have their order. */
int frs_assign_roles(struct frs_call_list *list, const struct frs_call_arguments *arguments);
