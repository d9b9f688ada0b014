#include "analysis/input/open.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/clocks/clocks.h"
#include "common/error.h"
#include "common/map.h"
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
    snprintf(name, sizeof name, count > 1 ? "%s and %zu more" : "%s", paths[0], count - 1);
    if (!err && (err = frs_trace_rename(*trace, name))) {
        frs_trace_close(*trace);
        *trace = NULL;
    }
    return err;
}

int frs_input_open(const char *const *paths, size_t count, struct frs_import_options options,
                   struct frs_trace **trace, bool *was_imported)
{
    int err = count == 1 ? frs_trace_open(paths[0], trace) : -EMEDIUMTYPE;
    /* A pipe such as /dev/fd/63 has no real path, and seems not to be there. */
    *was_imported = err == -EMEDIUMTYPE || (err == -ENOENT && access(paths[0], R_OK) == 0);
    return *was_imported ? import_and_open(paths, count, options, trace) : err;
}

int frs_find_repeated_process(const struct frs_trace *trace, int64_t *pid)
{
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    size_t count = frs_trace_count(trace, FRS_TABLE_PROCESSES);
    struct frs_map seen = {0};
    int err = 0;
    *pid = FRS_NULL;
    for (size_t i = 0; !err && *pid == FRS_NULL && i < count; i++) {
        const struct frs_process_row *process = &processes[i];
        uint64_t key =
            frs_hash_mix(frs_hash_mix(frs_hash_mix(0, process->host), process->pid), process->rank);
        *pid = frs_map_find(&seen, key) ? process->pid : FRS_NULL;
        err = frs_map_put(&seen, key, true);
    }
    frs_map_free(&seen);
    return err;
}
