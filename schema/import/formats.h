/* A reader for each format. Each fills recording->writer, and leaves any failure in ->err. */
#pragma once

#include <sqlite3.h>

#include "schema/import/recording.h"
#include "schema/import/source.h"

/* PyTorch profiler JSON, or Freshet's own Chrome export. The source is at its first bracket. */
void frs_read_chrome(struct frs_recording *recording, struct frs_source *source);

void frs_read_nsys(struct frs_recording *recording, sqlite3 *db);

/* What `freshet export --to sqlite` writes. */
void frs_read_plain(struct frs_recording *recording, sqlite3 *db);

struct frs_merge_input {
    char *path; /* of a Freshet trace */
    char *name; /* of the file that it was made from */
};

/* Makes one trace of several, each with its own ids and origin. */
void frs_read_traces(struct frs_recording *recording, const struct frs_merge_input *inputs,
                     size_t count, frs_clock_estimator *estimate_clocks);
