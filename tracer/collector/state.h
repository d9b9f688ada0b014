/* The collector as collector.c, producers.c, workers.c and connections.c share it. */
#pragma once

#include "common/clock.h"
#include "tracer/collector/collector.h"
#include "tracer/collector/connections.h"
#include "tracer/collector/descendants.h"
#include "tracer/collector/producers.h"
#include "tracer/collector/workers.h"

/* CUPTI's records take up to this long to reach a ring. */
#define FRS_FLUSH_WAIT_NS (300 * FRS_NS_PER_MS)

struct frs_collector {
    struct frs_collector_setup setup;
    struct frs_capture_rules rules;
    int64_t origin_ns;
    pid_t program;
    struct frs_output *output;
    struct frs_sink *sink;
    FRS_VEC(struct frs_producer) producers;
    FRS_VEC(struct frs_connection) connections;
    int64_t process_count;

    struct frs_descendants descendants;
    struct frs_map escaped; /* the pids of those that were found untraced */
    FRS_VEC(struct frs_death) deaths;
    int64_t ended_ns; /* when the program did; 0 while it runs */
    int64_t busy_ns;  /* when a descendant last was */
    bool lacks_work;
    bool has_said_lingering;

    int64_t commit_ns; /* when each is due next */
    int64_t tidy_ns;
    int64_t liveness_ns;
    int64_t look_ns;
    int64_t flush_deadline_ns;
    bool suspects_stall; /* and has had the processes flush */
    bool is_stalled;
    bool has_said_failure;
    int said_save_count; /* of failed saves */
    bool is_finished;
};

/* collector.c: passes on all that is known by now, with this request. */
void frs_request_write(struct frs_collector *collector, struct frs_write_request request);
