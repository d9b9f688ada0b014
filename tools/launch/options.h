/* What to record: the options of `freshet record`, which the bare preload takes as variables. */
#pragma once

#include "tools/cli/command.h"
#include "tracer/collector/collector.h"

/* clang-format off */
#define FRS_OPTIONS_RECORDING \
    {"delay", 0, "SECONDS", "begin to record after this long"}, \
    {"duration", 0, "SECONDS", "record for this long; the program runs on"}, \
    {"range", 0, "GLOB", "record only while a range of this name is open"}, \
    {"cuda-profiler", 0, NULL, "record only between cudaProfilerStart and cudaProfilerStop"}, \
    {"last", 0, "SECONDS", "flight recorder: keep only this much, in memory"}, \
    {"dump-on-stall", 0, "SECONDS", "write the trace when pending work stops moving"}, \
    {"linger", 0, "SECONDS", "wait this long for processes that outlive the program (default: 30)"}, \
    {"stacks", 0, "none|sync|all|full", "which calls keep their call site (default: sync, those that block)"}, \
    {"no-operators", 0, NULL, "leave out PyTorch's operators"}, \
    {"accesses", 0, NULL, "store the addresses that each op reads and writes, to find races (default with --no-gpu)"}, \
    {"no-accesses", 0, NULL, "leave those out, even with --no-gpu"}, \
    {"keep-arguments", 0, NULL, "store whole command lines, and not only the program and its script"}, \
    {"spool", 0, "FOLDER", "write there, and copy the trace to FILE when it is whole"}
/* clang-format on */

/* Reads those options, or else their FRESHET_* variables. */
int frs_read_recording_options(const struct frs_args *args, struct frs_recording_options *out);

/* The output's name where no option gives one. */
const char *frs_default_output(void);
