/*
 * Turns recorded times into what a replay may see: each call's own cost, the host's gaps and the
 * ops' durations, with all waiting taken out.
 */
#pragma once

#include "schedule/graph/times.h"
#include "schedule/load/topology.h"

/* Also fills the schedule's summary and its queue depths. */
int frs_find_costs(struct frs_schedule *schedule, const struct frs_topology *topology);
