/*
 * What happens in the gaps between a thread's pieces of work: waits, and polls that spare them.
 * A gap is known by the run before it. The one before a thread's first work has its first run.
 */
#pragma once

#include "analysis/gate/diff/full_outline.h"

/* How a run of work was settled by the end of a gap. */
enum frs_settling {
    FRS_UNRECORDED, /* no event stands for it, so it cannot be */
    FRS_UNSETTLED,
    FRS_SYNCED, /* the host waits for it in the gap, before any poll has seen it finish */
    FRS_POLLED,
    FRS_WAITED, /* only a stream waits for it */
};

/* The gap of a thread in which a call, of any thread, lies. FRS_NONE if the thread does nothing. */
uint32_t frs_gap_at(const struct frs_full_outline *full, uint32_t thread, uint32_t call);
/* The item of the work that ends it; FRS_NONE if none does. */
uint32_t frs_item_after_gap(const struct frs_full_outline *full, uint32_t gap);

/* The run that a wait, a sync or a poll is for; FRS_NONE if it is not known. */
uint32_t frs_awaited_run(const struct frs_full_outline *full, uint32_t call);
/* The run that a key means at a gap after its item; FRS_NONE if the key does not apply there. */
uint32_t frs_settled_run(const struct frs_full_outline *full, const struct frs_settled_key *key,
                         uint32_t gap);
/* The reverse. */
struct frs_settled_key frs_settled_key(const struct frs_full_outline *full, uint32_t gap,
                                       uint32_t source);

enum frs_settling frs_settling_of(const struct frs_full_outline *full, uint32_t gap,
                                  uint32_t source);
/* Prepares the above. */
int frs_index_gaps(struct frs_full_outline *full);
