/* The options that choose a part of a trace and change its schedule. */
#pragma once

#include "common/vec.h"
#include "schedule/load/load.h"
#include "schedule/what_if/what_if.h"
#include "tools/cli/input.h"

/* clang-format off */
#define FRS_OPTIONS_SELECTION                                                                      \
    {"range", 0, "GLOB", "only the calls inside ranges of this name"},                             \
    {"from", 0, "TIME", "only the calls made from this time on, such as 1.5s or 40ms"},            \
    {"until", 0, "TIME", "only the calls made before this time"},                                     \
    FRS_OPTIONS_PROCESS,                                                                           \
    {"scale", 0, "GLOB=FACTOR", "multiply the durations of ops whose name matches; repeatable"},   \
    {"scale-host", 0, "FACTOR", "multiply the host's time, in calls and between them"},            \
    {"remove-sync", 0, "GLOB", "drop the waits of calls with this api, action or range; repeatable"}, \
    {"priority", 0, "STREAM=N", "give a stream (streams.id) this priority; repeatable"},           \
    {"one-stream", 0, NULL, "put each device's work on one stream"},                               \
    {"launch-queue", 0, NULL, "model a full launch queue in an imported trace too"}
/* clang-format on */

struct frs_selection {
    struct frs_part part;
    struct frs_what_if what_if; /* points into the vectors */
    bool has_what_if;
    FRS_VEC(struct frs_scale) scales;
    FRS_VEC(const char *) sync_globs;
    FRS_VEC(struct frs_new_priority) priorities;
};

/* Free it whatever this returns. */
int frs_selection_read(const struct frs_args *args, struct frs_selection *selection);
void frs_selection_free(struct frs_selection *selection);
