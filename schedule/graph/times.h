/* When each node of a schedule ran: as recorded, simulated or measured in a replay. */
#pragma once

#include "common/vec.h"
#include "schedule/graph/schedule.h"

/* FRS_NULL where unknown. */
struct frs_interval {
    int64_t start_ns;
    int64_t end_ns;
};

struct frs_times;

/* All unknown at first. */
int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out);
/* Accepts NULL. */
void frs_times_free(struct frs_times *times);
int frs_times_set(struct frs_times *times, uint32_t node, struct frs_interval interval);
struct frs_interval frs_times_get(const struct frs_times *times, uint32_t node);

/*
 * Until a node is given its times, their room can link it into lists of nodes that wait for each
 * other, which saves a simulation 8 bytes a node. Its times must not be read meanwhile.
 */
struct frs_parking {
    uint32_t first_waiter, next_waiter; /* FRS_NONE at first */
};
struct frs_parking frs_times_parking(const struct frs_times *times, uint32_t node);
void frs_times_set_parking(struct frs_times *times, uint32_t node, struct frs_parking parking);

struct frs_interval frs_times_of_op(const struct frs_schedule *schedule,
                                    const struct frs_times *times, uint32_t op);
/* From a call's entry to its return. */
struct frs_interval frs_times_of_call(const struct frs_schedule *schedule,
                                      const struct frs_times *times, uint32_t call);

/*
 * For judging a replay and explaining a trace, never for driving a replay. Ops, entries and returns
 * are as in the trace. A marker is at the moment its last predecessor ended, and a return node
 * starts when its wait was over. Owned by the schedule.
 */
const struct frs_times *frs_schedule_recorded(const struct frs_schedule *schedule);

struct frs_op_list {
    uint32_t *items;
    size_t count, capacity;
};

/*
 * Fills an empty list with the timed ops, by start and then by number. Free it with frs_vec_free(),
 * whatever this returns.
 */
int frs_ops_by_start(const struct frs_schedule *schedule, const struct frs_times *times,
                     struct frs_op_list *out);

/* As docs/schedule.md defines them. All 0 with no timed op. */
struct frs_activity {
    size_t timed_ops;
    int64_t first_ns;
    int64_t span_ns;
    int64_t busy_ns; /* the sum of the ops' durations */
    int64_t idle_ns;
    int64_t overlap_ns;
};

/* Fills by_slot, which has an entry for each frs_device_slot(). */
int frs_measure_devices(const struct frs_schedule *schedule, const struct frs_times *times,
                        const struct frs_op_list *by_start, struct frs_activity *by_slot);
/* The span of all ops, and each device's other figures added up. */
int frs_measure_activity(const struct frs_schedule *schedule, const struct frs_times *times,
                         struct frs_activity *out);

struct frs_breaks {
    size_t checked; /* orderings between two timed ops */
    size_t broken;  /* where the second started more than slack_ns before the first ended */
    /* The first broken one, if there is one. */
    uint32_t from_op, to_op, call;
    enum frs_reason reason;
    int64_t early_ns;
};

/* Judges the edges that a replay must keep. Only the op nodes of `times` need be set. */
int frs_count_breaks(const struct frs_schedule *schedule, const struct frs_times *times,
                     int64_t slack_ns, struct frs_breaks *out);

/* How far two runs of one schedule are apart, each counted from its own first op. */
struct frs_divergence {
    size_t compared;   /* ops timed in both */
    size_t within;     /* that start no more than tolerance_ns apart */
    uint32_t first_op; /* the first that does not; FRS_NONE if all do */
    int64_t first_ns;  /* how much later it starts in `other` */
    int64_t worst_ns;
};
struct frs_divergence frs_compare_starts(const struct frs_schedule *schedule,
                                         const struct frs_times *base,
                                         const struct frs_times *other, int64_t tolerance_ns);

/* The edge into a node that was satisfied last: what held it up. False if none has a time. */
bool frs_last_edge(const struct frs_schedule *schedule, const struct frs_times *times,
                   uint32_t node, struct frs_edge *edge, int64_t *ready_ns);

/* How many launches a stream of this device held when the recorded host had to wait for room. */
int64_t frs_recorded_queue_depth(const struct frs_schedule *schedule, uint32_t device);

/* A sum of times that cannot overflow, however long a damaged trace says that things took. */
static inline int64_t frs_add_capped(int64_t a_ns, int64_t b_ns)
{
    return FRS_MIN(a_ns + b_ns, 2 * FRS_MAX_TIME_NS);
}
