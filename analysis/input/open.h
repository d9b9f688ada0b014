/* Opens whatever a user may give as a trace. */
#pragma once

#include "schema/import/import.h"
#include "schema/trace.h"

/*
 * One Freshet trace is opened as it is. Anything else that can be imported is imported first, into
 * a temporary file that is unlinked once it is open. Close it with frs_trace_close().
 */
int frs_input_open(const char *const *paths, size_t count, struct frs_import_options options,
                   struct frs_trace **trace, bool *was_imported);
