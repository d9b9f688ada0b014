/* What a report says about its focus that no view of the trace holds. */
#pragma once

#include "analysis/context/analysis.h"
#include "schema/database.h"

/* Creates the view `focus`, of one row. `range` is the glob that narrowed it, or NULL. */
int frs_add_focus_view(sqlite3 *db, const struct frs_analysis *analysis, const char *range);
