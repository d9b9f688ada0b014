#include "analysis/advise/trials.h"

#include "common/jobs.h"
#include "schedule/what_if/choose.h"

enum {
    /* Of a what-if's list, graph and times. */
    BYTES_PER_NODE = 160
};

struct trial {
    struct frs_fix *fix; /* NULL for no change */
    enum frs_estimate estimate;
    struct frs_outcome outcome;
    bool has_outcome;
};

struct batch {
    struct frs_advice *advice;
    FRS_VEC(struct trial) trials;
};

/* Choosing reads the trace, which only one thread may. */
static int add_trial(struct batch *batch, struct frs_fix *fix, enum frs_estimate estimate)
{
    int err = 0;
    for (size_t i = 0; !err && fix && i < fix->change_count; i++) {
        struct frs_change *change = &batch->advice->changes.changes.items[fix->changes[i]];
        err = change->calls ? 0 : frs_change_choose(change, batch->advice->analysis->schedule);
    }
    return err ? err
               : frs_vec_push(&batch->trials, (struct trial){fix, estimate, .has_outcome = false});
}

static int run_trial(size_t index, struct frs_watcher watcher, void *context)
{
    (void)watcher;
    const struct batch *batch = context;
    struct trial *trial = &batch->trials.items[index];
    struct frs_fix *fix = trial->fix;
    struct frs_change changes[FRS_MOST_FIX_CHANGES];
    struct frs_effect effects[FRS_MOST_FIX_CHANGES] = {0};
    struct frs_what_if what_if = {{changes, fix ? fix->change_count : 0, 0}};
    for (size_t i = 0; fix && i < fix->change_count; i++)
        changes[i] = batch->advice->changes.changes.items[fix->changes[i]];
    int err = frs_predict(&batch->advice->reference, fix ? &what_if : NULL, trial->estimate,
                          effects, &trial->outcome);
    trial->has_outcome = !err;
    for (size_t i = 0; fix && trial->estimate == FRS_ESTIMATE_LIKELY && i < fix->change_count; i++)
        fix->obstacle = effects[i].obstructed_count ? effects[i].obstacle : fix->obstacle;
    return fix && (err == -ENOENT || err == -E2BIG) ? 0 : err;
}

static int run_batch(struct batch *batch)
{
    return frs_run_tasks(&(struct frs_tasks){
        batch->trials.count, (size_t)batch->advice->analysis->schedule->node_count * BYTES_PER_NODE,
        run_trial, .context = batch});
}

int frs_simulate_fixes(struct frs_advice *advice, struct frs_fix *const *fixes, size_t count)
{
    struct batch batch = {.advice = advice};
    bool lacks_plain = !advice->has_plain;
    int err = 0;
    for (size_t i = 0; !err && i < count; i++) {
        fixes[i]->obstacle = FRS_NONE;
        err = add_trial(&batch, fixes[i], FRS_ESTIMATE_LIKELY);
    }
    err = err || !lacks_plain ? err : add_trial(&batch, NULL, FRS_ESTIMATE_LIKELY);
    err = err ? err : run_batch(&batch);
    const struct trial *trials = batch.trials.items;
    if (!err && lacks_plain)
        advice->reference.plain = trials[count].outcome;
    advice->has_plain |= !err;
    for (size_t i = 0; !err && advice->has_times && i < count; i++)
        fixes[i]->step_ns =
            (trials[i].has_outcome ? trials[i].outcome : advice->reference.plain).step_ns;
    frs_vec_free(&batch.trials);
    return err;
}

int frs_simulate_ranges(struct frs_advice *advice, struct frs_fix *const *fixes, size_t count)
{
    struct batch batch = {.advice = advice};
    int err = 0;
    for (size_t i = 0; !err && i < count; i++)
        err = add_trial(&batch, fixes[i], FRS_ESTIMATE_LOW)
                  ?: add_trial(&batch, fixes[i], FRS_ESTIMATE_HIGH);
    err = err ? err : run_batch(&batch);
    for (size_t i = 0; !err && i < count; i++) {
        const struct trial *low = &batch.trials.items[2 * i], *high = low + 1;
        struct frs_outcome likely = {.step_ns = fixes[i]->step_ns};
        struct frs_outcome_range range = {low->has_outcome ? low->outcome : advice->reference.plain,
                                          high->has_outcome ? high->outcome
                                                            : advice->reference.plain};
        frs_widen_range(&advice->reference, likely, &range);
        fixes[i]->low_ns = range.low.step_ns;
        fixes[i]->high_ns = range.high.step_ns;
    }
    frs_vec_free(&batch.trials);
    return err;
}
