/* The figures that pages share. Each has its heading, and is left out if it has nothing to show. */
#pragma once

#include "analysis/advise/fix.h"
#include "analysis/report/report.h"

enum {
    FRS_MOST_RUNS = 2
};

/* One run, or a base and a new one, which are drawn to the same scale. */
struct frs_drawn_runs {
    const struct frs_report *reports[FRS_MOST_RUNS];
    size_t count;
};

static inline const char *frs_run_label(const struct frs_drawn_runs *runs, size_t index)
{
    return runs->count == 1 ? "" : index ? "new" : "base";
}

int frs_draw_step_times(FILE *out, const struct frs_drawn_runs *runs);
/* Where a step goes, and then the ranks side by side. */
int frs_draw_breakdown(FILE *out, const struct frs_drawn_runs *runs);
/* A typical step of each run. */
int frs_draw_typical_steps(FILE *out, const struct frs_drawn_runs *runs);
/* A typical step as recorded, and as simulated with the best fix. */
int frs_draw_best_fix(FILE *out, struct frs_advice *advice);
