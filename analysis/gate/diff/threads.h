/*
 * Autograd's thread works only while the one that called backward() waits for it, so the two have
 * one order of calls, and an outline takes them for one thread. Else no fact would join the forward
 * pass, the backward pass and the update.
 */
#pragma once

#include "analysis/gate/diff/full_outline.h"

/* Fills full->threads. */
int frs_join_threads(struct frs_full_outline *full);

/* The thread that a call counts for. */
static inline uint32_t frs_outlined_thread(const struct frs_full_outline *full, uint32_t call)
{
    return full->threads[frs_schedule_call(full->analysis->schedule, call).thread];
}
