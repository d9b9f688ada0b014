#pragma once

#include "schema/trace.h"

/*
 * Opens a trace named on the command line. Close it with frs_trace_close(). Anything that
 * `freshet import` takes is imported first, into a temporary file that is unlinked once it is open.
 */
int frs_open_input(const char *path, struct frs_trace **trace);

/* The same for several, as one trace. */
int frs_open_inputs(char *const *paths, int count, struct frs_trace **trace);

/* Says what a trace's notes tell, on standard error: all of them, or only what may be missing. */
void frs_say_notes(const struct frs_trace *trace, bool only_losses);
