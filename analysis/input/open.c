#include "analysis/input/open.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/clocks/clocks.h"
#include "common/error.h"
#include "common/outfile.h"

static int import_and_open(const char *const *paths, size_t count,
                           struct frs_import_options options, struct frs_trace **trace)
{
    char scratch[PATH_MAX], name[PATH_MAX + 32];
    int err = frs_scratch_file(scratch);
    if (err)
        return err;
    options.estimate_clocks = frs_estimate_clocks;
    err = frs_import(paths, count, scratch, options);
    if (!err)
        err = frs_trace_open(scratch, trace);
    unlink(scratch);
    snprintf(name, sizeof name, count > 1 ? "%s and %zu more" : "%s",
             strcmp(paths[0], "-") ? paths[0] : "standard input", count - 1);
    if (!err && (err = frs_trace_rename(*trace, name))) {
        frs_trace_close(*trace);
        *trace = NULL;
    }
    return err;
}

int frs_input_open(const char *const *paths, size_t count, struct frs_import_options options,
                   struct frs_trace **trace, bool *was_imported)
{
    bool is_one_path = count == 1 && strcmp(paths[0], "-") != 0;
    int err = is_one_path ? frs_trace_open(paths[0], trace) : -EMEDIUMTYPE;
    /* A pipe such as /dev/fd/63 has no real path, and seems not to be there. */
    *was_imported = err == -EMEDIUMTYPE || (err == -ENOENT && access(paths[0], R_OK) == 0);
    return *was_imported ? import_and_open(paths, count, options, trace) : err;
}
