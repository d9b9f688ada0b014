/*
 * What the preload tells the collector. Both come from one build, so this is no stored format.
 * Every record starts with struct frs_record and fills a whole number of 8-byte words.
 */
#pragma once

#include "runtime/observer.h"

enum frs_record_type {
    FRS_RECORD_SKIP,        /* the rest of the block is unused */
    FRS_RECORD_TEXT,        /* detail: a text slot; then the text that the slot now holds */
    FRS_RECORD_PROCESS,     /* frs_process_record, then the command line */
    FRS_RECORD_VERSIONS,    /* frs_pair_record: the driver's and CUPTI's */
    FRS_RECORD_SETTING,     /* then NAME=VALUE */
    FRS_RECORD_THREAD,      /* detail: the thread that takes over the ring; then its name */
    FRS_RECORD_THREAD_NAME, /* detail: any thread of the process; then its name */
    FRS_RECORD_ENTER,       /* frs_call_record, then the parts that its marks name */
    FRS_RECORD_LEAVE,       /* detail: the result. As long as an ENTER if the call made something */
    FRS_RECORD_BIND,        /* frs_bind_record */
    FRS_RECORD_OP_RAN,      /* frs_ran_record */
    FRS_RECORD_GPU_OP,      /* frs_gpu_op_record */
    FRS_RECORD_GRAPH_NODE,  /* frs_node_record */
    FRS_RECORD_GRAPH_EDGE,  /* frs_pair_record: the graph and a node; detail: the node before it */
    FRS_RECORD_RANGE_BEGIN, /* frs_range_record, then its name */
    FRS_RECORD_RANGE_END,   /* frs_range_record */
    FRS_RECORD_CALLER, /* detail: the ring of the thread that later calls are made for, plus 1; or 0
                        */
    FRS_RECORD_COLLECTIVE, /* frs_collective_record, then its name; only the head as it ends */
    FRS_RECORD_NODE_MADE,  /* frs_pair_record: CUPTI's id of a node that a capture has made */
    FRS_RECORD_NODE_GONE,  /* the same */
    FRS_RECORD_STALL,      /* frs_stall_record */
    FRS_RECORD_GAP,        /* records were dropped before this one */
    FRS_RECORD_WINDOW, /* frs_pair_record, as a trigger opens it: when work was first left out, or 0
                        */
    FRS_RECORD_CLOCK,  /* frs_pair_record: how far CUPTI's clock is ahead, give or take what */
    FRS_RECORD_DEVICE, /* frs_device_record, then its name */
    FRS_RECORD_STREAM, /* frs_stream_record, then its name if it has one */
    FRS_RECORD_NOTE,   /* frs_pair_record: the kind and the count; then the message */
    FRS_RECORD_STACK,  /* detail: a size in bytes; then that much, as in stack_message.h */
    FRS_RECORD_ACCESSES,   /* frs_accesses_record, cut off after its last access */
    FRS_RECORD_ALLOCATION, /* frs_pair_record: address, bytes; detail: the kind; marks: FRS_BLOCK_*
                            */
    FRS_RECORD_RELEASE,    /* frs_pair_record: the address; marks: FRS_BLOCK_* */
    FRS_RECORD_TYPE_COUNT
};

struct frs_record {
    uint8_t type;
    uint8_t marks;
    uint16_t words; /* its whole length */
    uint32_t detail;
    int64_t time_ns; /* when it was written, on the monotonic clock */
};

struct frs_pair_record {
    struct frs_record head;
    int64_t first;
    int64_t second;
};

struct frs_process_record {
    struct frs_record head;
    int64_t pid;
    int64_t rank;
};

/* A text that repeats is sent once to a slot of its ring, and then named by that slot. */
enum {
    FRS_NO_TEXT = 0,
    FRS_TEXT_SLOTS = 2560,
    FRS_LONGEST_TEXT = 32000, /* longer ones are cut */
};

enum frs_call_mark {
    FRS_MARK_CUDA = 1,
    FRS_MARK_OBSERVED = 2, /* reported by libfreshet, which also times its host functions */
    FRS_MARK_HIDDEN = 4,   /* outside the capture window: it leaves objects, but no row */
    /* The parts that follow, in this order. */
    FRS_MARK_EVENT = 8, /* a uint64_t */
    FRS_MARK_EXTRAS = 16,
    FRS_MARK_OP = 32,
    FRS_MARK_PROGRAMMATIC = 64,  /* of a graph edge */
    FRS_MARK_KERNELS_NAME = 128, /* a thread's name as the kernel has it, which yields to NVTX's */
};

struct frs_call_record {
    struct frs_record head; /* detail of an ENTER: its correlation id, or 0 */
    frs_call_token token;
    uint64_t context;
    uint64_t stream;
    int16_t ordinal;
    uint16_t api; /* a text slot */
    uint16_t action;
    uint16_t flags; /* FRS_CALL_FLAG_* */
};

struct frs_bind_record {
    struct frs_record head; /* detail: a further correlation id of the open call */
    /* CUDA's handles of where that id's work goes. Without them, it goes where the call's does. */
    uint64_t context;
    uint64_t stream;
};

struct frs_extras_part {
    uint64_t graph;
    uint64_t address;
    uint64_t bytes;
    uint64_t value;
    int64_t source_id;
    int32_t memory_kind;
    int32_t stream_kind;
    int32_t priority;
    uint32_t event_flags;
};

/* struct frs_observed_op, packed. */
struct frs_op_part {
    uint8_t kind;
    uint8_t flags;
    uint8_t has_priority;
    int8_t direction;
    int8_t src_kind;
    int8_t dst_kind;
    uint16_t name; /* a text slot */
    int32_t priority;
    uint32_t shared_bytes;
    int64_t source_id;
    union {
        struct {
            uint32_t grid[3];
            uint32_t block[3];
            uint32_t cluster[3];
        };
        struct {
            uint64_t src_address;
            uint64_t dst_address;
            uint64_t bytes;
        };
    };
};

enum {
    FRS_LONGEST_CALL = sizeof(struct frs_call_record) + sizeof(uint64_t) +
                       sizeof(struct frs_extras_part) + sizeof(struct frs_op_part)
};

#define FRS_NO_NODE UINT32_MAX

struct frs_ran_record {
    struct frs_record head; /* detail: the graph node, or FRS_NO_NODE */
    frs_call_token token;
    int64_t start_ns;
    int64_t end_ns;
};

struct frs_node_record {
    struct frs_record head; /* detail: the node; marks: FRS_MARK_CUDA, FRS_MARK_OP */
    uint64_t graph;
    struct frs_op_part op;
    uint64_t source; /* CUPTI's id of the node that it was instantiated from, or 0 */
};

/* What an activity record says about an op, besides its shape. Ids and times are CUPTI's. */
struct frs_gpu_run {
    uint64_t start;
    uint64_t end;
    uint64_t graph_node; /* the node's number plus 1; 0 if that is unknown, or outside a graph */
    uint32_t graph;
    uint32_t correlation; /* 0 if unknown */
    int32_t ordinal;      /* of the device; -1 if unknown */
    uint32_t context;
    uint32_t stream;
    uint32_t registers;
};

struct frs_gpu_op_record {
    struct frs_record head;
    struct frs_gpu_run run;
    struct frs_op_part op;
};

struct frs_range_record {
    struct frs_record head; /* detail: the domain's text slot; marks: enum frs_range_kind */
    uint64_t key;           /* of an interval; of an operator, when it began, or 0 for now */
};

/* What the kernels that a thread launches within a call of NCCL's carry out. -1 where unknown. */
struct frs_collective_metadata {
    uint64_t communicator; /* NCCL's hash, which all its ranks share; 0 if unknown */
    int64_t bytes;
    int32_t group_size;
    int32_t group_rank;
    int32_t peer;
};

struct frs_collective_record {
    struct frs_record head;
    struct frs_collective_metadata metadata;
};

struct frs_stall_record {
    struct frs_record head; /* detail: a correlation id, or 0; marks: enum frs_stall_kind */
    int64_t start;
    int64_t end;
    uint64_t is_cuptis; /* else it is the writing thread's, on the monotonic clock */
};

/* 0 where unknown. */
struct frs_device_metadata {
    int64_t sm_count;
    int64_t compute_major;
    int64_t compute_minor; /* known if compute_major is */
    int64_t threads_per_sm;
    int64_t blocks_per_sm;
    int64_t registers_per_sm;
    int64_t shared_bytes_per_sm;
    int64_t copy_engines;
    int64_t memory_bytes;
};

struct frs_device_record {
    struct frs_record head; /* detail: the CUDA ordinal */
    struct frs_device_metadata metadata;
};

#define FRS_UNKNOWN_PRIORITY INT32_MIN

struct frs_stream_record {
    struct frs_record head; /* detail: the ordinal; marks: FRS_MARK_CUDA */
    uint64_t context;
    uint64_t stream;
    int32_t kind; /* -1 if unknown */
    int32_t priority;
};

struct frs_access_part {
    uint64_t address;
    uint64_t bytes;
    uint64_t counts[FRS_STRIDE_LEVELS];
    uint64_t strides[FRS_STRIDE_LEVELS];
    uint8_t mode;
    uint8_t source;
    uint8_t is_partial;
    uint16_t parameter; /* of a word that may be a pointer: its parameter's position plus 1 */
};

enum frs_access_owner {
    FRS_ACCESSES_CONTINUE, /* in the next record */
    FRS_ACCESSES_OF_CALL,  /* that the thread is in */
    FRS_ACCESSES_OF_NODE,  /* that the thread describes next */
    FRS_ACCESSES_OF_HOST,
};

enum {
    FRS_ACCESSES_A_RECORD = 8,
    FRS_BLOCK_HIDDEN = 128, /* allocated outside the capture window */
};

struct frs_accesses_record {
    struct frs_record head; /* detail: how many there are; marks: enum frs_access_owner */
    uint32_t name;          /* a text slot */
    struct frs_access_part accesses[FRS_ACCESSES_A_RECORD];
};

enum {
    FRS_LONGEST_PAYLOAD = 32000
};

/* Which calls get a call site. */
enum frs_stack_mode {
    FRS_STACKS_NONE,
    FRS_STACKS_SYNC,
    FRS_STACKS_ALL,
    FRS_STACKS_FULL, /* all, and with native frames also where there are Python's */
};
