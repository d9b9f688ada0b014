/* Makes a trace out of other profilers' recordings, Freshet's exports and other traces. */
#pragma once

#include <limits.h>

#include "common/base.h"
#include "common/watcher.h"

/*
 * Writes the inputs, which are files or folders of files, as one trace at `draft`, an empty file.
 * The format of each is told from its content. `final_path` is where the trace will end up, so that
 * a folder does not bring in an older copy of it; it may be NULL.
 *
 * -EMEDIUMTYPE: an input is no trace. -ENODATA: it has no GPU work. -EBADMSG: it is damaged beyond
 * use. -EFBIG: it is past a limit. All that was skipped is in the trace's notes.
 */
int frs_import(const char *const *inputs, size_t input_count, const char *draft,
               const char *final_path, struct frs_watcher progress);

/* Makes an empty file under $TMPDIR, for the caller to remove. */
int frs_scratch_file(char path[PATH_MAX]);
