/* When each node of a schedule ran: as recorded, simulated or measured in a replay. */
#pragma once

#include "schedule/graph/schedule.h"

struct frs_times {
    uint32_t count;
    struct frs_interval nodes[];
};

/* All unknown at first. */
int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out);
/* Accepts NULL. */
void frs_times_free(struct frs_times *times);

/*
 * The times of one schedule's calls and ops, for another of the same trace. They are matched by
 * their ids. Markers, and what `from` lacks, stay unknown.
 */
int frs_times_map(const struct frs_schedule *from, const struct frs_times *times,
                  const struct frs_schedule *to, struct frs_times **out);

/* An end with no start is unknown, and one before its start is moved to it. */
static inline void frs_times_set(struct frs_times *times, uint32_t node, struct frs_interval time)
{
    bool is_timed = time.start_ns != FRS_NULL && time.end_ns != FRS_NULL;
    time.end_ns = is_timed ? FRS_MAX(time.start_ns, time.end_ns) : FRS_NULL;
    times->nodes[node] = time;
}

/* A call that may block has an entry that takes no time, and spends all of it in its return. */
void frs_times_set_call(const struct frs_schedule *schedule, struct frs_times *times, uint32_t call,
                        struct frs_interval time);

static inline struct frs_interval frs_times_get(const struct frs_times *times, uint32_t node)
{
    return times->nodes[node];
}

static inline struct frs_interval frs_times_of_op(const struct frs_schedule *schedule,
                                                  const struct frs_times *times, uint32_t op)
{
    return times->nodes[schedule->op_nodes[op]];
}

/* From a call's entry to its return. */
static inline struct frs_interval frs_times_of_call(const struct frs_schedule *schedule,
                                                    const struct frs_times *times, uint32_t call)
{
    return (struct frs_interval){times->nodes[schedule->call_nodes[call]].start_ns,
                                 times->nodes[frs_return_node(schedule, call)].end_ns};
}

/*
 * For judging a replay and explaining a trace, never for driving a replay. Ops, entries and returns
 * are as in the trace. A marker is at the moment its last predecessor ended, and a return node
 * starts when its wait was over. NULL for a schedule that a what-if made.
 */
static inline const struct frs_times *frs_schedule_recorded(const struct frs_schedule *schedule)
{
    return schedule->recorded;
}

/* When an op ran in the recording, whether or not a what-if made its schedule. */
struct frs_interval frs_recorded_op_time(const struct frs_schedule *schedule, uint32_t op);

/* The edge into a node that was satisfied last: what held it up. False if none has a time. */
static inline bool frs_last_edge(const struct frs_schedule *schedule, const struct frs_times *times,
                                 uint32_t node, struct frs_edge *edge, int64_t *ready_ns)
{
    uint32_t edge_count = frs_schedule_node(schedule, node).edge_count;
    int64_t last_ns = FRS_NULL;
    for (uint32_t i = 0; i < edge_count; i++) {
        struct frs_edge candidate = frs_schedule_edge(schedule, node, i);
        struct frs_interval from = frs_times_get(times, candidate.from);
        int64_t ns = candidate.reason == FRS_REASON_LAUNCH ? from.start_ns : from.end_ns;
        if (ns != FRS_NULL && ns >= last_ns) {
            *edge = candidate;
            *ready_ns = last_ns = ns;
        }
    }
    return last_ns != FRS_NULL;
}

/* A sum of times that cannot overflow, however long a damaged trace says that things took. */
static inline int64_t frs_add_capped(int64_t a_ns, int64_t b_ns)
{
    return FRS_MIN(a_ns + b_ns, 2 * FRS_MAX_TIME_NS);
}
