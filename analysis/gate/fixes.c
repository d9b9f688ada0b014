#include "analysis/gate/fixes.h"

#include <string.h>

#include "analysis/context/location.h"
#include "analysis/context/ordering.h"
#include "analysis/context/sites.h"

/* A download up to this size is a number or two that the host wants to look at. */
enum {
    MAX_VALUE_BYTES = 64
};

static const char upload_fix[] = "Upload from pinned memory (cudaHostAlloc, pin_memory=True) "
                                 "with an asynchronous copy (non_blocking=True).";

/* These read back how large their result is. */
static bool has_data_dependent_shape(const struct frs_analysis *analysis, uint32_t call)
{
    static const char *const operators[] = {"aten::nonzero",       "aten::index",
                                            "aten::masked_select", "unique",
                                            "aten::bincount",      "aten::repeat_interleave"};
    struct frs_operator_name around =
        frs_operator_around(analysis, frs_call_ranges(analysis, call).own);
    for (size_t i = 0; i < FRS_COUNT(operators); i++) {
        if (strstr(around.text, operators[i]))
            return true;
    }
    return false;
}

static const char *fix_for_download(const struct frs_analysis *analysis,
                                    struct frs_scheduled_op copy)
{
    if (copy.shape->bytes > MAX_VALUE_BYTES)
        return "Download to pinned memory with an asynchronous copy (non_blocking=True), and wait "
               "for its event only when the data is needed.";
    if (has_data_dependent_shape(analysis, copy.call))
        return "The size of this result depends on the data: use an operation of fixed shape, such "
               "as torch.where or a mask.";
    return "Keep the value on the GPU, or read it a step later from pinned memory.";
}

const char *frs_fix_for_pageable_copy(const struct frs_analysis *analysis, uint32_t op)
{
    struct frs_scheduled_op copy = frs_schedule_op(analysis->schedule, op);
    return copy.shape->direction == FRS_DIRECTION_DTOH ? fix_for_download(analysis, copy)
                                                       : upload_fix;
}

const char *frs_fix_for_sync(const struct frs_analysis *analysis, uint32_t call)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct frs_scheduled_call sync = frs_schedule_call(schedule, call);
    if (sync.shape->action == FRS_ACTION_FREE)
        return "Reuse the memory, or free it in stream order (cudaFreeAsync): a plain free waits "
               "for the whole device.";
    if (sync.shape->action == FRS_ACTION_FREE_HOST)
        return "Keep the pinned buffer and reuse it: freeing one waits for the whole device.";
    uint32_t work = sync.op_count ? call : frs_work_before(schedule, call);
    if (work != FRS_NONE) {
        struct frs_scheduled_op op =
            frs_schedule_op(schedule, frs_schedule_call(schedule, work).first_op);
        if (op.shape->direction == FRS_DIRECTION_DTOH)
            return fix_for_download(analysis, op);
        if (op.shape->direction == FRS_DIRECTION_HTOD)
            return upload_fix;
    }
    if (sync.op_count)
        return "Use the asynchronous form of this call, on a stream.";
    if (sync.shape->action == FRS_ACTION_EVENT_SYNC)
        return "Wait for an earlier step's event, or make a stream wait for this one instead.";
    return "Remove it: work on one stream is in order already, and another stream can wait for an "
           "event.";
}
