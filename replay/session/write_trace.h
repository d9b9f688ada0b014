/*
 * Writes a replay as a trace, in which source_id names the recorded call or op that each row stands
 * for. The caller finishes the writer.
 */
#pragma once

#include "schedule/graph/times.h"
#include "schema/writer.h"

/* The recorded rows, with simulated times. */
int frs_write_simulation(const struct frs_schedule *schedule, const struct frs_times *times,
                         struct frs_writer *writer);

/*
 * The executor's own trace without its set-up and warm-up. Ops get the recorded names, and on the
 * CPU, where those mean nothing, the recorded kinds, sizes and shapes as well.
 */
int frs_write_execution(const struct frs_schedule *schedule, struct frs_trace *measured,
                        bool is_on_cpu, struct frs_writer *writer);
