/* The device that a replay runs on. */
#pragma once

#include "replay/plan/plan.h"

/* `name` is "cpu", "cuda" or "cuda:N"; NULL is a GPU if there is one, and else the CPU. */
int frs_target_open(const char *name, struct frs_target *target);

/* The process to replay if the target has too few GPUs for all of them; else 0. */
int frs_choose_process(const struct frs_schedule *schedule, const struct frs_target *target,
                       int64_t *process_id);
