#pragma once

#include "schema/trace.h"

/* Opens a trace named on the command line. Close it with frs_trace_close(). */
int frs_open_input(const char *path, struct frs_trace **trace);
