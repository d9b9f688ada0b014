#include "replay/execute/issue.h"

#include "replay/execute/pace.h"

static void host_function(void *duration_ns)
{
    frs_pace_op((intptr_t)duration_ns);
}

/* A copy or a set, in pieces if it is larger than the buffers. */
static int transfer(const struct frs_stage *stage, struct frs_stream stream,
                    const struct frs_planned_work *work)
{
    const struct frs_stage_device *device = &stage->devices[work->device];
    int64_t buffer_bytes = stage->plan->settings.buffer_bytes;
    int err = 0;
    frs_cpu_set_min_op_ns(work->duration_ns);
    for (int64_t left = work->bytes; left > 0 && !err; left -= buffer_bytes) {
        void *to = device->destinations[work->to];
        size_t bytes = FRS_MIN(left, buffer_bytes);
        err = work->kind == FRS_PLANNED_SET
                  ? frs_memory_zero_async(stream, to, bytes)
                  : frs_memory_copy_async(stream, to, device->sources[work->from], bytes);
    }
    frs_cpu_set_min_op_ns(0);
    return err;
}

int frs_issue_work(const struct frs_stage *stage, struct frs_stream stream,
                   const struct frs_planned_work *work)
{
    if (work->kind == FRS_PLANNED_PROXY)
        return frs_issue_proxy(&stage->devices[work->device], stream, work);
    if (work->kind == FRS_PLANNED_HOST_FN)
        return frs_stream_call(stream, host_function, (void *)(intptr_t)work->duration_ns);
    return transfer(stage, stream, work);
}

int frs_issue_other(const struct frs_stage *stage, const struct frs_step *step)
{
    struct frs_stream stream = stage->streams[step->stream];
    switch (step->kind) {
    case FRS_STEP_GRAPH:
        return frs_graph_launch(stage->graphs[step->object], stream);
    case FRS_STEP_RECORD:
        return frs_event_record(stage->events[step->object], stream);
    case FRS_STEP_WAIT:
        return frs_stream_wait_event(stream, stage->events[step->object]);
    case FRS_STEP_SYNC_EVENT:
        return frs_event_synchronize(stage->events[step->object]);
    case FRS_STEP_SYNC_STREAM:
        return frs_stream_synchronize(stream);
    case FRS_STEP_SYNC_DEVICE:
        return frs_device_synchronize(stage->devices[step->object].device);
    default:
        return 0;
    }
}
