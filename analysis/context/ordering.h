/* What is known to come before what, and whether a sync or a wait can hold anything up. */
#pragma once

#include "analysis/context/analysis.h"

/* frs_analysis_open(), and the orders and polls that the functions below need. */
int frs_analysis_open_ordered(struct frs_analysis *analysis);

/* What a call's thread last enqueued, if it has not made a sync since; else FRS_NONE. */
uint32_t frs_work_before(const struct frs_schedule *schedule, uint32_t call);
/* False if all that a sync or a wait is for was certain to come first anyway. */
bool frs_call_can_hold_up(struct frs_analysis *analysis, const struct frs_scheduled_call *call);

/* Whether any thread of a call's process had by then polled something that comes after a node. */
bool frs_polled_before(const struct frs_analysis *analysis, uint32_t node, uint32_t call);
/* By any edge, or by such a poll. It is for clearing findings, never for making them. */
bool frs_may_be_ordered(const struct frs_analysis *analysis, uint32_t from_op, uint32_t to_op);
