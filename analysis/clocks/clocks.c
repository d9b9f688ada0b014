#include "analysis/clocks/clocks.h"

#include <string.h>

#include "common/clock.h"
#include "common/map.h"
#include "common/sort.h"
#include "schedule/graph/collectives.h"

enum {
    MIN_MATCHES = 3
};

/* Ends that scatter more than this about their median are not those of the same collectives. */
#define MAX_SCATTER_NS (500 * FRS_NS_PER_US)
/* Traces that name no host may share a clock, and are moved only by more than ends ever differ. */
#define MIN_UNNAMED_OFFSET_NS (100 * FRS_NS_PER_US)
#define MIN_UNNAMED_SCATTERS 5

struct end {
    uint64_t collective;
    int64_t ns;
};

struct estimator {
    struct frs_map ends;         /* a collective, to its end on the first trace's clock */
    struct frs_map host_offsets; /* by a hash of the name */
    struct frs_map rank_owners;
    bool has_repeated_rank;
    /* Of the trace at hand. */
    struct frs_trace *trace;
    struct frs_map counts;
    FRS_VEC(struct end) own_ends;
    FRS_VEC(int64_t) differences;
};

static uint64_t hash_text(const struct frs_trace *trace, int64_t number)
{
    const char *text = frs_trace_text(trace, number);
    return text ? frs_hash_bytes(text, strlen(text)) : 0;
}

static int keep_end(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct estimator *estimator = context;
    if (!frs_op_is_collective(estimator->trace, op))
        return 0;
    uint64_t communicator = hash_text(estimator->trace, op->communicator);
    uint64_t member = frs_hash_mix(communicator, op->device_id);
    int64_t sequence = frs_map_get(&estimator->counts, member, 0) + 1;
    int err = frs_map_put(&estimator->counts, member, sequence);
    /* The root of a broadcast is done before the others, so its end tells nothing. */
    const char *name = frs_trace_text(estimator->trace, op->name);
    if (err || op->end_ns == FRS_NULL || (name && strstr(name, "Broadcast")))
        return err;
    /* With the name in it, ranks whose recordings begin at different collectives match little. */
    uint64_t collective =
        frs_hash_mix(frs_hash_mix(communicator, sequence), hash_text(estimator->trace, op->name));
    return frs_vec_push(&estimator->own_ends, (struct end){collective, op->end_ns});
}

static int64_t median(struct estimator *estimator)
{
    return frs_quantile(estimator->differences.items, estimator->differences.count, 0.5);
}

/* Leaves the offset FRS_NULL unless the collectives agree on one. */
static int measure(struct estimator *estimator, struct frs_clock *clock, bool has_host)
{
    estimator->differences.count = 0;
    frs_vec_each(end, &estimator->own_ends) {
        int64_t *known_ns = frs_map_find(&estimator->ends, end->collective);
        if (known_ns &&
            frs_vec_push(&estimator->differences, *known_ns - end->ns - clock->shift_ns))
            return -ENOMEM;
    }
    if (estimator->differences.count < MIN_MATCHES)
        return 0;
    int64_t offset_ns = median(estimator);
    frs_vec_each(difference, &estimator->differences)
        *difference = llabs(*difference - offset_ns);
    int64_t scatter_ns = median(estimator);
    if (scatter_ns > MAX_SCATTER_NS || llabs(offset_ns) > FRS_MAX_TIME_NS / 4)
        return 0;
    bool is_plain =
        llabs(offset_ns) > FRS_MAX(MIN_UNNAMED_OFFSET_NS, MIN_UNNAMED_SCATTERS * scatter_ns);
    clock->offset_ns = has_host || is_plain ? offset_ns : 0;
    return 0;
}

/* 0 unless all its processes name one host. Notes which trace each rank is in. */
static int survey(struct estimator *estimator, int64_t index, uint64_t *host, bool *has_rank)
{
    const struct frs_process_row *processes = frs_trace_rows(estimator->trace, FRS_TABLE_PROCESSES);
    for (size_t i = 0; i < frs_trace_count(estimator->trace, FRS_TABLE_PROCESSES); i++) {
        uint64_t own = hash_text(estimator->trace, processes[i].host);
        *host = i == 0 || own == *host ? own : 0;
        if (processes[i].rank == FRS_NULL)
            continue;
        *has_rank = true;
        estimator->has_repeated_rank |=
            frs_map_get(&estimator->rank_owners, processes[i].rank, index) != index;
        if (frs_map_put(&estimator->rank_owners, processes[i].rank, index))
            return -ENOMEM;
    }
    return 0;
}

static int estimate(struct estimator *estimator, struct frs_clock *clock, int64_t index)
{
    uint64_t host = 0;
    bool has_rank = false;
    frs_map_clear(&estimator->counts);
    estimator->own_ends.count = 0;
    int err = survey(estimator, index, &host, &has_rank);
    if (!err && (host || has_rank))
        err = frs_trace_scan(estimator->trace, FRS_TABLE_OPS, keep_end, estimator);
    clock->offset_ns = index == 0 ? 0 : frs_map_get(&estimator->host_offsets, host, FRS_NULL);
    if (!err && clock->offset_ns == FRS_NULL)
        err = measure(estimator, clock, host != 0);
    clock->is_doubtful = clock->offset_ns == FRS_NULL && (host || estimator->own_ends.count);
    if (err || clock->offset_ns == FRS_NULL)
        return err;
    if (host)
        err = frs_map_put(&estimator->host_offsets, host, clock->offset_ns);
    frs_vec_each(end, &estimator->own_ends) {
        if (!err && !frs_map_find(&estimator->ends, end->collective))
            err = frs_map_put(&estimator->ends, end->collective,
                              end->ns + clock->shift_ns + clock->offset_ns);
    }
    return err;
}

int frs_estimate_clocks(struct frs_clock *clocks, size_t count)
{
    struct estimator estimator = {0};
    int err = 0;
    for (size_t i = 0; !err && i < count; i++) {
        err = frs_trace_open(clocks[i].path, &estimator.trace);
        if (err)
            break;
        err = estimate(&estimator, &clocks[i], (int64_t)i);
        frs_trace_close(estimator.trace);
    }
    /* A rank that comes twice shows that these are different runs, or different steps of one. */
    for (size_t i = 0; estimator.has_repeated_rank && i < count; i++) {
        clocks[i].offset_ns = FRS_NULL;
        clocks[i].is_doubtful = false;
    }
    frs_map_free(&estimator.ends);
    frs_map_free(&estimator.host_offsets);
    frs_map_free(&estimator.rank_owners);
    frs_map_free(&estimator.counts);
    frs_vec_free(&estimator.own_ends);
    frs_vec_free(&estimator.differences);
    return err;
}
