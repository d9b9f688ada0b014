/* The derived table of each device's time, by the kind of work. */
#include "analysis/explain/derived.h"
#include "analysis/explain/usage.h"
#include "common/sort.h"

enum {
    COMPUTE = 1 << FRS_CATEGORY_COMPUTE,
    COPY = 1 << FRS_CATEGORY_COPY,
    NCCL = 1 << FRS_CATEGORY_NCCL,
    ANY_WORK = (1 << FRS_CATEGORY_COUNT) - 1,
    /* The end of a collective, after its last peer arrived; all of one that has no known peer. */
    TRANSFER = 1 << FRS_CATEGORY_COUNT,
};

/* The sets of work whose unions give every column. */
static const int work_sets[] = {COMPUTE,        COPY,     NCCL,     COMPUTE | COPY,
                                COMPUTE | NCCL, ANY_WORK, TRANSFER, COMPUTE | TRANSFER};

struct device_usage {
    struct frs_usage of[2 * TRANSFER]; /* in the time of the device's focus */
};

struct transfer {
    struct frs_interval time;
    uint32_t device;
};

static void add_work(const struct frs_analysis *analysis, struct device_usage *by_slot,
                     uint32_t device, int work, struct frs_interval ran)
{
    struct device_usage *usage = &by_slot[frs_device_slot(analysis->schedule, device)];
    ran = frs_time_set_map(frs_focus_of_device(analysis, device), ran);
    for (size_t i = 0; i < FRS_COUNT(work_sets); i++)
        if (work_sets[i] & work)
            frs_usage_add(&usage->of[work_sets[i]], ran);
}

static int add_up_work(const struct frs_analysis *analysis, struct device_usage *by_slot)
{
    FRS_VEC(struct transfer) transfers = {0};
    frs_vec_each(op, &analysis->by_start) {
        struct frs_scheduled_op facts = frs_schedule_op(analysis->schedule, *op);
        if (!facts.is_collective)
            continue;
        const struct frs_collective *collective = frs_matched_collective(analysis, *op);
        struct transfer transfer = {frs_op_times(analysis, *op), facts.device};
        transfer.time.start_ns += collective ? collective->wait_ns : 0;
        if (frs_vec_push(&transfers, transfer)) {
            frs_vec_free(&transfers);
            return -ENOMEM;
        }
    }
    frs_vec_sort(&transfers, frs_compare_int64);
    for (size_t i = 0, next = 0; i <= analysis->by_start.count; i++) {
        uint32_t op = i < analysis->by_start.count ? analysis->by_start.items[i] : FRS_NONE;
        int64_t start_ns = op == FRS_NONE ? INT64_MAX : frs_op_times(analysis, op).start_ns;
        for (; next < transfers.count && transfers.items[next].time.start_ns <= start_ns; next++)
            add_work(analysis, by_slot, transfers.items[next].device, TRANSFER,
                     transfers.items[next].time);
        if (op == FRS_NONE)
            break;
        struct frs_scheduled_op facts = frs_schedule_op(analysis->schedule, op);
        add_work(analysis, by_slot, facts.device, 1 << frs_category_of(facts),
                 frs_op_times(analysis, op));
    }
    frs_vec_free(&transfers);
    return 0;
}

static int emit_device(struct frs_derivation *out, uint32_t device, const struct frs_usage *of,
                       const struct frs_activity *activity)
{
    const struct frs_time_set *time = frs_focus_of_device(out->analysis, device);
    int64_t span_ns = frs_time_set_length(time), compute_ns = of[COMPUTE].busy_ns;
    return frs_emit(out, frs_device_id(out, device), (int64_t)activity->timed_ops, span_ns,
                    of[ANY_WORK].busy_ns, span_ns - of[ANY_WORK].busy_ns, activity->overlap_ns,
                    compute_ns, of[COPY].busy_ns, of[NCCL].busy_ns,
                    of[COMPUTE | COPY].busy_ns - compute_ns,
                    of[COMPUTE | NCCL].busy_ns - compute_ns, frs_time_set_hull(time).start_ns,
                    frs_time_set_hull(time).end_ns, of[NCCL].busy_ns - of[TRANSFER].busy_ns,
                    of[COMPUTE | TRANSFER].busy_ns - compute_ns);
}

static int derive_device_time(struct frs_derivation *out)
{
    struct frs_analysis *analysis = out->analysis;
    uint32_t count = analysis->schedule->device_count;
    struct device_usage *usages = calloc(count + 1, sizeof *usages);
    struct frs_activity *activities = calloc(count + 1, sizeof *activities);
    int err = usages && activities ? frs_analysis_open_collectives(analysis) : frs_fail_memory();
    err = err ? err
              : frs_measure_devices(analysis->schedule, analysis->times, frs_focus_ops(analysis),
                                    activities);
    err = err ? err : add_up_work(analysis, usages);
    for (uint32_t device = 0; !err && device < count; device++)
        if (frs_focus_of_device(analysis, device)->count)
            err = emit_device(out, device, usages[device].of, &activities[device]);
    free(usages);
    free(activities);
    return err;
}

FRS_DERIVED_TABLE(device_time, (.derive = derive_device_time, .needs_peers = true),
                  FRS_INT(device_id), FRS_INT(ops), FRS_INT(span_ns), FRS_INT(busy_ns),
                  FRS_INT(idle_ns), FRS_INT(overlap_ns), FRS_INT(compute_ns), FRS_INT(copy_ns),
                  FRS_INT(nccl_ns), FRS_INT(exposed_copy_ns), FRS_INT(exposed_nccl_ns),
                  FRS_INT(first_ns), FRS_INT(last_ns), FRS_INT(peer_wait_ns),
                  FRS_INT(exposed_transfer_ns));
