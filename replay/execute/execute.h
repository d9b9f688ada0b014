/* Runs a plan through libfreshet. It measures nothing: run it under the collector for that. */
#pragma once

#include "replay/plan/plan.h"

/* Gets the cause, on any thread, and must end the process. */
typedef void frs_give_up_fn(const char *message);

/*
 * Returns once all the plan's work is done. A failed call and the watchdog both give up, because
 * ending the process is the only way to stop threads that wait in the driver, and work on the GPU.
 */
void frs_execute(struct frs_plan *plan, frs_give_up_fn *give_up);
