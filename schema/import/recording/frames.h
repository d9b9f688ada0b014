/* Turns Python frames, which are spans of time on a thread, into the stacks of the calls inside. */
#pragma once

#include "schema/import/recording/recording.h"

void frs_recording_link_frames(struct frs_recording *recording);
