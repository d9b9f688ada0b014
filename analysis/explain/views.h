/*
 * The derived tables of a whole trace. Its processes are analysed one at a time, on all jobs, and
 * only their rows meet. Loading a process costs more than most tables do, so each pass derives all
 * the tables that are wanted by then. A trace of one process keeps its analysis between passes.
 */
#pragma once

#include "analysis/explain/derived.h"

enum {
    FRS_MOST_VIEWS = 32
};

/* Set `whole.trace` and zero the rest. The focus may be set before the first table is derived. */
struct frs_views {
    struct frs_analysis whole; /* it has the tables' texts, whether or not it is open */
    bool has_focus, wants_steady;
    struct frs_part part; /* with its rank resolved */

    struct frs_peers peers;
    struct frs_view_table {
        bool is_wanted, is_derived;
        struct frs_derivation rows;
    } tables[FRS_MOST_VIEWS]; /* as in frs_derived_tables */
};

/* Does nothing the second time. */
int frs_views_derive(struct frs_views *views, size_t table);
/* Opens and focuses the analysis of all processes at once, as a picture of them needs. */
int frs_views_open_whole(struct frs_views *views);
/* Frees all but the trace. */
void frs_views_close(struct frs_views *views);
