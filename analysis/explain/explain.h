/* Where a trace's time went, worked out from its schedule graph. docs/report.md has the terms. */
#pragma once

#include "analysis/context/location.h"

#define FRS_CAUSES(X)                             \
    X(FRS_CAUSE_OP, "op")                         \
    X(FRS_CAUSE_EVENT_WAIT, "event_wait")         \
    X(FRS_CAUSE_DEFAULT_STREAM, "default_stream") \
    X(FRS_CAUSE_SYNC, "sync")                     \
    X(FRS_CAUSE_HOST, "host_late")                \
    X(FRS_CAUSE_CUDA_CALL, "cuda_call")           \
    X(FRS_CAUSE_LAUNCH, "launch")                 \
    X(FRS_CAUSE_DISPATCH, "dispatch")             \
    X(FRS_CAUSE_LAUNCH_QUEUE, "launch_queue")     \
    X(FRS_CAUSE_LAZY_LOADING, "lazy_loading")     \
    X(FRS_CAUSE_TRACER, "tracer")                 \
    X(FRS_CAUSE_UNEXPLAINED, "unexplained")       \
    X(FRS_CAUSE_PEER, "peer_wait")                \
    X(FRS_CAUSE_FINISHED, "finished")

enum frs_cause {
    FRS_CAUSES(FRS_ENUMERATOR)
};
extern const struct frs_vocabulary frs_causes;

/* A stretch of time with one cause. */
struct frs_segment {
    int64_t start_ns;
    int64_t end_ns;
    enum frs_cause cause;
    uint32_t op;   /* that ran or was about to start; else FRS_NONE */
    uint32_t call; /* that the host was in or on its way to; else FRS_NONE */
};

/* Anything but 0 ends the walk and is its result. */
typedef int frs_segment_visitor(const struct frs_segment *segment, void *context);

/* Goes through a segment: `part` is all that is left of it, until the loop's body shortens that. */
#define frs_each_part(part, segment)                                        \
    for (struct frs_segment part = *(segment); part.start_ns < part.end_ns; \
         part.start_ns = part.end_ns, part.end_ns = (segment)->end_ns)

/*
 * The innermost range of its call's thread as a segment begins, or NULL. Shortens the segment to
 * where that may change.
 */
const struct frs_nested_range *frs_cut_at_range(const struct frs_analysis *analysis,
                                                struct frs_segment *segment);

/* A stretch of a device's focus with no op running. */
struct frs_idle_gap {
    uint32_t device;
    uint32_t next_op; /* FRS_NONE after its last */
    int64_t start_ns;
    int64_t end_ns;
};

/*
 * The chain of last causes that leads to the last op's end. Its segments cover the focus exactly,
 * and come in no particular order. It crosses ranks once frs_analysis_open_collectives() was
 * called.
 */
int frs_walk_critical_path(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                           void *context);

/*
 * The path of a whole job goes from process to process. Each gives every leg that may be on it, and
 * legs.h then chooses among those.
 */
struct frs_leg {
    int64_t start_ns, end_ns;
    /* One of these may say why it ends at end_ns. */
    int64_t last_op_ns;  /* the focus ends, whose last op ended then; or FRS_NULL */
    int64_t entry_op_id; /* its process arrives last at a collective with this op; or FRS_NULL */
    /* One of these may say what comes before it. */
    uint32_t earlier;   /* another leg of its process, counted from 0; or FRS_NONE */
    int64_t exit_op_id; /* the entry of another process's leg; or FRS_NULL */
};

/* Visits the segments of each leg, and then the leg. */
int frs_walk_legs(const struct frs_analysis *analysis, frs_segment_visitor *visit,
                  int (*visit_leg)(const struct frs_leg *leg, void *context), void *context);

/* Each device's by rising start. */
int frs_walk_idle_gaps(const struct frs_analysis *analysis,
                       int (*visit)(const struct frs_idle_gap *gap, void *context), void *context);

/* Why the op that ends a gap did not start sooner. The segments cover the gap exactly. */
int frs_explain_gap(const struct frs_analysis *analysis, const struct frs_idle_gap *gap,
                    frs_segment_visitor *visit, void *context);

/* How much of a call went to waiting for the device's work, and to waking up after that. */
int64_t frs_time_waited(const struct frs_analysis *analysis, uint32_t call);
