/*
 * Finds ops whose times cannot be true, as when ROCm gives a kernel of 100 us a duration of 1.5 s.
 *
 * An op is over when the first sync that waits for it returns. The GPU's clock may be off from the
 * host's by any amount, so an end after that proves nothing by itself. Either of these does:
 *
 * - It lasts longer than the whole time from its launch to that return.
 * - It ends well after both that return and the end of the op launched next on its stream. With no
 *   sync, the end of the process's last call stands for the return.
 */
#pragma once

#include "schema/import/recording/recording.h"

/* Of a recording that is linked. They are marked and counted, and lose their times. */
void frs_recording_clear_impossible_times(struct frs_recording *recording);
