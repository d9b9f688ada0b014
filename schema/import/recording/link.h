/* Orders the rows, counts their times from the earliest, and joins them to their calls. */
#pragma once

#include "schema/import/recording/recording.h"

void frs_recording_link(struct frs_recording *recording);
