/* The traces that a subcommand reads. */
#pragma once

#include "schedule/graph/schedule.h"
#include "schedule/load/load.h"
#include "tools/cli/command.h"

/* frs_input_open(), with its progress and warnings shown. */
int frs_open_input(const char *path, struct frs_trace **trace);

/* The same for one or several, as one trace. On a terminal, it says if its graph will take long. */
int frs_open_for_analysis(const char *const *paths, int count, struct frs_trace **trace);

/* The same for one whose rows go into an output. It has arguments only where `import` keeps them.
 */
int frs_open_to_copy(const char *path, bool keeps_arguments, struct frs_trace **trace);

/* clang-format off */
#define FRS_OPTIONS_PROCESS                                   \
    {"process", 0, "ID", "only this process (processes.id)"}, \
    {"rank", 0, "N", "only the process that has this rank"}
#define FRS_OPTIONS_PART                                                          \
    {"range", 0, "GLOB", "only the calls inside ranges of this name"},            \
    {"from", 0, "TIME", "only from this time of the trace, such as 1.5s or 40ms"}, \
    {"until", 0, "TIME", "only until this time"},                                 \
    FRS_OPTIONS_PROCESS
/* clang-format on */

/* What those options choose. A rank is resolved later, with the trace: see frs_part_resolve(). */
int frs_args_part(const struct frs_args *args, struct frs_part *part);

/* Says what a trace's notes tell, on standard error: all of them, or only what may be missing. */
void frs_say_notes(const struct frs_trace *trace, bool only_losses);

/* For a command with no verdict, once it has given its results: warns if they are emulated or may
 * lack work. */
void frs_say_caveats(const struct frs_trace *trace);
