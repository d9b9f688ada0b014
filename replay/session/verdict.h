/* What there is to say about a replay, before it and after it. */
#pragma once

#include "replay/session/result.h"

/* Lists the calls that cannot be replayed, and what the trace lacks or the graph had to guess. */
int frs_warn_of_gaps(struct frs_replay_result *result);

/* Adds a finding if an edge broke. Returns whether one did. */
bool frs_judge_edges(struct frs_replay_result *result);
/*
 * Adds a finding for each figure that is off the baseline's, or with none the recording's, by more
 * than this share of it and more than the noise. Returns whether any is.
 */
bool frs_judge_figures(struct frs_replay_result *result, double tolerance);

/* Says what the result rests on, and what it cannot show. */
void frs_note_limits(struct frs_replay_result *result, bool is_check);
