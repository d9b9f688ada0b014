/* A traced process, as the sum of its modules. Times are from the trace's origin, unless said. */
#pragma once

#include "common/heap.h"
#include "tracer/collector/clock.h"
#include "tracer/collector/pending.h"
#include "tracer/collector/progress.h"
#include "tracer/collector/stacks/stacks.h"
#include "tracer/collector/threads.h"
#include "tracer/collector/windows.h"

struct frs_process {
    struct frs_process_setup setup;
    struct frs_sink *sink;
    struct frs_process_row row;
    int32_t ranked_among; /* the size of the communicator that gave it its rank, or 0 */
    int64_t now_ns;       /* the stamp of the record at hand */
    bool has_called;
    bool is_flushing; /* it was asked to, and not all the records of that have been read */
    FRS_VEC(struct frs_thread_state *) threads;
    struct frs_heap queue; /* the numbers of those with a record to read, by its stamp */
    uint64_t reported_losses[FRS_LOSS_COUNT];

    struct frs_objects objects;
    struct frs_pending pending;
    struct frs_stream_progress progress;
    struct frs_clock_map clock;
    struct frs_stacks stacks;
    struct frs_memory memory;
    struct frs_latest_window window;
    struct frs_map graphs;             /* graphs.c: by frs_handle_key() */
    struct frs_map captured_nodes;     /* origins.c: by CUPTI's id */
    struct frs_map intervals;          /* threads.c: by key */
    struct frs_map given_thread_names; /* threads.c: texts by tid */
};

static inline void *frs_pointer_at(const struct frs_map *map, uint64_t key)
{
    return (void *)(intptr_t)frs_map_get(map, key, 0);
}

static inline bool frs_put_pointer(struct frs_process *process, struct frs_map *map, uint64_t key,
                                   const void *pointer)
{
    return frs_sink_check(process->sink, frs_map_put(map, key, (intptr_t)pointer));
}

/* Zeroed; NULL, and the sink told, if memory ran out. */
static inline void *frs_allocate(struct frs_process *process, size_t size)
{
    void *block = calloc(1, size);
    frs_sink_check(process->sink, !block);
    return block;
}

static inline int64_t frs_if_set(uint64_t value)
{
    return value ? (int64_t)value : FRS_NULL;
}
