/*
 * How a schedule is kept, and the steps that build it. Private to this folder.
 *
 * A launch and its op take about 90 bytes in all. What similar rows share is kept once, as a
 * shape; what only a few calls need is kept apart, as a link.
 */
#pragma once

#include "common/dictionary.h"
#include "replay/graph/search.h"
#include "replay/graph/times.h"
#include "replay/graph/what_if.h"

/* Old traces round times to microseconds, so two of them can be out of order by this much. */
#define FRS_ROUNDING_NS 2000

/* Keeps lengths of time in 32 bits. The few that need more become an index into this list. */
struct frs_lengths {
    FRS_VEC(int64_t) long_ns;
};
enum {
    FRS_LONG_LENGTH = INT32_MAX
};

/* FRS_NULL is kept as FRS_NONE, and any other negative length as 0. */
int frs_length_pack(struct frs_lengths *lengths, int64_t ns, uint32_t *out);

static inline int64_t frs_length_unpack(const struct frs_lengths *lengths, uint32_t packed)
{
    if (packed < FRS_LONG_LENGTH)
        return packed;
    return packed == FRS_NONE ? FRS_NULL : lengths->long_ns.items[packed - FRS_LONG_LENGTH];
}

/*
 * Nearby nodes start at nearby times, so a start is kept as its distance from a base that a block
 * of nodes shares. The high half of that is nearly always 0, and pages of them that are never
 * written cost nothing.
 */
struct frs_times {
    uint64_t *bases;      /* 0 until a node of the block has a start */
    uint32_t *low, *high; /* both 0 for an unknown start */
    uint32_t *length;
    struct frs_lengths lengths;
};
enum {
    FRS_BLOCK_NODES = 256
};

/* With unknown starts, and lengths of 0. Clear it whatever this returns. */
int frs_times_init(struct frs_times *times, size_t nodes);
void frs_times_clear(struct frs_times *times);

static inline int64_t frs_times_start(const struct frs_times *times, uint32_t node)
{
    uint64_t distance = (uint64_t)times->high[node] << 32 | times->low[node];
    if (!distance)
        return FRS_NULL;
    uint64_t base = times->bases[node / FRS_BLOCK_NODES];
    int64_t start_ns = (int64_t)(base + distance);
    /* The base and FRS_NULL have traded distances. */
    return start_ns == FRS_NULL ? (int64_t)base : start_ns;
}

/* The ids of the calls or of the ops, by their numbers. */
struct frs_id_index {
    int64_t base;
    uint32_t first_offset; /* from the base */
    uint32_t *offsets;     /* NULL if the ids rise by one */
    uint32_t *by_id;       /* NULL if the ids rise */
    uint32_t count;
};

struct frs_call_shape {
    const struct frs_call_row *row;
    uint32_t thread, stream, source_stream, device;
    bool launches_block; /* it is a launch, under CUDA_LAUNCH_BLOCKING */
};

struct frs_op_shape {
    const struct frs_op_row *row;
    uint32_t stream, device;
    bool is_on_cpu;
    double factor;
    double unseen_factor; /* for the unseen work before it, which has no name */
};

struct frs_link {
    int64_t object;   /* an event's id, or the address of a value or of what is freed */
    int64_t argument; /* record_call_id, or the value */
    uint32_t stream, device, source, handover, last_node;
    uint8_t certainty;
    uint8_t defect;
};

enum frs_defect {
    FRS_DEFECT_NONE,
    FRS_DEFECT_NO_OP,
    FRS_DEFECT_UNRETURNED,
    FRS_DEFECT_UNSEEN_VALUE,
    FRS_DEFECT_EXTERNAL,
    FRS_DEFECT_PREFETCH,
};

struct __attribute__((packed, aligned(2))) frs_stored_call {
    uint32_t node, shape, gap;
    uint32_t link; /* FRS_NONE: it is one node, or with `has_op` also one op */
    uint8_t role : 3;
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
    uint32_t node, call, shape;
};

struct frs_stored_node {
    uint32_t item : 30; /* the op, or else the call */
    uint32_t kind : 2;
    uint32_t first_edge;
    uint32_t cost;
};

struct __attribute__((packed)) frs_stored_edge {
    uint32_t from;
    uint8_t reason : 4;
    uint8_t certainty : 2;
    uint8_t may_overlap : 1;
    uint8_t is_replayed : 1;
};

/* A thread's calls, while another that handed it the work sleeps. */
struct frs_turn {
    uint32_t thread, first_call, last_call;
    uint32_t from_call;
    uint32_t giver;
};

/* The nodes of the executable graphs, in a topological order, with their predecessors. */
struct frs_topology {
    struct frs_dictionary nodes; /* of (graph id, node) */
    struct frs_map graphs;       /* the ids of those with edges and no cycle */
    uint32_t *rank;
    uint32_t *first_edge;
    struct frs_topology_edge {
        uint32_t from, to;
        bool is_programmatic;
    } * edges;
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
    FRS_VEC(struct frs_stored_node) nodes; /* and one past the last, for its first_edge */
    FRS_VEC(struct frs_stored_edge) edges;
    FRS_VEC(struct frs_turn) turns; /* by thread, then by call */
    struct frs_topology topology;
    struct frs_map op_sources; /* an op with no call: the node that it seems to have waited for */
    struct frs_map op_gaps;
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

/* A call or an op between loading and layout. */
struct frs_loaded {
    int64_t start_ns;
    uint32_t length;
    uint32_t id_offset;
    uint32_t shape;
    union {
        uint32_t link; /* of a call */
        /* Of an op: 2c + 1 if call c made it; 2c if it has no call, and goes before call c. */
        uint32_t place;
    };
};

struct frs_load {
    FRS_VEC(struct frs_loaded) calls;
    FRS_VEC(struct frs_loaded) ops;
};

static inline int64_t frs_loaded_end(const struct frs_schedule_store *store,
                                     const struct frs_loaded *row)
{
    int64_t length = frs_length_unpack(&store->lengths, row->length);
    return length == FRS_NULL ? FRS_NULL : row->start_ns + length;
}

/* The steps, in their order. */
int frs_schedule_load(struct frs_schedule *schedule, struct frs_load *load);
int frs_schedule_select(struct frs_schedule *schedule, struct frs_load *load,
                        const struct frs_part *part);
int frs_schedule_find_turns(struct frs_schedule *schedule, const struct frs_load *load);
int frs_schedule_place_ops(struct frs_schedule *schedule, struct frs_load *load);
int frs_schedule_lay_out(struct frs_schedule *schedule, struct frs_load *load);
int frs_schedule_bind(struct frs_schedule *schedule);
int frs_schedule_connect(struct frs_schedule *schedule);
int frs_schedule_time_markers(struct frs_schedule *schedule);
/* 1 if it changed a binding, so that the two steps before it must run again. */
int frs_schedule_infer(struct frs_schedule *schedule);
int frs_schedule_find_costs(struct frs_schedule *schedule);

/* Part of inference, with the same result. */
int frs_schedule_settle_blocks(struct frs_schedule *schedule);

/* When an op's edges and its call were all done, as recorded; FRS_NULL if it has neither. */
int64_t frs_ready_time(const struct frs_schedule *schedule, uint32_t node, uint32_t call);

/* Recorded by Freshet, not imported. */
bool frs_is_own_trace(const struct frs_trace *trace);

int frs_index_ids(struct frs_id_index *index, const struct frs_loaded *rows, size_t count);
uint32_t frs_index_find(const struct frs_id_index *index, int64_t id);

static inline int64_t frs_index_id(const struct frs_id_index *index, uint32_t row)
{
    return index->base + (index->offsets ? index->offsets[row] : index->first_offset + row);
}

/* Adds an empty link, and gives its number. */
int frs_link_add(struct frs_schedule_store *store, uint32_t *link);

/* An array of `count` FRS_NONE; NULL, with the message set, if memory is short. */
uint32_t *frs_nones(size_t count);

struct frs_range_span {
    int64_t owner; /* a thread's id, or minus a process's */
    int64_t start_ns, end_ns;
};

/* Tests calls for belonging to a range whose name matches a glob. */
struct frs_range_filter {
    const struct frs_schedule *schedule;
    FRS_VEC(struct frs_range_span) spans;
};
int frs_range_filter_init(struct frs_range_filter *filter, const struct frs_schedule *schedule,
                          const char *glob);
bool frs_range_filter_holds(const struct frs_range_filter *filter, uint32_t call, uint32_t thread,
                            struct frs_interval time);
uint32_t frs_turn_giver(const struct frs_schedule_store *store, uint32_t thread, uint32_t call);

int frs_topology_load(struct frs_topology *topology, struct frs_trace *trace);
void frs_topology_free(struct frs_topology *topology);
/* An op's node in the topology; FRS_NONE if its graph's edges do not mention it. */
uint32_t frs_topology_find(const struct frs_topology *topology, int64_t graph_id, int64_t node);

static inline bool frs_takes_address(int64_t action)
{
    return action == FRS_ACTION_WRITE_VALUE || action == FRS_ACTION_WAIT_VALUE ||
           action == FRS_ACTION_FREE || action == FRS_ACTION_FREE_HOST;
}

static inline int64_t frs_graph_of(const struct frs_call_row *call, const struct frs_op_row *op)
{
    return op->graph_id != FRS_NULL ? op->graph_id : call->graph_id;
}

static inline bool frs_graph_has_edges(const struct frs_topology *topology,
                                       const struct frs_call_row *call, const struct frs_op_row *op)
{
    return op->graph_node != FRS_NULL && frs_map_find(&topology->graphs, frs_graph_of(call, op));
}

static inline int frs_add_edge(struct frs_schedule_store *store, uint32_t from,
                               enum frs_reason reason, enum frs_certainty certainty)
{
    if (from == FRS_NONE)
        return 0;
    if (store->edges.count >= UINT32_MAX)
        return frs_fail(-EFBIG, "the schedule has more than 4 billion edges");
    return frs_vec_push(&store->edges, (struct frs_stored_edge){from, reason, certainty, 0, 1});
}

/* Adds the edges into the ops and the closing marker of a graph launch. */
struct frs_launch_scratch {
    uint32_t *op_nodes; /* by topology node */
    uint32_t *visits;
    FRS_VEC(uint32_t) stack;
    FRS_VEC(bool) is_followed;
};
int frs_connect_graph_launch(struct frs_schedule *schedule, struct frs_launch_scratch *scratch,
                             const struct frs_scheduled_call *call);

static inline struct frs_link *frs_link_of(const struct frs_schedule_store *store, uint32_t call)
{
    uint32_t link = store->calls[call].link;
    return link == FRS_NONE ? NULL : &store->links.items[link];
}

static inline const struct frs_call_shape *frs_shape_of(const struct frs_schedule_store *store,
                                                        uint32_t call)
{
    return &store->call_shapes.items[store->calls[call].shape];
}

/* The node that ends as a call returns. */
static inline uint32_t frs_host_tail(const struct frs_schedule_store *store, uint32_t call)
{
    const struct frs_link *link = frs_link_of(store, call);
    return link && store->nodes.items[link->last_node].kind == FRS_NODE_RETURN
               ? link->last_node
               : store->calls[call].node;
}
