#pragma once

#include "schema/database.h"
#include "schema/trace.h"

/* The trace's own read-only connection, borrowed. It has the plain tables only. */
sqlite3 *frs_trace_connection(struct frs_trace *trace);
