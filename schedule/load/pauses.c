#include "schedule/load/pauses.h"

#include "common/search.h"
#include "schema/windows.h"

struct pauses {
    FRS_VEC(struct frs_interval) list; /* by time */
};

static int compare_starts(const void *left, const void *right)
{
    const struct frs_interval *a = left, *b = right;
    return FRS_COMPARE(a->start_ns, b->start_ns);
}

/* There are none if some process with a device was recorded throughout. */
static int find_pauses(const struct frs_schedule *schedule, struct pauses *pauses)
{
    const struct frs_window_row *rows = frs_trace_rows(schedule->trace, FRS_TABLE_WINDOWS);
    for (uint32_t device = 0; device < schedule->device_count; device++) {
        if (!frs_window(schedule->trace, frs_process_of_device(schedule, device), 0))
            return 0;
    }
    for (size_t i = 0; i < frs_trace_count(schedule->trace, FRS_TABLE_WINDOWS); i++) {
        if (rows[i].start_ns != FRS_NULL && rows[i].end_ns >= rows[i].start_ns &&
            frs_vec_push(&pauses->list, (struct frs_interval){rows[i].start_ns, rows[i].end_ns}))
            return -ENOMEM;
    }
    frs_vec_sort(&pauses->list, compare_starts);
    size_t count = 0;
    int64_t until_ns = pauses->list.count ? pauses->list.items->start_ns : 0;
    frs_vec_each(item, &pauses->list) {
        struct frs_interval window = *item;
        if (window.start_ns > until_ns)
            pauses->list.items[count++] = (struct frs_interval){until_ns, window.start_ns};
        until_ns = FRS_MAX(until_ns, window.end_ns);
    }
    pauses->list.count = count;
    return 0;
}

/* What is left of a gap that ends at a recorded time. */
static int64_t shorten(const struct pauses *pauses, int64_t gap_ns, int64_t end_ns)
{
    const struct frs_interval *list = pauses->list.items;
    int64_t start_ns = end_ns - gap_ns;
    size_t i = FRS_COUNT_LEADING(j, pauses->list.count, list[j].end_ns <= start_ns);
    for (; i < pauses->list.count && list[i].start_ns < end_ns; i++)
        gap_ns -= FRS_MIN(end_ns, list[i].end_ns) - FRS_MAX(start_ns, list[i].start_ns);
    return gap_ns;
}

int frs_remove_pauses(struct frs_schedule *schedule)
{
    struct pauses pauses = {0};
    int err = find_pauses(schedule, &pauses);
    for (uint32_t i = 0; !err && pauses.list.count && i < schedule->call_count; i++) {
        struct frs_listed_call *call = &schedule->list.calls.items[i];
        int64_t start_ns = frs_times_get(schedule->recorded, schedule->call_nodes[i]).start_ns;
        if (call->gap_ns)
            call->gap_ns = shorten(&pauses, call->gap_ns, start_ns);
    }
    for (uint32_t i = 0; !err && pauses.list.count && i < schedule->op_count; i++) {
        struct frs_listed_op *op = &schedule->list.ops.items[i];
        int64_t gap_ns = op->gap_ns;
        if (gap_ns)
            op->gap_ns =
                shorten(&pauses, gap_ns, frs_times_of_op(schedule, schedule->recorded, i).start_ns);
        int64_t *total_ns =
            op->has_fixed_gap ? &schedule->summary.pending_ns : &schedule->summary.unseen_ns;
        *total_ns = FRS_MAX(*total_ns - (gap_ns - op->gap_ns), 0);
    }
    frs_vec_free(&pauses.list);
    return err;
}
