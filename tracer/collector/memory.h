/*
 * The rows of allocations and accesses. The blocks that are alive are kept by address, so that each
 * access can name its block, and so that a word among a kernel's parameters can be told to be a
 * pointer. An op shares the set of the thread's previous one if their accesses are the same.
 */
#pragma once

#include "tracer/collector/handler.h"

struct frs_memory {
    /* Search trees: the driver's blocks, and those that PyTorch's allocator cuts from them. */
    void *driver_blocks, *cached_blocks;
    struct frs_map signatures; /* by a kernel's name: which of its parameters it may write */
    int64_t unknown_launches;
};

struct frs_thread_accesses {
    FRS_VEC(struct frs_access_row) arriving, previous;
    int64_t previous_set_id;
    int64_t node_set_id; /* for the graph node that comes next; 0 if there is none */
    /* The first of the event records that the thread has just made, with nothing else between. */
    int64_t first_record_id;
};

frs_record_handler frs_on_accesses, frs_on_allocation, frs_on_release;
/* As a call ends. */
void frs_note_call_for_memory(struct frs_process *process, struct frs_thread_state *thread);
void frs_reset_thread_accesses(struct frs_thread_accesses *accesses);

/* Gives the sink the blocks that are alive: as pending rows, or for good. */
void frs_show_allocations(struct frs_process *process);
void frs_end_allocations(struct frs_process *process);
