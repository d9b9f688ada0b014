/*
 * The schedule graph: who waits for whom in a trace. docs/schedule.md has the rules.
 *
 * Calls are numbered in their total order, by entry time. Nodes are numbered in a topological order
 * that follows it, and ops in the order of their nodes. A call's nodes are consecutive: its entry,
 * its markers and ops, and last its return, if it has one.
 *
 * Nothing here tells when anything happened, only what it cost; see schedule/graph/times.h for
 * that. The accessors unpack compact arrays, in constant time, and any thread may use them.
 */
#pragma once

#include "schema/trace.h"

/* No call, op, node, thread, stream or device. */
#define FRS_NONE UINT32_MAX

/* A new array of `count` FRS_NONE, to free(); NULL, with the message set, if memory is short. */
uint32_t *frs_nones(size_t count);

enum frs_node_kind {
    FRS_NODE_CALL,   /* from a call's entry; the whole call, unless it has a return node */
    FRS_NODE_RETURN, /* the rest of a call that waits for the device, once the wait is over */
    FRS_NODE_OP,
    FRS_NODE_MARKER, /* takes no time: a record, a wait, a barrier, either end of a graph launch */
};

enum frs_reason {
    FRS_REASON_STREAM,
    FRS_REASON_EVENT,
    FRS_REASON_LEGACY,
    FRS_REASON_HOST, /* into a call that waits for the device */
    FRS_REASON_GRAPH,
    FRS_REASON_VALUE,
    FRS_REASON_LAUNCH,   /* from a call's entry to its op or marker; counts from its start */
    FRS_REASON_THREAD,   /* program order */
    FRS_REASON_HANDOVER, /* from one host thread to another */
};
extern const struct frs_vocabulary frs_reasons;

enum frs_certainty {
    FRS_CERTAIN,
    FRS_INFERRED,   /* from timing, where the trace does not tell */
    FRS_INCIDENTAL, /* a query happened to succeed */
};

struct frs_node {
    enum frs_node_kind kind;
    uint32_t call;   /* that it is part of; FRS_NONE for an op with no call */
    uint32_t op;     /* of an op node */
    uint32_t stream; /* of an op or a marker; FRS_NONE for a marker that joins a whole context */
    uint32_t edge_count;
    /*
     * A call starts gap_ns after the last of its predecessors ends, or after time 0 if it has none.
     * So does an op, whose gap is 0 unless it stands for work that the trace lacks.
     */
    int64_t gap_ns;
    int64_t cost_ns; /* how long it then takes */
};

/* The call responsible for an edge is that of the node it leads into. */
struct frs_edge {
    uint32_t from;
    enum frs_reason reason;
    enum frs_certainty certainty;
    /* A dependent launch: the target may start before `from` ends. Its cost counts from then. */
    bool may_overlap;
    /* False for a query that merely succeeded. It shows an order, but no replay waits for it. */
    bool is_replayed;
};

/* What a replay does about a call. */
enum frs_role {
    FRS_ROLE_HOST,    /* spends its cost: it failed, was captured, or orders nothing */
    FRS_ROLE_ENQUEUE, /* puts its ops, if any, on `stream`; with `blocks`, then waits for them */
    FRS_ROLE_RECORD,  /* marks `stream`, or with none its whole context; value writes too */
    FRS_ROLE_WAIT,    /* makes `stream`, or with none its whole context, wait for `source` */
    FRS_ROLE_SYNC_STREAM,
    FRS_ROLE_SYNC_EVENT,  /* waits for `source` */
    FRS_ROLE_SYNC_DEVICE, /* also a free that waited */
};

struct frs_scheduled_call {
    int64_t id;
    int64_t event_id;
    /*
     * What it shares with similar calls, so equal pointers mean equal columns. NULL in it: id,
     * times, event_id, record_call_id, address, bytes, value and source_id.
     */
    const struct frs_call_row *shape;
    enum frs_role role;
    enum frs_certainty certainty; /* of `stream` and `source` */
    uint32_t thread;
    uint32_t stream; /* that it acts on */
    uint32_t device;
    /*
     * The node that a wait or an event sync is bound to: a record's marker or, where the trace
     * names no record, an op. FRS_NONE if there is nothing to wait for.
     */
    uint32_t source;
    uint32_t handover; /* the call on another thread that this one waited for */
    uint32_t node;     /* its entry */
    uint32_t last_node;
    uint32_t first_op;
    uint32_t op_count;
    int64_t gap_ns;
    int64_t cost_ns; /* its own, without what it waited for */
    /* A replay waits here, for the sources of the edges into last_node. False for most queries. */
    bool blocks;
    bool is_unreturned;
    bool is_removed;    /* by a what-if, or as one of a run of failed polls: it costs nothing */
    const char *defect; /* why a replay cannot reproduce it, as a constant phrase; else NULL */
};

struct frs_scheduled_op {
    int64_t id;
    /* As for calls. NULL in it: id, call_id, times, addresses and source_id. */
    const struct frs_op_row *shape;
    /*
     * FRS_NONE if the call was not recorded. Such ops before the first call's node are the initial
     * state; a later one has an inferred launch edge from the call before it.
     */
    uint32_t call;
    uint32_t node;
    uint32_t stream; /* FRS_NONE for a migration */
    uint32_t device;
    int64_t duration_ns; /* 0 if it is untimed */
    double factor;       /* by which a what-if has multiplied that */
    bool is_untimed;
};

struct frs_schedule {
    struct frs_trace *trace; /* borrowed */
    uint32_t call_count, op_count, node_count;
    size_t edge_count;
    /* A launch waits for room in its stream's queue, and its cost leaves out the recorded wait. */
    bool has_launch_queue;
    /* Every one in the trace, and any that a row names but the trace lacks. */
    uint32_t thread_count, stream_count, device_count;
    const struct frs_thread_row *threads;
    const struct frs_stream_row *streams; /* priority and kind as a what-if left them */
    const struct frs_stream_row *recorded_streams;
    const struct frs_device_row *devices;
    struct frs_schedule_store *store;
};

/* Where per-device state is kept: work on an unknown device shares one slot past the last. */
static inline uint32_t frs_device_slot(const struct frs_schedule *schedule, uint32_t device)
{
    return device == FRS_NONE ? schedule->device_count : device;
}

/* FRS_NULL for an unknown device. */
static inline int64_t frs_process_of_device(const struct frs_schedule *schedule, uint32_t device)
{
    return device == FRS_NONE ? FRS_NULL : schedule->devices[device].process_id;
}

/* A part of a trace: the calls that meet every condition given, and their ops. */
struct frs_part {
    const char *range; /* a glob: calls inside such a range, or handed over from inside one */
    bool has_window;   /* calls entered in [from_ns, to_ns) */
    int64_t from_ns, to_ns;
    int64_t process_id; /* 0 for all */
};

/* `part` may be NULL. -ENOENT if no range matches it. The trace must outlive the schedule. */
int frs_schedule_build(struct frs_trace *trace, const struct frs_part *part,
                       struct frs_schedule **out);
/* Accepts NULL. */
void frs_schedule_free(struct frs_schedule *schedule);

struct frs_scheduled_call frs_schedule_call(const struct frs_schedule *schedule, uint32_t call);
struct frs_scheduled_op frs_schedule_op(const struct frs_schedule *schedule, uint32_t op);
struct frs_node frs_schedule_node(const struct frs_schedule *schedule, uint32_t node);
/* One of the edges into a node, below its edge_count. `from` is always less than `node`. */
struct frs_edge frs_schedule_edge(const struct frs_schedule *schedule, uint32_t node,
                                  uint32_t index);

/* Single fields of the above, for loops over a whole trace: unpacking the rest costs far more. */
const struct frs_call_row *frs_shape_of_call(const struct frs_schedule *schedule, uint32_t call);
uint32_t frs_thread_of_call(const struct frs_schedule *schedule, uint32_t call);
const struct frs_op_row *frs_shape_of_op(const struct frs_schedule *schedule, uint32_t op);
uint32_t frs_stream_of_op(const struct frs_schedule *schedule, uint32_t op);
uint32_t frs_device_of_op(const struct frs_schedule *schedule, uint32_t op);
enum frs_node_kind frs_kind_of_node(const struct frs_schedule *schedule, uint32_t node);

/* From a row's id to its number here; FRS_NONE if it is absent or outside the part. */
uint32_t frs_schedule_find_call(const struct frs_schedule *schedule, int64_t id);
uint32_t frs_schedule_find_op(const struct frs_schedule *schedule, int64_t id);
uint32_t frs_schedule_find_stream(const struct frs_schedule *schedule, int64_t id);
uint32_t frs_schedule_find_device(const struct frs_schedule *schedule, int64_t id);

/*
 * The thread that handed over the work that a call is part of, and is still asleep; or FRS_NONE.
 * The ranges open on that thread during the call are the call's too.
 */
uint32_t frs_schedule_giver(const struct frs_schedule *schedule, uint32_t call);

/* Whether a device, which may be FRS_NONE, is libfreshet's CPU backend. */
bool frs_device_is_cpu(const struct frs_schedule *schedule, uint32_t device);

/* A process's CUDA_* variable as a number; FRS_NULL if the trace does not have it. */
int64_t frs_schedule_setting(const struct frs_schedule *schedule, int64_t process_id,
                             const char *name);

/* What the graph had to guess, and what it cannot account for. */
struct frs_schedule_summary {
    size_t inferred_waits, inferred_syncs, handovers;
    size_t unresolved_waits; /* that name no source, and visibly held nothing up */
    size_t ops_without_call, untimed_ops, unreturned_calls, defective_calls;
    size_t full_queue_launches; /* that seem to have waited for room */
    size_t collectives;         /* NCCL kernels */
    size_t ops_between;         /* that a part leaves out, though they ran among its own */
    int64_t unseen_ns; /* the time of work that the trace lacks, which ops' gaps stand for */
    size_t early_ops;  /* that start before their call does: the clocks disagree... */
    int64_t skew_ns;   /* ...by up to this much */
};
struct frs_schedule_summary frs_schedule_summary(const struct frs_schedule *schedule);
