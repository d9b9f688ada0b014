/* The loop that stands for a run in a picture, and the steps that stand for the loop. */
#pragma once

#include "analysis/context/analysis.h"

struct frs_main_loop {
    const struct frs_loop *loop; /* NULL if the focus has none */
    int64_t median_ns;
    uint32_t typical, slowest; /* of its steady steps in the focus, among frs_steps.steps */
};

/* Of the processes in the part or the focus, the main loop whose steps are slowest. */
int frs_find_main_loop(struct frs_analysis *analysis, struct frs_main_loop *out);

bool frs_focus_has_step(const struct frs_analysis *analysis, uint32_t step);
