#include "analysis/advise/sample.h"

#include "common/sort.h"
#include "schedule/graph/collectives.h"
#include "schedule/graph/times.h"
#include "schema/processes.h"

enum {
    /* A simulation takes about 500 bytes an op. A fixed number keeps advice the same on any
     * machine. */
    MOST_OPS = 1000000,
    LEAST_RANKS = 8,
};

/* By process: the waits of others at the collectives that it was last to reach. */
static int add_up_lateness(struct frs_trace *trace, int64_t *late_ns)
{
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    struct frs_collectives collectives;
    int err = frs_match_trace_collectives(trace, &collectives);
    const struct frs_collective *list = collectives.list.items;
    for (size_t first = 0; !err && first < collectives.list.count;
         first += list[first].peer_count) {
        const struct frs_process_row *last = NULL;
        int64_t wait_ns = 0;
        for (size_t i = first; i < first + list[first].peer_count; i++) {
            wait_ns = FRS_MAX(wait_ns, list[i].wait_ns);
            last = list[i].is_last ? frs_trace_row(trace, FRS_TABLE_PROCESSES, list[i].process_id)
                                   : last;
        }
        if (last)
            late_ns[last - processes] = frs_add_capped(late_ns[last - processes], wait_ns);
    }
    frs_vec_free(&collectives.list);
    return err;
}

static int compare_lateness(const void *left, const void *right, void *context)
{
    const int64_t *late_ns = context;
    return FRS_COMPARE(late_ns[*(const uint32_t *)right], late_ns[*(const uint32_t *)left]);
}

/* `numbers` has more than the sample takes. */
static int open_sample(struct frs_trace *trace, uint32_t *numbers, size_t count, size_t taken,
                       struct frs_trace **out)
{
    size_t late = taken / 2, others = taken - late;
    int64_t *late_ns = calloc(frs_process_count(trace), sizeof *late_ns);
    int err = late_ns ? add_up_lateness(trace, late_ns) : frs_fail_memory();
    err = err ? err : frs_sort(numbers, count, sizeof *numbers, compare_lateness, late_ns);
    for (size_t i = 0; i < others; i++)
        numbers[late + i] = numbers[late + (i + 1) * (count - late) / others - 1];
    free(late_ns);
    return err ? err : frs_trace_open_processes(trace, numbers, taken, out);
}

int frs_open_sample(struct frs_trace *trace, struct frs_trace **out)
{
    *out = NULL;
    size_t all = frs_process_count(trace), count = 0;
    size_t ops = frs_trace_count(trace, FRS_TABLE_OPS);
    if (all <= LEAST_RANKS || ops <= MOST_OPS)
        return 0;
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    uint32_t *numbers = frs_index_array(all);
    int err = numbers ? frs_trace_split(trace) : -ENOMEM;
    bool are_ranks = true;
    for (uint32_t i = 0; !err && i < all; i++) {
        if (frs_process_rows(trace, i, FRS_TABLE_OPS)) {
            are_ranks &= processes[i].rank != FRS_NULL;
            numbers[count++] = i;
        }
    }
    if (!err && are_ranks && count > LEAST_RANKS)
        err = open_sample(trace, numbers, count, FRS_MAX(count * MOST_OPS / ops, LEAST_RANKS), out);
    free(numbers);
    return err;
}
