/* Compares a run with the outline of an earlier one. */
#pragma once

#include "analysis/gate/diff/align.h"
#include "analysis/gate/diff/occurrences.h"
#include "analysis/gate/findings.h"
#include "schedule/graph/order.h"

/* A workload of the new run, and its counterpart. */
struct frs_workload_pair {
    uint32_t base;      /* FRS_NONE if it has none */
    bool is_comparable; /* they are of one kind, so their counts can be compared */
    double ratio;       /* how many times as often it launches the kernels that they share */
    double scale;       /* how many of the base's steps one of its own is */
    enum frs_severity launch_cause; /* of a finding that explains why it launches more */
};

struct frs_comparison {
    struct frs_diff_side base, new;
    struct frs_full_outline *full; /* of the new run */
    struct frs_findings *findings;
    struct frs_workload_pair *pairs; /* for each workload of the new run */
    /* Something that held work up is gone, so some order is expected to go too. */
    bool has_lost_stall;
    struct frs_map replacing_syncs;     /* by call, its item: new, but no further stall */
    struct frs_map causes;              /* see causes.h */
    struct frs_map needed_waits, races; /* see memory.c */
    bool knows_races;
    struct frs_map repeated_calls;       /* see repeats.h */
    enum frs_severity move_cause;        /* of a finding that collectives left the backward pass */
    bool has_earlier_collectives;        /* some have moved into that pass, with their waits */
    bool has_fewer_collectives;          /* for the same work, and all still have their waits */
    bool has_more_collectives;           /* for the same work, and most are overlapped */
    struct frs_groups settled_by_source; /* the base's `settled` facts */
    FRS_VEC(uint32_t) spared_calls; /* the new run's waits that polls spared the base, in order */
};

/* Adds what `diff` finds, bar budgets. */
int frs_compare(const struct frs_outline *base, struct frs_full_outline *full,
                struct frs_findings *findings);

/* Whether the base's loops went on for long enough to have such a run of a matched item. */
bool frs_base_reaches(const struct frs_comparison *comparison, uint32_t run);

/* From here on, a baseline's counts cannot show whether its loop was long enough for an edge. */
enum {
    FRS_FAR_BACK = FRS_MANY - 1
};
/* Whether one item directly follows the other, from at least `min_back` runs back. */
bool frs_has_order(const struct frs_outline *outline, uint32_t from, uint32_t to,
                   uint32_t min_back);
/* Whether the other side plainly has an edge wherever this one does. `theirs` may be NULL. */
bool frs_order_is_kept(const struct frs_fact *ours, const struct frs_fact *theirs);
