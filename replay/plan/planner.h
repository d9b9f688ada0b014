/*
 * What the files that build a plan share. A "plan stream" is one of the plan's streams, as against
 * one of the schedule's. The first failure sticks in `err`, and later additions do nothing.
 */
#pragma once

#include "common/map.h"
#include "replay/plan/plan.h"

enum {
    FRS_CAPTURE_STREAMS = 32,
    /* The plan stream of a marker that needs none: the runtime's own sync waits for what it joins.
     */
    FRS_IMPLIED_STREAM = UINT16_MAX,
};

/* Where a recorded device's work goes. */
struct frs_placement {
    bool is_used;
    bool is_alone; /* on its target device, so that a device sync waits for nothing else */
    /* Its streams keep their kinds, and the runtime applies the legacy stream's rule. */
    bool keeps_kinds;
    uint32_t device;
    uint32_t join_stream; /* for markers that join a whole context */
    uint32_t capture_streams[FRS_CAPTURE_STREAMS];
    FRS_VEC(uint32_t) capture_events;
};

struct frs_planned_thread {
    uint32_t last_instruction;
    int64_t pending_ns; /* spent since then */
    uint32_t number;    /* in the plan; FRS_NONE until it has an instruction */
};

/* An event's life in the pool. */
struct frs_event_use {
    uint32_t queue;
    uint32_t next_free;
    uint32_t last_instruction;
    bool is_consumed;
    bool is_shared; /* by several threads, whose last uses nothing orders, so it is not reused */
};

struct frs_event_queue {
    uint32_t first, last, length;
};

struct frs_planner {
    const struct frs_schedule *schedule;
    const struct frs_plan_options *options;
    struct frs_plan *plan;
    int err;

    struct frs_placement *placements; /* by the schedule's device */
    uint32_t first_placement;
    uint32_t *plan_stream_of;
    uint32_t stream_placements[FRS_PLAN_MAX_STREAMS];
    struct frs_map graph_calls; /* those that are replayed as graphs */
    struct frs_map triggers;    /* the nodes of kernels that let a dependent launch start early */

    /* By node. */
    uint16_t *plan_streams;
    uint32_t *last_consumers; /* the last node that needs an event for it, or 0 */
    uint32_t *made_by;        /* the instruction, or FRS_NONE */

    /* The schedule's threads, and one more for the ops that were running before it begins. */
    struct frs_planned_thread *threads;
    struct frs_planned_thread *thread; /* that instructions are now added to */
    int64_t call_id;                   /* that they stand for */
    struct frs_map followed;           /* by pair of threads: the latest instruction */

    struct frs_map event_flags; /* by recorded id */
    struct frs_map node_events;
    struct frs_map queue_numbers;
    FRS_VEC(struct frs_event_queue) queues;
    FRS_VEC(struct frs_event_use) event_uses;
};

/* Notes `err` unless it is 0. Returns whether all is still well. */
static inline bool frs_planner_ok(struct frs_planner *planner, int err)
{
    planner->err = planner->err ? planner->err : err;
    return planner->err == 0;
}

static inline bool frs_planner_is_on_cpu(const struct frs_planner *planner)
{
    return planner->options->target.device.type == FRS_DEVICE_CPU;
}

static inline bool frs_planner_is_graph(const struct frs_planner *planner, uint32_t call)
{
    return frs_map_find(&planner->graph_calls, call) != NULL;
}

/* The nearest that the target has. */
static inline int32_t frs_planner_priority(const struct frs_planner *planner, int64_t priority)
{
    const struct frs_device_info *info = &planner->options->target.info;
    return FRS_MIN(FRS_MAX(priority, info->greatest_priority), info->least_priority);
}

/* instructions.c */
void frs_planner_refuse(struct frs_planner *planner, const char *things, size_t limit);
void frs_planner_adapt(struct frs_planner *planner, const char *what);
/* Returns its number, or FRS_NONE after a failure. `plan_stream` is FRS_NONE if it acts on none. */
uint32_t frs_planner_instruction(struct frs_planner *planner, enum frs_instruction_kind kind,
                                 uint32_t plan_stream, uint32_t object);
/* Keeps the thread's next instruction behind another, which may be FRS_NONE. */
void frs_planner_follow(struct frs_planner *planner, uint32_t instruction);
uint32_t frs_planner_new_event(struct frs_planner *planner, uint32_t plan_stream, uint32_t flags);
/* Records an event from the pool, and keeps it for the node's consumers, if it has any. */
void frs_planner_record(struct frs_planner *planner, uint32_t node, uint32_t flags);
/* Adds a wait or a sync on the event of the node `from`, for the node `consumer`. */
void frs_planner_consume(struct frs_planner *planner, enum frs_instruction_kind kind, uint32_t from,
                         uint32_t consumer);

/* placement.c: fills in placements, plan_stream_of, graph_calls and plan_streams. */
void frs_planner_place(struct frs_planner *planner);
uint32_t frs_planner_placement(const struct frs_planner *planner, uint32_t device);
/* Makes *plan_stream a non-blocking stream of the plan's own, unless it is one already. */
uint32_t frs_planner_own_stream(struct frs_planner *planner, uint32_t placement, const char *name,
                                uint32_t *plan_stream);

/* attributes.c: the first fills in triggers, which the second needs. */
void frs_planner_find_triggers(struct frs_planner *planner);
void frs_planner_attributes(struct frs_planner *planner, const struct frs_scheduled_op *op,
                            struct frs_planned_work *work);

/* work.c: adds the work that stands for an op, and returns its number or FRS_NONE. */
uint32_t frs_planner_work(struct frs_planner *planner, uint32_t number, bool may_block);

/* Likewise the proxy for what comes before the op and is no op itself; FRS_NONE if nothing does. */
uint32_t frs_planner_filler(struct frs_planner *planner, uint32_t number);

/* capture.c: likewise, the graph that stands for one launch. */
uint32_t frs_planner_graph(struct frs_planner *planner, const struct frs_scheduled_call *call);
