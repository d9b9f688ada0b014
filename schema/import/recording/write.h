/* Writes a linked recording as a trace's rows, with notes on what its source left untold. */
#pragma once

#include "schema/import/recording/recording.h"

/*
 * `zero_unix_ns` is when the source's clock began, or FRS_NULL. `wait_advice` names the profiler's
 * option that tells what waits are for.
 */
void frs_recording_write(struct frs_recording *recording, int64_t zero_unix_ns,
                         const char *wait_advice);
