#include "analysis/advise/ranks.h"

#include <inttypes.h>

#include "common/sort.h"

enum {
    MOST_RANKS = 8
};

/* What a process spends its measured steps on. */
enum total {
    TOTAL_HOST,
    TOTAL_DEVICE, /* but for communication, which is mostly waiting */
    TOTALS
};

struct rank {
    int64_t rank;
    int64_t ns[TOTALS];
    int64_t excess_ns;
};

static void add_up(const struct frs_advice *advice, const struct frs_process_row *processes,
                   struct rank *ranks)
{
    const struct frs_schedule *schedule = advice->analysis->schedule;
    for (uint32_t i = 0; i < schedule->call_count; i++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, i);
        const struct frs_process_row *process =
            frs_trace_row(schedule->trace, FRS_TABLE_PROCESSES, call.shape->process_id);
        uint32_t step = frs_step_of_call(advice->analysis->steps, i);
        const struct frs_steps *steps = advice->analysis->steps;
        /* A thread that runs beside the loop mostly sleeps. */
        bool is_beside = step != FRS_NONE && call.parent_thread == FRS_NONE &&
                         call.thread != steps->loops.items[steps->steps.items[step].loop].thread;
        if (!process || is_beside || !frs_is_measured(advice, i))
            continue;
        int64_t *ns = ranks[process - processes].ns;
        ns[TOTAL_HOST] = frs_add_capped(ns[TOTAL_HOST], call.gap_ns + call.cost_ns);
        for (uint32_t op = call.first_op; op < call.first_op + call.op_count; op++)
            if (!frs_schedule_op(schedule, op).is_collective)
                ns[TOTAL_DEVICE] =
                    frs_add_capped(ns[TOTAL_DEVICE], frs_schedule_op(schedule, op).duration_ns);
    }
}

static int compare_excess(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    return a->excess_ns != b->excess_ns ? FRS_COMPARE(b->excess_ns, a->excess_ns)
                                        : FRS_COMPARE(a->rank, b->rank);
}

static bool is_slow(int64_t ns, int64_t median_ns)
{
    return (double)ns > (double)median_ns * (1 + FRS_RUN_NOISE) && median_ns > 0;
}

static void propose(struct frs_advice *advice, const struct rank *ranks, size_t count,
                    const int64_t *medians_ns)
{
    struct frs_fix fix = {.kind = FRS_FIX_LATE_RANK};
    const char *names = "";
    size_t named = 0;
    for (; named < FRS_MIN(count, MOST_RANKS) && ranks[named].excess_ns; named++) {
        const struct rank *rank = &ranks[named];
        names = frs_advice_text(advice, "%s%s%" PRId64, names, named ? ", " : "", rank->rank);
        for (enum total i = 0; i < TOTALS; i++)
            if (is_slow(rank->ns[i], medians_ns[i]))
                frs_fix_add_change(
                    advice, &fix, i == TOTAL_HOST ? FRS_CHANGE_SCALE_HOST : FRS_CHANGE_SCALE,
                    frs_advice_text(advice, "%s%.3f@rank=%" PRId64, i == TOTAL_HOST ? "" : "*=",
                                    (double)medians_ns[i] / (double)rank->ns[i], rank->rank));
    }
    if (!named)
        return;
    enum total cause = ranks->ns[TOTAL_HOST] - medians_ns[TOTAL_HOST] >
                               ranks->ns[TOTAL_DEVICE] - medians_ns[TOTAL_DEVICE]
                           ? TOTAL_HOST
                           : TOTAL_DEVICE;
    fix.where = frs_advice_text(advice, "rank%s %s", named > 1 ? "s" : "", names);
    fix.action = frs_advice_text(
        advice,
        "The others wait: rank %" PRId64
        "'s %s %.0f%% longer than the median rank's. Look at its share of the "
        "data, at work that only it does, and at its machine.",
        ranks->rank, cause == TOTAL_HOST ? "host takes" : "ops take",
        100 * ((double)ranks->ns[cause] / (double)FRS_MAX(medians_ns[cause], 1) - 1));
    frs_propose(advice, fix);
}

void frs_propose_late_ranks(struct frs_advice *advice)
{
    const struct frs_trace *trace = advice->analysis->trace;
    bool has_waits = false;
    frs_vec_each(collective, &advice->analysis->collectives.list)
        has_waits |= collective->wait_ns > 0;
    if (!has_waits)
        return;
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    size_t count = 0, process_count = frs_trace_count(trace, FRS_TABLE_PROCESSES);
    struct rank *ranks = calloc(process_count + 1, sizeof *ranks);
    int64_t *values = calloc(process_count + 1, sizeof *values);
    if (ranks && values)
        add_up(advice, processes, ranks);
    else
        advice->err = frs_fail_memory();
    for (size_t i = 0; ranks && values && i < process_count; i++) {
        ranks[i].rank = processes[i].rank;
        if (processes[i].rank != FRS_NULL && ranks[i].ns[TOTAL_HOST])
            ranks[count++] = ranks[i];
    }
    int64_t medians_ns[TOTALS];
    for (enum total total = 0; count && total < TOTALS; total++) {
        for (size_t i = 0; i < count; i++)
            values[i] = ranks[i].ns[total];
        medians_ns[total] = frs_quantile(values, count, 0.5);
        for (size_t i = 0; i < count; i++)
            ranks[i].excess_ns += is_slow(ranks[i].ns[total], medians_ns[total])
                                      ? ranks[i].ns[total] - medians_ns[total]
                                      : 0;
    }
    if (count) {
        qsort(ranks, count, sizeof *ranks, compare_excess);
        propose(advice, ranks, count, medians_ns);
    }
    free(ranks);
    free(values);
}
