/* Gives ids to a recording's processes, threads, events, devices, contexts and streams. */
#pragma once

#include "schema/import/recording/recording.h"

/* These find a row, or make it. `number` tells processes or threads apart. */
int32_t frs_recording_process(struct frs_recording *recording, int64_t number, int64_t pid);
int32_t frs_recording_thread(struct frs_recording *recording, int32_t process, int64_t number,
                             int64_t tid);
int32_t frs_recording_event(struct frs_recording *recording, int32_t process, int64_t native_id);
int32_t frs_recording_device(struct frs_recording *recording, struct frs_native_ids ids);
/* With `is_loose`, the device and context may be wrong, and a known one of that number wins. */
int32_t frs_recording_context(struct frs_recording *recording, struct frs_native_ids ids,
                              bool is_loose);
int32_t frs_recording_stream(struct frs_recording *recording, struct frs_native_ids ids,
                             bool is_loose);
