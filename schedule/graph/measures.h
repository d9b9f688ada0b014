/* Measures a run: how busy its devices were, and which orderings it broke. */
#pragma once

#include "schedule/graph/times.h"

struct frs_op_list {
    uint32_t *items;
    size_t count, capacity;
};

/*
 * Fills an empty list with the timed ops of the part, by start and then by number. Free it with
 * frs_vec_free(), whatever this returns.
 */
int frs_ops_by_start(const struct frs_schedule *schedule, const struct frs_times *times,
                     struct frs_op_list *out);

/* Fills an empty map from the id of each process to the recorded start of its first call. */
int frs_find_process_starts(const struct frs_schedule *schedule, struct frs_map *out);
/* The part of a call's gap that lies after that. Before it the trace shows nothing of its host. */
int64_t frs_seen_gap(const struct frs_schedule *schedule, const struct frs_map *starts,
                     uint32_t call);

uint32_t frs_window_of_call(const struct frs_schedule *schedule, uint32_t call);

/*
 * For a pass over ops by their starts: whether this one is the first of a later window, so that the
 * time before it belongs to no span. *latest_window begins as 0.
 */
bool frs_begins_window(const struct frs_schedule *schedule, uint32_t op, size_t *latest_window);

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
