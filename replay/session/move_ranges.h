/* Gives the recorded ranges their times in a simulation. */
#pragma once

#include "schedule/graph/times.h"

/*
 * Visits each row of `ranges` with its times moved, so that it holds the calls that it held. One
 * that lies beyond all the calls of its thread in a part of the trace is left out.
 */
int frs_move_ranges(const struct frs_schedule *schedule, const struct frs_times *times,
                    frs_row_visitor *visit, void *context);
