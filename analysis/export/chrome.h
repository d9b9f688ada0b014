/* What the files of the Chrome export share. */
#pragma once

#include "analysis/explain/explain.h"
#include "analysis/export/export.h"
#include "analysis/export/lanes.h"
#include "schedule/load/load.h"

/* Where a call or an op was drawn. */
struct frs_slice {
    int64_t start_ns;
    int64_t end_ns;
    int32_t pid; /* 0 if it was not */
    int32_t tid;
};

/* Set the first four, and zero the rest. */
struct frs_chrome {
    struct frs_export *export;
    struct frs_analysis *analysis; /* with its collectives */
    struct frs_part part;
    struct frs_time_set shown; /* stands for the part's window */

    struct frs_trace *trace;
    struct frs_json_writer json;
    struct frs_chrome_lanes lanes;
    /* By their numbers in the schedule. */
    struct frs_slice *call_slices;
    struct frs_slice *op_slices;
    int64_t arrows;
};

/* Writes a whole file. `write_more`, which may be NULL, adds events at its end. */
typedef int frs_chrome_writer(struct frs_chrome *chrome, void *context);
int frs_chrome_write(struct frs_chrome *chrome, FILE *out, frs_chrome_writer *write_more,
                     void *context);

/* Microseconds, with every nanosecond kept. */
void frs_chrome_put_time(struct frs_json_writer *json, const char *key, int64_t ns);

/* Begins an event, and leaves it open for more keys. An end of FRS_NULL never came. */
int frs_chrome_begin_slice(struct frs_chrome *chrome, struct frs_track track, const char *category,
                           const char *name, struct frs_slice *slice);

/* A kernel's name as people read it; NULL for FRS_NULL. */
const char *frs_chrome_shown_name(struct frs_chrome *chrome, int64_t text);

void frs_chrome_write_arrow(struct frs_chrome *chrome, const char *category, const char *name,
                            struct frs_slice from, int64_t from_ns, struct frs_slice to);

/* Every row that the part takes in, in the form that schema/import/chrome/ reads back. */
int frs_chrome_write_rows(struct frs_chrome *chrome);
