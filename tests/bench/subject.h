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

enum frs_burst_kind {
    FRS_BURST_ON_ONE_CORE,
    FRS_BURST_ON_ALL_CORES,
    /* These are on one core. The two above follow earlier bursts. */
    FRS_BURST_AFTER_IDLING,
    FRS_BURST_AT_A_SLOW_PACE, /* after idling, 4,000 calls a second */
};

/*
 * Nanoseconds a launch in the median slice of a burst, which leaves out a thread's being
 * descheduled. The tracer first gets time to empty its buffers.
 */
double frs_time_burst(frs_launch_reporter *report, enum frs_burst_kind kind);
