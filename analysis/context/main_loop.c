#include "analysis/context/main_loop.h"

#include <inttypes.h>

bool frs_focus_has_step(const struct frs_analysis *analysis, uint32_t step)
{
    return analysis->steps->steps.items[step].phase == FRS_PHASE_STEADY &&
           frs_time_set_meets(&analysis->focus.all, analysis->step_times[step]);
}

/* False if the focus has none of its steady steps. */
static bool choose_steps(const struct frs_analysis *analysis, struct frs_main_loop *chosen)
{
    const struct frs_loop *loop = chosen->loop;
    int64_t least_distance_ns = INT64_MAX, longest_ns = -1;
    for (uint32_t step = loop->first_step; step < loop->first_step + loop->step_count; step++) {
        if (!frs_focus_has_step(analysis, step))
            continue;
        int64_t ns = analysis->step_times[step].end_ns - analysis->step_times[step].start_ns;
        if (imaxabs(ns - chosen->median_ns) <= least_distance_ns) {
            least_distance_ns = imaxabs(ns - chosen->median_ns);
            chosen->typical = step;
        }
        if (ns > longest_ns) {
            longest_ns = ns;
            chosen->slowest = step;
        }
    }
    return longest_ns > 0;
}

int frs_find_main_loop(struct frs_analysis *analysis, struct frs_main_loop *out)
{
    *out = (struct frs_main_loop){0};
    int64_t process_id = analysis->part ? analysis->part->process_id : analysis->focus.process_id;
    int err = frs_analysis_open_steps(analysis);
    for (uint32_t i = 0; !err && i < analysis->steps->loops.count; i++) {
        const struct frs_loop *loop = &analysis->steps->loops.items[i];
        if (!loop->is_main || (process_id && process_id != loop->process_id))
            continue;
        struct frs_step_time time = {0};
        err = frs_loop_time(analysis->steps, i, analysis->step_times, &time);
        struct frs_main_loop candidate = {.loop = loop, .median_ns = time.median_ns};
        if (!err && time.median_ns > out->median_ns && choose_steps(analysis, &candidate))
            *out = candidate;
    }
    return err;
}
