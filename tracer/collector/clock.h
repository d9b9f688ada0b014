/*
 * Maps CUPTI's wall-clock times onto the trace's. The two clocks run at one rate, but the wall
 * clock can be stepped, and a record may arrive long after the step that its times precede.
 */
#pragma once

#include "tracer/collector/handler.h"

/* Until the next one, CUPTI's clock is `offset_ns` ahead of the monotonic one. */
struct frs_clock_span {
    int64_t offset_ns;
    int64_t error_ns;
    int64_t first_seen_ns;
    int64_t last_seen_ns;
};

enum {
    FRS_CLOCK_SPANS = 64
};

struct frs_clock_map {
    struct frs_clock_span spans[FRS_CLOCK_SPANS];
    size_t span_count; /* ever; the array holds the latest */
};

frs_record_handler frs_on_clock;
/* Two times of CUPTI's, for work launched at `launch_ns`. Both are NULL if they make no sense. */
void frs_map_times(const struct frs_process *process, int64_t launch_ns, const uint64_t theirs[2],
                   int64_t *start_ns, int64_t *end_ns);
/* The same for two on the monotonic clock. */
void frs_take_times(const struct frs_process *process, int64_t start, int64_t end,
                    int64_t *start_ns, int64_t *end_ns);
