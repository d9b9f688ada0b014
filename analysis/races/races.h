/*
 * Finds races. accesses.h loads what is done to memory, conflicts.h pairs the accesses that need an
 * order, and completion.h tells whether they have one. docs/races.md has the rules.
 */
#pragma once

#include "analysis/races/completion.h"
#include "analysis/races/conflicts.h"

struct frs_suspect_op {
    uint32_t stream, node;
};

struct frs_races {
    struct frs_accesses accesses;
    frs_conflict_list conflicts; /* judged; by stream, then by the later accessor */
    struct frs_completion completion;
    /* Ops that are inexact or in a race, by stream and in order, once removal.c has needed them. */
    FRS_VEC(struct frs_suspect_op) suspects;
};

/* Sets analysis->races, after frs_analysis_open(). Does nothing the second time. */
int frs_analysis_open_races(struct frs_analysis *analysis);
/* Accepts NULL. */
void frs_races_free(struct frs_races *races);

static inline bool frs_conflict_is_race(const struct frs_conflict *conflict)
{
    return conflict->state != FRS_ORDERED && conflict->state != FRS_EXEMPT;
}

/* The later access is to another tensor, which PyTorch's allocator gave the earlier one's memory.
 */
bool frs_conflict_is_reuse(const struct frs_races *races, const struct frs_conflict *conflict);

/* Whether PyTorch's own polls are what is meant to order it. */
bool frs_conflict_trusts_pytorch(const struct frs_analysis *analysis,
                                 const struct frs_conflict *conflict);

/* Whether a sweep of its stream shows it to be ordered. */
bool frs_sweep_orders(const struct frs_analysis *analysis, const uint32_t *ended,
                      const struct frs_conflict *conflict);

/* The call that says where an op comes from: for a graph's node, the one that was captured. */
uint32_t frs_origin_of_op(const struct frs_analysis *analysis, uint32_t op);
