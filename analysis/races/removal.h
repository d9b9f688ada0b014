/* Whether order that a program has, or had, protects any memory. */
#pragma once

#include "analysis/context/analysis.h"

enum frs_safety {
    FRS_SAFE,
    /*
     * An op with unknown or inferred accesses would lose its order, or the host would no longer
     * wait for an op on pinned or managed memory, which it may touch unseen.
     */
    FRS_UNCHECKED,
    FRS_UNSAFE, /* two accesses that conflict would lose their order */
};

/*
 * What would come of it if all these waits, syncs and blocking copies waited for nothing. They are
 * numbers in the analysis's schedule. `orders_ops` says whether any op would then no longer follow
 * one that it does now. It takes a few passes over the graph for each stream.
 */
int frs_removal_safety(struct frs_analysis *analysis, const uint32_t *calls, size_t count,
                       enum frs_safety *safety, bool *orders_ops);

/*
 * For two ops that are not ordered, and were in another run: whether all the ops that lost their
 * order with them have exact accesses, and none is in a race. After frs_analysis_open_ordered().
 */
int frs_lost_order_is_harmless(struct frs_analysis *analysis, uint32_t from_op, uint32_t to_op,
                               bool *is_harmless);
