/* Spending time on the host, more exactly than a sleep does and more cheaply than a spin. */
#pragma once

#include <stdint.h>

/*
 * Sleeps until shortly before frs_now_ns() reaches the deadline, and spins the rest.
 * Returns the time then.
 */
int64_t frs_delay_until(int64_t deadline_ns);

/*
 * The body of a host function or a CPU proxy. What it overshoots by is taken off those that follow
 * it back to back on this thread, so that a long run of them does not drift.
 */
void frs_delay_op(int64_t duration_ns);
