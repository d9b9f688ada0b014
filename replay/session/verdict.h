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

/* If the plain replay misses the recording by more than noise, puts that before all other findings.
 */
void frs_note_plain_error(struct frs_replay_result *result, double error);

/* What each change did, and what the what-if assumed about the host. */
void frs_note_changes(struct frs_replay_result *result, const struct frs_predictor *predictor,
                      const struct frs_what_if *what_if, const struct frs_effect *effects);
