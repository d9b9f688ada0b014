/* What the targets of the importers share. */
#pragma once

#include "schema/import/formats.h"

extern const struct frs_watcher frs_fuzz_watcher;

/*
 * Closes the trace that an import wrote. If `is_linked`, the importer made its ids and times
 * itself, and they must be sound whatever the input said.
 */
void frs_fuzz_check_import(bool is_linked);
