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

/* Moves them to the front of `numbers`, which has more. */
static int choose_ranks(struct frs_trace *trace, uint32_t *numbers, size_t count, size_t taken)
{
    size_t late = taken / 2, others = taken - late;
    int64_t *late_ns = calloc(frs_process_count(trace), sizeof *late_ns);
    int err = late_ns ? add_up_lateness(trace, late_ns) : frs_fail_memory();
    err = err ? err : frs_sort(numbers, count, sizeof *numbers, compare_lateness, late_ns);
    for (size_t i = 0; i < others; i++)
        numbers[late + i] = numbers[late + (i + 1) * (count - late) / others - 1];
    free(late_ns);
    return err;
}

/* With the typical steps, if the advice has any. */
static int open_ranks(struct frs_advice *advice)
{
    struct frs_trace *trace = advice->whole;
    const struct frs_typical_steps *typical = &advice->typical;
    size_t count = 0, ops = frs_trace_count(trace, FRS_TABLE_OPS);
    ops = typical->slices ? ops / typical->of_count * typical->count : ops;
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    uint32_t *numbers = frs_index_array(frs_process_count(trace));
    int err = numbers ? frs_trace_split(trace) : -ENOMEM;
    bool are_ranks = true;
    for (uint32_t i = 0; !err && i < frs_process_count(trace); i++) {
        if (frs_process_rows(trace, i, FRS_TABLE_OPS)) {
            are_ranks &= processes[i].rank != FRS_NULL;
            numbers[count++] = i;
        }
    }
    size_t taken = are_ranks && ops > MOST_OPS
                       ? FRS_MIN(FRS_MAX(count * MOST_OPS / ops, LEAST_RANKS), count)
                       : count;
    advice->ranks_left_out = count - taken;
    if (!err && taken < count)
        err = choose_ranks(trace, numbers, count, taken);
    if (!err && (taken < count || typical->slices))
        err = frs_trace_open_slices(trace, numbers, taken, typical->slices, &advice->sample);
    free(numbers);
    advice->analysis->trace = advice->sample ? advice->sample : trace;
    return err ? err : frs_analysis_open(advice->analysis);
}

int frs_open_sample(struct frs_advice *advice)
{
    struct frs_analysis *analysis = advice->analysis;
    struct frs_trace *trace = advice->whole = analysis->trace;
    if (analysis->part->process_id || frs_trace_count(trace, FRS_TABLE_OPS) <= MOST_OPS ||
        !frs_trace_count(trace, FRS_TABLE_PROCESSES))
        return frs_analysis_open(analysis);
    int err = frs_part_narrows(analysis->part) || frs_trace_is_emulated(trace)
                  ? 0
                  : frs_find_typical_steps(trace, &advice->typical);
    err = err ? err : open_ranks(advice);
    bool stands = true;
    if (!err && advice->typical.slices)
        err = frs_confirm_typical_steps(&advice->typical, analysis, &stands);
    if (err || stands)
        return err;
    frs_close_sample(advice);
    return open_ranks(advice);
}

void frs_close_sample(struct frs_advice *advice)
{
    if (advice->sample) {
        frs_analysis_close(advice->analysis);
        frs_trace_close(advice->sample);
        advice->analysis->trace = advice->whole;
    }
    free(advice->typical.slices);
    advice->typical = (struct frs_typical_steps){0};
    advice->sample = NULL;
}
