/* Runs a schedule on a model of the GPU. Deterministic. docs/simulator.md describes the model. */
#pragma once

#include "schedule/graph/collectives.h"
#include "schedule/graph/times.h"

/* All that the simulator knows of a device's speed. */
struct frs_device_constants {
    /* From a call's return to its op's start, on an idle stream. These two can be negative. */
    int64_t launch_ns;
    int64_t graph_launch_ns;
    int64_t blocking_copy_ns; /* the same for a copy that may block, from the call's entry */
    int64_t staging_ns;    /* before a large upload of pageable memory starts, on top of any wait */
    int64_t stream_gap_ns; /* between two queued ops of a stream */
    int64_t graph_gap_ns;  /* the same inside a graph launch */
    int64_t event_gap_ns;  /* from an op's end to the start of one that waited on another stream */
    int64_t copy_engines;  /* copies that run at once in each direction across the bus; 0: any */
    int64_t queue_depth;   /* launches that a stream holds before the next one blocks */
    bool has_one_copy_queue;   /* copies across the bus run one at a time, in call order */
    bool is_graph_gap_assumed; /* the trace has no graph launch to fit it to */
    bool has_one_connection;   /* CUDA_DEVICE_MAX_CONNECTIONS=1: kernels start in call order */
};

struct frs_model {
    struct frs_device_constants *devices; /* by frs_device_slot() */
    /* Of the recorded ops' time from being ready to starting: all of it, and beyond the model's. */
    int64_t delay_ns;
    int64_t unexplained_ns;
    uint32_t *long_delays_ns; /* by op: its unexplained delay, if that is more than jitter */
    /* The share of the span in which nothing was running or queued: the host was the limit. */
    double host_bound;
    struct frs_collectives collectives; /* matched once, for every simulation */
};

/* From the recorded times of a loaded schedule. It serves the what-ifs of that schedule too. */
int frs_model_fit(const struct frs_schedule *schedule, struct frs_model *out);
void frs_model_free(struct frs_model *model);

/* Whatever is assumed or unexplained, taken as it is likeliest, or so as to give a bound. */
enum frs_estimate {
    FRS_ESTIMATE_LIKELY,
    FRS_ESTIMATE_LOW,
    FRS_ESTIMATE_HIGH,
    FRS_ESTIMATES
};

struct frs_simulate_options {
    enum frs_estimate estimate;
    bool footprint; /* kernels contend for SMs, and priorities matter */
};

struct frs_simulation {
    struct frs_times *times;   /* of every node, from time 0; the caller frees them */
    size_t joined_collectives; /* kernels that waited for their peers on other ranks */
    size_t fixed_collectives;  /* those that kept their durations, waits for peers included */
};

/* `options` may be NULL. */
int frs_simulate(const struct frs_schedule *schedule, const struct frs_model *model,
                 const struct frs_simulate_options *options, struct frs_simulation *out);

/*
 * Fills by_op with the durations that the ops would have alone on their device: without the
 * slowdown that kernels sharing its SMs caused each other in the recording.
 */
int frs_solo_durations(const struct frs_schedule *schedule, int64_t *by_op);
