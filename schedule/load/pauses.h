/*
 * Takes the pauses between a profiler's cycles out of the gaps of a list, so that a replay runs the
 * cycles back to back. A pause is a time in which no process was being recorded. Every process
 * loses the same pauses, which keeps the ranks in step.
 */
#pragma once

#include "schedule/graph/times.h"

/* After frs_find_costs(). */
int frs_remove_pauses(struct frs_schedule *schedule);
