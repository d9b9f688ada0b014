/* Threads, and the ranges that they open. */
#pragma once

#include "tracer/collector/calls.h"
#include "tracer/collector/memory.h"
#include "tracer/collector/origins.h"
#include "tracer/collector/reader.h"

struct frs_open_range {
    struct frs_range_row row;
    char *name;
    uint64_t key; /* of an operator */
};

/* A ring, and the thread that has it now. */
struct frs_thread_state {
    struct frs_ring_reader reader;
    uint32_t index;
    uint32_t tid;
    struct frs_thread_row row; /* its id is FRS_NULL until a row names it */
    bool is_in_call;
    struct frs_open_call open;
    int64_t next_stack_id;
    int64_t caller_thread_id;
    struct frs_op_origin collective; /* of the kernels that it launches now */
    struct frs_thread_accesses accesses;
    uint32_t last_correlation;
    FRS_VEC(struct frs_open_range) ranges;
    struct frs_map own_streams;    /* its per-thread streams, by context id */
    int32_t texts[FRS_TEXT_SLOTS]; /* the sink's number plus 1; 0 if none */
    bool names_nccl_kernel[FRS_TEXT_SLOTS];
};

static inline int64_t frs_slot_text(const struct frs_thread_state *thread, uint32_t slot)
{
    return slot < FRS_TEXT_SLOTS && thread->texts[slot] ? thread->texts[slot] - 1 : FRS_NULL;
}

frs_record_handler frs_on_thread, frs_on_thread_name, frs_on_range_begin, frs_on_range_end,
    frs_on_caller, frs_on_gap;
int64_t frs_thread_id(struct frs_process *process, struct frs_thread_state *thread);
/* Ends all that the thread left open. */
void frs_end_thread(struct frs_process *process, struct frs_thread_state *thread);
void frs_show_ranges(struct frs_process *process);
void frs_end_intervals(struct frs_process *process);
