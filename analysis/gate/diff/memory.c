#include "analysis/gate/diff/memory.h"

#include "analysis/races/races.h"
#include "analysis/races/removal.h"

enum {
    MAX_TRIALS = 16 /* each takes some passes over the graph */
};

/* The first steady call of a shape, which is one line's on one stream, speaks for the others. */
bool frs_call_protects_memory(struct frs_comparison *comparison, uint32_t call)
{
    struct frs_analysis *analysis = comparison->full->analysis;
    uintptr_t shape = (uintptr_t)frs_schedule_call(analysis->schedule, call).shape;
    if (frs_map_find(&comparison->needed_waits, shape) ||
        comparison->needed_waits.count == MAX_TRIALS ||
        frs_judged_phase(analysis, call) != FRS_PHASE_STEADY)
        return frs_map_get(&comparison->needed_waits, shape, false);
    enum frs_safety safety;
    bool orders_ops;
    int err = frs_removal_safety(analysis, &call, 1, &safety, &orders_ops)
                  ?: frs_map_put(&comparison->needed_waits, shape, safety == FRS_UNSAFE);
    comparison->findings->err = err ? err : comparison->findings->err;
    return safety == FRS_UNSAFE;
}

static uint64_t race_key(uint32_t call, uint32_t other_stream, bool is_earlier)
{
    return (uint64_t)call << 32 | other_stream << 1 | is_earlier;
}

static int list_races(struct frs_comparison *comparison)
{
    struct frs_analysis *analysis = comparison->full->analysis;
    int err = frs_analysis_open_races(analysis);
    if (err)
        return err;
    const struct frs_accessor *accessors = analysis->races->accesses.accessors.items;
    frs_vec_each(conflict, &analysis->races->conflicts) {
        if (conflict->state != FRS_UNORDERED || !conflict->is_certain ||
            accessors[conflict->later].kind != FRS_ACCESSOR_OP)
            continue;
        struct frs_scheduled_op earlier =
            frs_schedule_op(analysis->schedule, accessors[conflict->earlier].index);
        struct frs_scheduled_op later =
            frs_schedule_op(analysis->schedule, accessors[conflict->later].index);
        if (frs_map_put(&comparison->races, race_key(earlier.call, later.stream, true), true) ||
            frs_map_put(&comparison->races, race_key(later.call, earlier.stream, false), true))
            return -ENOMEM;
    }
    return 0;
}

bool frs_runs_race(struct frs_comparison *comparison, uint32_t source, uint32_t run)
{
    const struct frs_full_outline *full = comparison->full;
    int err = comparison->knows_races ? 0 : list_races(comparison);
    comparison->knows_races = true;
    comparison->findings->err = err ? err : comparison->findings->err;
    return frs_map_find(&comparison->races,
                        race_key(full->runs.items[source].call, frs_run_stream(full, run), true)) ||
           frs_map_find(&comparison->races,
                        race_key(full->runs.items[run].call, frs_run_stream(full, source), false));
}
