/* The recorded times of a schedule that is being loaded. */
#pragma once

#include "schedule/graph/times.h"

/* Old traces round times to microseconds, so two of them can be out of order by this much. */
#define FRS_ROUNDING_NS 2000

/* Moves the times out of the list, whose lengths are then 0, and onto the nodes. */
int frs_take_recorded_times(struct frs_schedule *schedule);

/* Puts each marker at the moment that its last predecessor ended. */
void frs_time_markers(struct frs_schedule *schedule);

/* When an op's edges and its call were all done; FRS_NULL if it has neither. */
int64_t frs_ready_time(const struct frs_schedule *schedule, uint32_t op);
