/* A trace for Perfetto: the Chrome export, with what Freshet makes of it as further tracks. */
#pragma once

#include "analysis/advise/fix.h"
#include "analysis/context/main_loop.h"
#include "analysis/export/export.h"
#include "analysis/gate/findings.h"

/* Set the first three, which are of one trace, and zero the rest. */
struct frs_view {
    struct frs_analysis *analysis;
    const struct frs_findings *findings;
    const struct frs_advice *advice;

    /* After frs_view_choose(). */
    struct frs_main_loop main;
    struct frs_time_set shown;
    bool is_whole;
    char left_out[256];          /* says what is shown of a trace that is too large; else empty */
    struct frs_interval opening; /* what to zoom to; FRS_NULL for all */
};

/* Chooses what to show of the part's window, so that about `most_events` at most are drawn. */
int frs_view_choose(struct frs_view *view, const struct frs_part *part, int64_t most_events);
int frs_view_write(struct frs_view *view, struct frs_export *export, FILE *out);
void frs_view_free(struct frs_view *view);
