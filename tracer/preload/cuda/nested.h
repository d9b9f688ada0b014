/*
 * Calls that come while another is open. Either the driver is calling itself, or the open call's
 * exit never came and these are the program's own. They have no row, so they count as lost until
 * that exit comes, and what they change is followed all the same.
 */
#pragma once

#include "tracer/preload/cuda/describe.h"
#include "tracer/preload/cuda/library.h"

/* `outer` is the function of the open call. These keep errno. */
void frs_nested_enter(const struct frs_driver_function *outer, const struct frs_driver_entry *entry,
                      const CUpti_CallbackData *data);
void frs_nested_leave(const struct frs_driver_function *outer, const struct frs_driver_entry *entry,
                      const CUpti_CallbackData *data);
