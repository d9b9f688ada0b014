/* Derived tables of time by device, stream, kernel and range. */
#include "analysis/explain/derived.h"
#include "analysis/explain/usage.h"
#include "schedule/graph/measures.h"

static int add_usage(struct frs_derivation *out, const int64_t *key, int key_width, uint32_t node)
{
    int64_t *usage = frs_group(out, key, key_width);
    if (usage)
        frs_usage_add((struct frs_usage *)usage, frs_times_get(out->analysis->times, node));
    return out->err;
}

static int derive_stream_time(struct frs_derivation *out)
{
    frs_vec_each(timed, &out->analysis->by_start) {
        struct frs_scheduled_op op = frs_schedule_op(out->analysis->schedule, *timed);
        const int64_t key[] = {frs_stream_id(out, op.stream), frs_device_id(out, op.device)};
        add_usage(out, key, FRS_COUNT(key), op.node);
    }
    return out->err;
}

FRS_DERIVED_TABLE(stream_time, FRS_INT(stream_id), FRS_INT(device_id), FRS_USAGE_COLUMNS);

static int derive_kernel_time(struct frs_derivation *out)
{
    frs_vec_each(timed, &out->analysis->by_start) {
        struct frs_scheduled_op op = frs_schedule_op(out->analysis->schedule, *timed);
        const int64_t key[] = {frs_derived_op_name(out, op.shape), op.shape->kind};
        add_usage(out, key, FRS_COUNT(key), op.node);
    }
    return out->err;
}

FRS_DERIVED_TABLE(kernel_time, FRS_TEXT(name), FRS_WORD(kind, frs_op_kinds), FRS_USAGE_COLUMNS);

struct range_totals {
    struct frs_derivation *out;
    uint32_t op;
    struct frs_map last_ops; /* by row: nested ranges of one name count an op once */
};

static int add_to_range(const struct frs_nested_range *range, void *context)
{
    struct range_totals *totals = context;
    struct frs_derivation *out = totals->out;
    const int64_t key[] = {frs_derived_text(out, range->name), range->kind};
    int64_t *usage = frs_group(out, key, FRS_COUNT(key));
    if (!usage || frs_map_get(&totals->last_ops, usage - out->cells.items, -1) == totals->op)
        return out->err;
    frs_usage_add((struct frs_usage *)usage, frs_op_times(out->analysis, totals->op));
    return frs_map_put(&totals->last_ops, usage - out->cells.items, totals->op);
}

static int derive_range_time(struct frs_derivation *out)
{
    const struct frs_analysis *analysis = out->analysis;
    struct range_totals totals = {.out = out};
    int err = 0;
    for (size_t i = 0; !err && i < analysis->by_start.count; i++) {
        totals.op = analysis->by_start.items[i];
        err = frs_walk_ranges_of_op(analysis, totals.op, add_to_range, &totals);
    }
    frs_map_free(&totals.last_ops);
    return err;
}

FRS_DERIVED_TABLE(range_time, FRS_TEXT(name), FRS_WORD(kind, frs_range_kinds), FRS_USAGE_COLUMNS);

enum {
    COMPUTE = 1 << FRS_CATEGORY_COMPUTE,
    COPY = 1 << FRS_CATEGORY_COPY,
    NCCL = 1 << FRS_CATEGORY_NCCL,
    ANY_WORK = (1 << FRS_CATEGORY_COUNT) - 1,
};

/* The sets of work whose unions give every column. */
static const int work_sets[] = {COMPUTE, COPY, NCCL, COMPUTE | COPY, COMPUTE | NCCL, ANY_WORK};

struct device_usage {
    struct frs_usage of[ANY_WORK + 1];
};

static int emit_device(struct frs_derivation *out, uint32_t device, const struct frs_usage *of,
                       const struct frs_activity *activity)
{
    int64_t exposed_copy_ns = of[COMPUTE | COPY].busy_ns - of[COMPUTE].busy_ns;
    int64_t exposed_nccl_ns = of[COMPUTE | NCCL].busy_ns - of[COMPUTE].busy_ns;
    return frs_emit(out, frs_device_id(out, device), of[ANY_WORK].ops, activity->span_ns,
                    of[ANY_WORK].busy_ns, activity->idle_ns, activity->overlap_ns,
                    of[COMPUTE].busy_ns, of[COPY].busy_ns, of[NCCL].busy_ns, exposed_copy_ns,
                    exposed_nccl_ns, of[ANY_WORK].first_ns, of[ANY_WORK].last_ns);
}

static void add_up_work(const struct frs_analysis *analysis, struct device_usage *by_slot)
{
    const struct frs_schedule *schedule = analysis->schedule;
    frs_vec_each(op, &analysis->by_start) {
        struct device_usage *device =
            &by_slot[frs_device_slot(schedule, frs_schedule_op(schedule, *op).device)];
        struct frs_interval ran = frs_op_times(analysis, *op);
        int work = 1 << frs_category_of(frs_schedule_op(schedule, *op));
        for (size_t i = 0; i < FRS_COUNT(work_sets); i++) {
            if (work_sets[i] & work)
                frs_usage_add(&device->of[work_sets[i]], ran);
        }
    }
}

static int derive_device_time(struct frs_derivation *out)
{
    const struct frs_analysis *analysis = out->analysis;
    uint32_t count = analysis->schedule->device_count;
    struct device_usage *usages = calloc(count + 1, sizeof *usages);
    struct frs_activity *activities = calloc(count + 1, sizeof *activities);
    int err = usages && activities ? frs_measure_devices(analysis->schedule, analysis->times,
                                                         &analysis->by_start, activities)
                                   : frs_fail_memory();
    if (!err)
        add_up_work(analysis, usages);
    for (uint32_t device = 0; !err && device < count; device++) {
        if (activities[device].timed_ops)
            err = emit_device(out, device, usages[device].of, &activities[device]);
    }
    free(usages);
    free(activities);
    return err;
}

FRS_DERIVED_TABLE(device_time, FRS_INT(device_id), FRS_INT(ops), FRS_INT(span_ns), FRS_INT(busy_ns),
                  FRS_INT(idle_ns), FRS_INT(overlap_ns), FRS_INT(compute_ns), FRS_INT(copy_ns),
                  FRS_INT(nccl_ns), FRS_INT(exposed_copy_ns), FRS_INT(exposed_nccl_ns),
                  FRS_INT(first_ns), FRS_INT(last_ns));
