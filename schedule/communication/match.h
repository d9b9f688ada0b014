/*
 * Finds each communication kernel's peers on the other ranks, a channel at a time.
 *
 * A run is what one device has of a channel in one window. A channel's first run founds a series.
 * Each other run joins the series nearest to it in time that does not have its rank yet, or else
 * founds its own. So different cycles of a profiler, and different runs of a job, are kept apart.
 * Within a series, peers have:
 *
 * 1. the same sequence number, if the source gives one; or else
 * 2. the same index in their runs. Recordings need not begin at the same collective, so a run is
 *    first shifted against the founder's, if that makes most of them end together.
 *
 * Sends and receives that name no peer go the same way if every run is equally long, as for an
 * all-to-all. Otherwise peers are just those that end together.
 *
 * The second way is certain only in Freshet's own recording of a whole run, with its communicators
 * known. Anywhere else it is a guess, as is the last. Shifting assumes that the clocks agree.
 */
#pragma once

#include "schedule/communication/channels.h"

/* Sets each op's group. They may be left in another order. */
int frs_match_channels(const struct frs_trace *trace, struct frs_channel_ops *ops);
