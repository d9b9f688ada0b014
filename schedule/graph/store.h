/*
 * How a schedule is kept. Private to this folder.
 *
 * A launch and its op take about 70 bytes in all. What similar rows share is kept once, as a
 * shape; what only a few calls need is kept apart, as a link.
 */
#pragma once

#include "common/dictionary.h"
#include "schedule/graph/ids.h"
#include "schedule/graph/nodes.h"
#include "schedule/graph/packed_times.h"
#include "schedule/graph/topology.h"

struct frs_call_shape {
    const struct frs_call_row *row;
    uint32_t thread, stream, source_stream, device;
    uint32_t caller;     /* the thread that it is recorded as being made for, or FRS_NONE */
    bool launches_block; /* it is a launch, under CUDA_LAUNCH_BLOCKING */
};

struct frs_op_shape {
    const struct frs_op_row *row;
    uint32_t stream, device;
    bool is_on_cpu, is_collective;
    double factor;
    double unseen_factor; /* for the unseen work before it, which has no name */
};

enum frs_defect {
    FRS_DEFECT_NONE,
    FRS_DEFECT_NO_OP,
    FRS_DEFECT_UNRETURNED,
    FRS_DEFECT_UNSEEN_VALUE,
    FRS_DEFECT_EXTERNAL,
    FRS_DEFECT_PREFETCH,
};

/* Calls, ops and so their shapes are numbered in this many bits. */
enum {
    FRS_ROW_BITS = 29
};

struct frs_link {
    int64_t object; /* an event's id, or the address of a value or of what is freed */
    uint32_t stream, device, source, handover, last_node;
    uint32_t shape : FRS_ROW_BITS;
    uint32_t defect : 3;
};

struct __attribute__((packed, aligned(2))) frs_stored_call {
    uint32_t node;
    uint32_t gap; /* a packed length */
    uint32_t shape_or_link;
    uint8_t role : 3;
    bool has_link : 1;    /* without one it is one node, or with `has_op` also one op */
    bool is_inferred : 1; /* its source, its device, or that it waits */
    bool has_op : 1;
    bool is_graph : 1;      /* its ops lie between two markers */
    bool waits : 1;         /* there are edges from the device into its return */
    bool waits_for_ops : 1; /* a copy that waits for itself, not just for the work before it */
    bool is_unresolved : 1; /* the trace does not say what it waited for, or on which stream */
    bool is_idle_poll : 1;  /* a failed query that repeats the one before */
    bool ends_polls : 1;    /* a successful query that does */
    bool met_full_queue : 1;
    bool is_guessed : 1; /* its stream is inferred */
    bool is_removed : 1; /* by the what-if */
    bool is_freed : 1;   /* from the legacy stream's rule, by the what-if */
};

struct frs_stored_op {
    uint32_t node, call;
    uint32_t shape : FRS_ROW_BITS;
    uint32_t is_in_graph : 1;
    uint32_t has_gap : 1; /* in op_gaps */
};

/* A thread's calls, while another that handed it the work sleeps. */
struct frs_turn {
    uint32_t thread, first_call, last_call;
    uint32_t from_call;
    uint32_t giver;
};

struct frs_schedule_store {
    FRS_VEC(struct frs_thread_row) threads;
    FRS_VEC(struct frs_stream_row) streams;
    FRS_VEC(struct frs_device_row) devices;
    struct frs_map thread_by_id, stream_by_id, device_by_id;
    struct frs_stream_row *changed_streams;
    uint32_t *stream_devices;
    uint32_t *first_threads; /* by thread: the first of its process */

    struct frs_dictionary call_rows, op_rows;
    FRS_VEC(struct frs_call_shape) call_shapes;
    FRS_VEC(struct frs_op_shape) op_shapes;
    struct frs_id_index call_ids, op_ids;
    struct frs_stored_call *calls;
    struct frs_stored_op *ops;
    FRS_VEC(struct frs_link) links;
    struct frs_nodes nodes;
    FRS_VEC(struct frs_turn) turns; /* by thread, then by call */
    struct frs_topology topology;
    struct frs_map op_sources; /* an op with no call: the node that it seems to have waited for */
    struct frs_map op_gaps;    /* an op: the length of the unseen work before it */
    struct frs_lengths lengths;

    struct frs_times recorded;
    int64_t origin_ns;
    int64_t typical_launch_ns;
    int64_t *queue_depths; /* for each device */
    struct frs_schedule_summary summary;

    /* The what-if. */
    double host_factor;
    uint32_t *stream_moves; /* where each stream's work goes */
    bool is_one_stream;
};

/* As frs_schedule_giver(), and usable before the calls are laid out. */
uint32_t frs_turn_giver(const struct frs_schedule_store *store, const struct frs_call_shape *shape,
                        uint32_t call);

static inline bool frs_takes_address(int64_t action)
{
    return action == FRS_ACTION_WRITE_VALUE || action == FRS_ACTION_WAIT_VALUE ||
           action == FRS_ACTION_FREE || action == FRS_ACTION_FREE_HOST;
}

/* NULL if it has none. */
static inline struct frs_link *frs_link_of(const struct frs_schedule_store *store, uint32_t call)
{
    const struct frs_stored_call *stored = &store->calls[call];
    return stored->has_link ? &store->links.items[stored->shape_or_link] : NULL;
}

static inline const struct frs_call_shape *frs_call_shape(const struct frs_schedule_store *store,
                                                          uint32_t call)
{
    const struct frs_stored_call *stored = &store->calls[call];
    uint32_t number = stored->shape_or_link;
    return &store->call_shapes.items[stored->has_link ? store->links.items[number].shape : number];
}

static inline const struct frs_op_shape *frs_op_shape(const struct frs_schedule_store *store,
                                                      uint32_t op)
{
    return &store->op_shapes.items[store->ops[op].shape];
}

/* The node that ends as a call returns. */
static inline uint32_t frs_host_tail(const struct frs_schedule_store *store, uint32_t call)
{
    const struct frs_link *link = frs_link_of(store, call);
    return link && frs_nodes_kind(&store->nodes, link->last_node) == FRS_NODE_RETURN
               ? link->last_node
               : store->calls[call].node;
}

/* Whether it waits for the device, what-ifs aside. A query does only if it ends a run of polls. */
static inline bool frs_holds_host(const struct frs_schedule_store *store, uint32_t call)
{
    const struct frs_stored_call *stored = &store->calls[call];
    return stored->waits &&
           (stored->ends_polls ||
            frs_action_kind(frs_call_shape(store, call)->row->action) != FRS_CALL_QUERY);
}
