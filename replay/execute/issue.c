#include "replay/execute/issue.h"

#include "replay/execute/delay.h"

static void host_function(void *duration_ns)
{
    frs_delay_op((intptr_t)duration_ns);
}

/* A copy or a set, in pieces if it is larger than the buffers. */
static int transfer(const struct frs_plan_resources *resources, struct frs_stream stream,
                    const struct frs_planned_work *work)
{
    const struct frs_resources_device *device = &resources->devices[work->device];
    int64_t buffer_bytes = resources->plan->settings.buffer_bytes;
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

int frs_issue_work(const struct frs_plan_resources *resources, struct frs_stream stream,
                   const struct frs_planned_work *work)
{
    if (work->kind == FRS_PLANNED_PROXY)
        return frs_issue_proxy(&resources->devices[work->device], stream, work);
    if (work->kind == FRS_PLANNED_HOST_FN)
        return frs_stream_call(stream, host_function, (void *)(intptr_t)work->duration_ns);
    return transfer(resources, stream, work);
}

int frs_issue_other(const struct frs_plan_resources *resources,
                    const struct frs_instruction *instruction)
{
    struct frs_stream stream = resources->streams[instruction->stream];
    switch (instruction->kind) {
    case FRS_INSTRUCTION_GRAPH:
        return frs_graph_launch(resources->graphs[instruction->object], stream);
    case FRS_INSTRUCTION_RECORD:
        return frs_event_record(resources->events[instruction->object], stream);
    case FRS_INSTRUCTION_WAIT:
        return frs_stream_wait_event(stream, resources->events[instruction->object]);
    case FRS_INSTRUCTION_SYNC_EVENT:
        return frs_event_synchronize(resources->events[instruction->object]);
    case FRS_INSTRUCTION_SYNC_STREAM:
        return frs_stream_synchronize(stream);
    case FRS_INSTRUCTION_SYNC_DEVICE:
        return frs_device_synchronize(resources->devices[instruction->object].device);
    default:
        return 0;
    }
}
