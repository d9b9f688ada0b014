/* Judges a run of a schedule from its times alone, whether recorded, simulated or measured. */
#pragma once

#include "schedule/graph/times.h"

/* X(enumerator, name in results, name for people) */
#define FRS_FIGURES(X)                                                         \
    X(FRS_FIGURE_SPAN, "span", "span")                                         \
    X(FRS_FIGURE_OVERLAP, "overlap", "overlap")                                \
    /* The median time inside a launch call. */                                \
    X(FRS_FIGURE_LAUNCH_CALL, "launch_call", "launch call")                    \
    /* The median from a call's entry to its op's start, on an idle stream. */ \
    X(FRS_FIGURE_LAUNCH_LATENCY, "launch_latency", "launch latency")           \
    /* The median from the end of the awaited work to a sync's return. */      \
    X(FRS_FIGURE_SYNC_LATENCY, "sync_latency", "sync latency")                 \
    /* The mean duration of a copy. */                                         \
    X(FRS_FIGURE_COPY_TIME, "copy_time", "copy time")

enum frs_figure {
    FRS_FIGURES(FRS_ENUMERATOR) FRS_FIGURE_COUNT
};

/* FRS_NULL for a latency that the run has no case of. */
int frs_measure_figures(const struct frs_schedule *schedule, const struct frs_times *times,
                        int64_t figures_ns[FRS_FIGURE_COUNT]);

/* The times in a replay's trace, joined to the schedule by source_id. The caller frees them. */
int frs_measure_replay(const struct frs_schedule *schedule, struct frs_trace *replay,
                       struct frs_times **out);

/* Drops the times of ops that were recorded without any, so that like is compared with like. */
void frs_forget_untimed(const struct frs_schedule *schedule, struct frs_times *times);

/* The ops that a replay runs and that were recorded with times, but have none here. */
size_t frs_count_missing(const struct frs_schedule *schedule, const struct frs_times *times);

/* The same for any two schedules of the same recorded ops, whatever the what-if. */
int64_t frs_fingerprint(const struct frs_schedule *schedule);
