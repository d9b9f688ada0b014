/* Looks into the libraries of a process, whatever scope they were loaded in. */
#pragma once

#include "common/base.h"

/* Goes up whenever a library is loaded. Cheap. */
uint64_t frs_count_loads(void);

/*
 * A handle, kept for good, of the first loaded library that has `part` in its path and leads to a
 * definition of `symbol` other than the calling library's own. NULL if there is none. Loads
 * nothing.
 */
void *frs_library_with(const char *symbol, const char *part);
/* That definition, or NULL. */
void *frs_library_symbol(const char *symbol, const char *part);

/* Whether an address lies in a library that has `part` in its path. Much quicker than dladdr(). */
bool frs_address_is_in(const void *address, const char *part);
