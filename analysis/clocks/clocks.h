/*
 * How far hosts' clocks are apart, from collectives, which end at one moment on every rank.
 *
 * Each trace is compared with those before it. Its offset is the median difference between its
 * collectives' ends and theirs, if those differences agree. Without sequence numbers, the nth is
 * paired with the nth, so recordings that begin a step apart look like clocks that are a step
 * apart. So each end is also paired with the nearest one, and if that fits as well, it is believed.
 */
#pragma once

#include "schema/import/import.h"

frs_clock_estimator frs_estimate_clocks;

/*
 * Adds the ids of the ops that a merge needs to align clocks and match collectives as it would with
 * all of them: those that communicate, and each device's first, which tells cycles from copies.
 */
int frs_choose_collectives(struct frs_trace *trace, struct frs_map *ids);
