/*
 * Which streams are being captured into a graph. Asking the driver is not allowed from a callback,
 * so this follows the calls. A routine call takes no lock here, and one load while no capture is
 * open.
 */
#pragma once

#include <stdatomic.h>

#include "tracer/preload/cuda/describe.h"

extern atomic_int frs_open_captures;

static inline bool frs_capture_is_open(void)
{
    return atomic_load_explicit(&frs_open_captures, memory_order_relaxed) != 0;
}

/* On entry: whether the call goes into a graph instead of running. */
bool frs_capture_takes(const struct frs_driver_call *call);

/*
 * On entry: takes what the call destroys out of its capture. By the exit, another thread may have
 * been given the handle.
 */
void frs_capture_foresee(const struct frs_observed_call *call);

/* On return. */
void frs_capture_follow(const struct frs_driver_call *call, CUresult result);
