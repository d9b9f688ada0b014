#include "analysis/advise/device.h"

#include "analysis/context/names.h"
#include "schedule/graph/faults.h"

enum {
    MOST_KERNELS = 2
};

/* The measured ops of one short name. */
struct total {
    const char *name;
    int64_t ns;
};
typedef FRS_VEC(struct total) total_list;

static int compare_totals(const void *left, const void *right)
{
    const struct total *a = left;
    const struct total *b = right;
    return a->ns != b->ns ? FRS_COMPARE(b->ns, a->ns) : strcmp(a->name, b->name);
}

static int add_up_kernels(struct frs_advice *advice, total_list *totals)
{
    struct frs_analysis *analysis = advice->analysis;
    struct frs_map numbers = {0}; /* equal names are one text */
    int err = 0;
    for (uint32_t i = 0; !err && i < analysis->schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(analysis->schedule, i);
        if (op.shape->kind != FRS_OP_KERNEL || op.shape->name == FRS_NULL || op.is_collective ||
            !frs_is_measured(advice, op.call))
            continue;
        const char *name = frs_short_op_name(analysis, i);
        size_t number = frs_map_get(&numbers, (uintptr_t)name, (int64_t)totals->count);
        if (number == totals->count)
            err = frs_vec_push(totals, (struct total){name, 0})
                      ?: frs_map_put(&numbers, (uintptr_t)name, (int64_t)number);
        if (!err)
            totals->items[number].ns = frs_add_capped(totals->items[number].ns, op.duration_ns);
    }
    frs_map_free(&numbers);
    frs_vec_sort(totals, compare_totals);
    return err;
}

static void propose_one(struct frs_advice *advice, struct frs_fix fix, enum frs_change_kind kind,
                        const char *value)
{
    frs_fix_add_change(advice, &fix, kind, value);
    frs_propose(advice, fix);
}

/* Among a framework's kernels only the elementwise ones fuse easily; the others are libraries'. */
static void propose_fusion(struct frs_advice *advice, const total_list *totals)
{
    bool has_elementwise = false;
    frs_vec_each(total, totals)
        has_elementwise |= strstr(total->name, "elementwise_kernel") != NULL;
    struct frs_fix fix = {
        FRS_FIX_FUSE_KERNELS,
        has_elementwise ? "runs of small elementwise kernels" : "runs of small kernels",
        .action = has_elementwise ? "Fuse them (torch.compile, or a fused optimizer or layer)."
                                  : "Merge kernels that follow each other into one, where no block "
                                    "needs another's result."};
    propose_one(advice, fix, FRS_CHANGE_FUSE, has_elementwise ? "*elementwise_kernel*" : "*");
}

static void propose_prefetch(struct frs_advice *advice)
{
    struct frs_analysis *analysis = advice->analysis;
    frs_faults faults = {0};
    advice->err = advice->err ? advice->err : frs_find_faults(analysis->schedule, &faults);
    const char *where = faults.count ? "page faults of the host" : NULL;
    frs_vec_each(fault, &faults) {
        if (fault->kernel != FRS_NONE) {
            where = frs_advice_text(advice, "page faults, first in %s",
                                    frs_short_op_name(analysis, fault->kernel));
            break;
        }
    }
    if (where)
        propose_one(advice,
                    (struct frs_fix){FRS_FIX_PREFETCH_MANAGED, where,
                                     .action = "Call cudaMemPrefetchAsync on managed memory before "
                                               "the GPU or the host touches it."},
                    FRS_CHANGE_PREFETCH, NULL);
    frs_vec_free(&faults);
}

void frs_propose_device_fixes(struct frs_advice *advice)
{
    total_list totals = {0};
    advice->err = advice->err ? advice->err : add_up_kernels(advice, &totals);
    size_t kernels = 0;
    frs_vec_each(total, &totals) {
        if (kernels++ < MOST_KERNELS)
            propose_one(advice,
                        (struct frs_fix){FRS_FIX_SPEED_UP_KERNEL, total->name,
                                         .action = "The time is for this kernel running twice as "
                                                   "fast. Nsight Compute shows what bounds it."},
                        FRS_CHANGE_SCALE, frs_advice_text(advice, "%s=0.5", total->name));
    }
    if (kernels)
        propose_fusion(advice, &totals);
    propose_prefetch(advice);
    frs_vec_free(&totals);
}
