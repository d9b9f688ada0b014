/* Where a trace's time went, worked out from its schedule graph. docs/report.md has the terms. */
#pragma once

#include "common/dictionary.h"
#include "schedule/graph/times.h"
#include "schema/nesting.h"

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
    X(FRS_CAUSE_UNEXPLAINED, "unexplained")

enum frs_cause {
    FRS_CAUSES(FRS_ENUMERATOR)
};
extern const struct frs_vocabulary frs_causes;

/* A stretch of time with one cause. */
struct frs_segment {
    int64_t start_ns;
    int64_t end_ns;
    enum frs_cause cause;
    uint32_t op;                          /* that ran or was about to start; else FRS_NONE */
    uint32_t call;                        /* that the host was in or on its way to; else FRS_NONE */
    const struct frs_nested_range *range; /* the innermost one of that thread; may be NULL */
};

/* Anything but 0 ends the walk and is its result. */
typedef int frs_segment_visitor(const struct frs_segment *segment, void *context);

/* A stretch of a device's span with no op running. */
struct frs_idle_gap {
    uint32_t device;
    uint32_t next_op;
    int64_t start_ns;
    int64_t end_ns;
};

/* Set the first three, and zero the rest. */
struct frs_explainer {
    struct frs_trace *trace;
    const struct frs_part *part; /* NULL for all of it */
    bool ignores_ranges;         /* saves their memory: `nesting` stays empty */
    /* These are there after frs_explainer_prepare(). */
    struct frs_schedule *schedule;
    const struct frs_times *times;
    const struct frs_nesting *nesting;
    struct frs_op_list by_start;
    FRS_VEC(struct frs_stall_row) stalls; /* by thread, then by start */
    /* The texts of derived tables, and for a trace's text its number there. */
    struct frs_dictionary texts;
    struct frs_map full_texts, short_texts;
};

static inline struct frs_interval frs_op_ran(const struct frs_explainer *explainer, uint32_t op)
{
    return frs_times_of_op(explainer->schedule, explainer->times, op);
}

/* By the graph's rules, or by the trace's own word. */
static inline bool frs_call_is_blocking(const struct frs_scheduled_call *call)
{
    return call->blocks || call->shape->blocking == 1;
}

/* Does nothing the second time. */
int frs_explainer_prepare(struct frs_explainer *explainer);
/* Frees all but the trace. */
void frs_explainer_clear(struct frs_explainer *explainer);

/*
 * The chain of last causes that leads to the last op's end. Its segments cover the span exactly,
 * and come in no particular order.
 */
int frs_walk_critical_path(const struct frs_explainer *explainer, frs_segment_visitor *visit,
                           void *context);

/* By rising start, across all devices. */
int frs_walk_idle_gaps(const struct frs_explainer *explainer,
                       int (*visit)(const struct frs_idle_gap *gap, void *context), void *context);

/* Why the op that ends a gap did not start sooner. The segments cover the gap exactly. */
int frs_explain_gap(const struct frs_explainer *explainer, const struct frs_idle_gap *gap,
                    frs_segment_visitor *visit, void *context);

/* What a gap came of, as a whole. */
struct frs_gap_story {
    uint32_t draining_call; /* the host was blocked in it when the device ran dry; else FRS_NONE */
    bool waits_for_launch;
};
struct frs_gap_story frs_story_of_gap(const struct frs_explainer *explainer,
                                      const struct frs_idle_gap *gap);

/*
 * Visits every range that a call, and so its ops, belong to: those around it on its own thread,
 * innermost first, and then those open on the thread that handed it the work.
 */
int frs_walk_ranges_of_call(const struct frs_schedule *schedule, const struct frs_nesting *nesting,
                            uint32_t call,
                            int (*visit)(const struct frs_nested_range *range, void *context),
                            void *context);

/* Those of its call; then, for a node of a graph, the operators that it was captured in. */
int frs_walk_ranges_of_op(const struct frs_explainer *explainer, uint32_t op,
                          int (*visit)(const struct frs_nested_range *range, void *context),
                          void *context);

/* What an op keeps busy. */
enum frs_work {
    FRS_WORK_COMPUTE,
    FRS_WORK_COPY,
    FRS_WORK_NCCL,
    FRS_WORK_HOST,
    FRS_WORK_COUNT
};
enum frs_work frs_work_of(const struct frs_trace *trace, const struct frs_op_row *op);
