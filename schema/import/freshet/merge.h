/* Makes one trace of several: ids go on from those before, and times count from one origin. */
#pragma once

#include "schema/import/recording/recording.h"

struct frs_merge_input {
    char *path;      /* of a Freshet trace */
    char *name;      /* of the file that it was made from */
    bool is_scratch; /* the import made it, and removes it */
};

void frs_merge_traces(struct frs_recording *recording, const struct frs_merge_input *inputs,
                      size_t count, struct frs_import_options options);
