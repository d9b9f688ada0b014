/* Runs a list of independent tasks on several threads, with a result that does not show how many.
 */
#pragma once

#include "common/base.h"
#include "common/watcher.h"

/* For the whole program. Set them before any tasks run. */
struct frs_job_settings {
    int count; /* of threads; 0 for one a core, as far as the memory that is available allows */
    struct frs_watcher watcher; /* of tasks that have none of their own; it is told 1 as they end */
};
extern struct frs_job_settings frs_jobs;

struct frs_tasks {
    size_t count;
    size_t bytes; /* that the largest needs while it runs */
    /* On any thread. A long task tells `watcher` how far it is, and stops if that fails. */
    int (*run)(size_t index, struct frs_watcher watcher, void *context);
    /* On the calling thread, in order, for each task that has run. May be NULL. */
    int (*gather)(size_t index, void *context);
    void *context;
    struct frs_watcher watcher; /* called on the calling thread; `step` may be NULL */
};

/* Fails as the first task in the list that fails. Tasks after that one may have run. */
int frs_run_tasks(const struct frs_tasks *tasks);
