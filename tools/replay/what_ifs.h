/* The options that change a schedule. Each has a row in schedule/what_if/change.c. */
#pragma once

#include "schedule/what_if/what_if.h"
#include "tools/cli/command.h"

/* clang-format off */
#define FRS_OPTIONS_WHAT_IF                                                                          \
    {"scale", 0, "GLOB=FACTOR", "multiply the durations of these ops"},                              \
    {"scale-host", 0, "FACTOR", "multiply the host's time; RANGE=FACTOR, only in such ranges"},      \
    {"remove-sync", 0, "GLOB", "drop the waits of calls with this api, action or range"},            \
    {"graph", 0, "RANGE", "capture each such range as a CUDA graph; '*' is each step"},              \
    {"pin", 0, "OP", "give these copies pinned memory, so that they do not block"},                  \
    {"drop", 0, "OP", "take these ops and their calls out"},                                         \
    {"fuse", 0, "OP", "fuse runs of these kernels, where they are small"},                           \
    {"side-stream", 0, "OP", "move these ops to another stream, with the waits that needs"},         \
    {"prefetch", 0, "[=CONDITIONS]", "prefetch managed memory instead of faulting it in"},           \
    {"priority", 0, "STREAM=N", "give a stream (streams.id) this priority"},                         \
    {"one-stream", 0, NULL, "put each device's work on one stream"},                                 \
    {"launch-queue", 0, "[=DEPTH]", "let each stream hold this many launches (default: as recorded)"}
/* clang-format on */

/* Free the what-if whatever this returns. */
int frs_args_what_if(const struct frs_args *args, struct frs_what_if *what_if);
