/*
 * Gives each call site an id at once, and its frames later. Reading a large library's symbols takes
 * seconds, so that is done on a thread of its own while the rings go on being drained.
 */
#pragma once

#include "tracer/collector/handler.h"

struct frs_stacks {
    bool is_started;
    struct frs_map ids; /* by key; negated once the definition has come */
    size_t unwritten;
};

frs_record_handler frs_on_stack;
/* Gives the sink the frames that have been named by now. */
void frs_show_stacks(struct frs_process *process);
void frs_end_stacks(struct frs_process *process);
