/* Judges syncs and pageable copies by how often a step stalls. */
#pragma once

#include "analysis/gate/diff/compare.h"

struct frs_suspect_stall {
    struct frs_occurrence occurrence;
    bool is_added; /* the base lacks it there; else it comes more often */
    bool is_at_fault;
    bool is_new; /* it is reported as new, and not as more frequent */
};

/* Set `comparison`, and zero the rest. */
struct frs_stalls {
    struct frs_comparison *comparison;
    FRS_VEC(struct frs_suspect_stall) suspects;
    struct frs_map added_by_stall, added_by_workload; /* how many calls */
    struct frs_map tops_with_loss; /* of the base: those that have lost a stall */
};

/* Takes an occurrence of a SYNC or PAGEABLE fact. `is_added` is what the outlines say of it. */
int frs_stalls_consider(struct frs_stalls *stalls, const struct frs_occurrence *occurrence,
                        bool is_added);
int frs_stalls_report(struct frs_stalls *stalls);
void frs_stalls_free(struct frs_stalls *stalls);

/* The call comes after that item of the new run. */
void frs_report_new_sync(struct frs_comparison *comparison, uint32_t call, uint32_t item);
