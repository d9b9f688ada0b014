/*
 * Which streams are being captured into a graph. Asking the driver is not allowed from a callback,
 * so this follows the calls. It takes no lock, and costs one load while no capture is open.
 */
#pragma once

#include "tracer/preload/cuda/describe.h"

/* On entry: whether the call goes into a graph instead of running. */
bool frs_capture_takes(const struct frs_driver_call *call);

/* On return. False if there was no room to remember a stream or an event. */
bool frs_capture_follow(const struct frs_driver_call *call, CUresult result);
