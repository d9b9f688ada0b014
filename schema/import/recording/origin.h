/* Finds a recording's origin, and counts its times from there. */
#pragma once

#include "schema/import/recording/recording.h"

/* Sets the origin, and drops or clears what has no usable time. */
void frs_recording_shift_times(struct frs_recording *recording);
/* A time of the source's, from the origin; FRS_NULL if it is before that or past the limit. */
int64_t frs_recording_time(const struct frs_recording *recording, int64_t ns);
