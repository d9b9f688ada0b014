/* The capture window: a span of time, and within it perhaps only while a trigger holds. */
#pragma once

#include "tracer/preload/lifecycle.h"

void frs_window_reset(void);
bool frs_window_test(void);
/* Call when work is enqueued while the window is shut. */
void frs_window_leave_out_work(void);
/* Returns true if a range of this name opens the window: then call frs_window_end_range(). */
bool frs_window_begin_range(const char *name);
void frs_window_end_range(void);
void frs_window_set_profiling(bool is_on);

static inline bool frs_window_is_open(void)
{
    return !frs_guest.has_window || frs_window_test();
}
