/* Writes a trace for other tools. `freshet import` reads both forms back. */
#pragma once

#include "common/dictionary.h"
#include "common/watcher.h"
#include "schedule/graph/schedule.h"
#include "schedule/load/load.h"

struct frs_export {
    struct frs_trace *trace;
    struct frs_watcher watcher;
    bool omits_views; /* from plain SQLite */
    /* The lines that name chunks passed over as damaged. If there are any, it is incomplete. */
    struct frs_dictionary damage;
    size_t rows_done;
};

/* Makes damaged chunks go into `damage`, where they would have failed the export. */
void frs_export_skip_damage(struct frs_export *export);

/* Counts a row as dealt with, and now and then tells the watcher. */
int frs_export_advance(struct frs_export *export);

/* Every public table and view as a plain, indexed table. `path` is an empty file. */
int frs_export_sqlite(struct frs_export *export, const char *path);

/* Chrome trace JSON. Of a part's window it has all that overlaps it, whenever it was called. */
int frs_export_chrome(struct frs_export *export, const struct frs_part *part, const char *path);
