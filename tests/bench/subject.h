/* For the programs that a benchmark starts with SUBJECT(). */
#pragma once

#include "common/base.h"

/* Answers each line from the benchmark with a number, until it hangs up. Returns an exit status. */
int frs_subject_serve(int argc, char **argv, double (*answer)(const char *question));

enum {
    /* Their records fit in a thread's ring, and in LTTng's buffers as the benchmark sets them. */
    FRS_BURST_CALLS = 8000
};

/* Reports one launch of a kernel, as some tracer does. */
typedef void frs_launch_reporter(const char *kernel);

/* Reports launches of 64 kernels in turn, whose names are as long as PyTorch's usually are. */
void frs_report_launches(frs_launch_reporter *report, int count);

/*
 * Nanoseconds of thread CPU time a launch, in a burst on one core or on all at once. It first
 * leaves the tracer time to empty its buffers.
 */
double frs_time_burst(frs_launch_reporter *report, bool on_all_cores);
