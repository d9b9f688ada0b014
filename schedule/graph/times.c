/* Keeps the times of a run. */
#include "schedule/graph/store.h"

int frs_length_pack(struct frs_lengths *lengths, int64_t ns, uint32_t *out)
{
    if (ns < FRS_LONG_LENGTH) {
        *out = ns == FRS_NULL ? FRS_NONE : (uint32_t)FRS_MAX(ns, 0);
        return 0;
    }
    if (lengths->long_ns.count >= FRS_LONG_LENGTH)
        return frs_fail_memory();
    *out = FRS_LONG_LENGTH + lengths->long_ns.count;
    return frs_vec_push(&lengths->long_ns, ns);
}

int frs_times_init(struct frs_times *times, size_t nodes)
{
    times->bases = calloc(nodes / FRS_STARTS_A_BASE + 1, sizeof *times->bases);
    times->low = calloc(nodes + 1, sizeof *times->low);
    times->high = calloc(nodes + 1, sizeof *times->high);
    times->length = calloc(nodes + 1, sizeof *times->length);
    return times->bases && times->low && times->high && times->length ? 0 : frs_fail_memory();
}

void frs_times_clear(struct frs_times *times)
{
    free(times->bases);
    free(times->low);
    free(times->high);
    free(times->length);
    frs_vec_free(&times->lengths.long_ns);
}

int frs_times_create(const struct frs_schedule *schedule, struct frs_times **out)
{
    struct frs_times *times = calloc(1, sizeof *times);
    if (!times || frs_times_init(times, schedule->node_count)) {
        frs_times_free(times);
        return frs_fail_memory();
    }
    for (uint32_t node = 0; node < schedule->node_count; node++)
        times->length[node] = FRS_NONE;
    *out = times;
    return 0;
}

void frs_times_free(struct frs_times *times)
{
    if (times)
        frs_times_clear(times);
    free(times);
}

struct frs_parking frs_times_parking(const struct frs_times *times, uint32_t node)
{
    return (struct frs_parking){times->low[node] - 1, times->length[node]};
}

void frs_times_set_parking(struct frs_times *times, uint32_t node, struct frs_parking parking)
{
    times->low[node] = parking.first_waiter + 1;
    times->length[node] = parking.next_waiter;
}

static uint64_t distance_of(struct frs_times *times, uint32_t node, int64_t start_ns)
{
    if (start_ns == FRS_NULL)
        return 0;
    uint64_t *base = &times->bases[node / FRS_STARTS_A_BASE];
    if (!*base)
        *base = ((uint64_t)start_ns - INT32_MAX) | 1;
    return (uint64_t)((uint64_t)start_ns == *base ? FRS_NULL : start_ns) - *base;
}

int frs_times_set(struct frs_times *times, uint32_t node, struct frs_interval interval)
{
    bool is_timed = interval.start_ns != FRS_NULL && interval.end_ns != FRS_NULL;
    uint64_t distance = distance_of(times, node, interval.start_ns);
    times->low[node] = (uint32_t)distance;
    if (times->high[node] != distance >> 32)
        times->high[node] = distance >> 32;
    return frs_length_pack(&times->lengths,
                           is_timed ? interval.end_ns - interval.start_ns : FRS_NULL,
                           &times->length[node]);
}

struct frs_interval frs_times_get(const struct frs_times *times, uint32_t node)
{
    return frs_times_unpack(times, node);
}

struct frs_interval frs_times_of_op(const struct frs_schedule *schedule,
                                    const struct frs_times *times, uint32_t op)
{
    return frs_times_unpack(times, schedule->store->ops[op].node);
}

struct frs_interval frs_times_of_call(const struct frs_schedule *schedule,
                                      const struct frs_times *times, uint32_t call)
{
    const struct frs_schedule_store *store = schedule->store;
    return (struct frs_interval){frs_times_start(times, store->calls[call].node),
                                 frs_times_unpack(times, frs_host_tail(store, call)).end_ns};
}

const struct frs_times *frs_schedule_recorded(const struct frs_schedule *schedule)
{
    return &schedule->store->recorded;
}

bool frs_last_edge(const struct frs_schedule *schedule, const struct frs_times *times,
                   uint32_t node, struct frs_edge *edge, int64_t *ready_ns)
{
    const struct frs_nodes *nodes = &schedule->store->nodes;
    uint32_t edge_count = frs_nodes_edge_count(nodes, node);
    int64_t last_ns = FRS_NULL;
    for (uint32_t i = 0; i < edge_count; i++) {
        struct frs_edge candidate = frs_nodes_edge(nodes, node, i);
        struct frs_interval from = frs_times_unpack(times, candidate.from);
        int64_t ns = candidate.reason == FRS_REASON_LAUNCH ? from.start_ns : from.end_ns;
        if (ns != FRS_NULL && ns >= last_ns) {
            *edge = candidate;
            *ready_ns = last_ns = ns;
        }
    }
    return last_ns != FRS_NULL;
}
