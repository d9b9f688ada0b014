#include "schema/import/recording/impossible.h"

#include "common/clock.h"

/* For the clocks' steps and drift, and for launches that may overlap the one before. */
#define SLACK_NS FRS_NS_PER_MS
#define SLACK_PERCENT 5

/* Of one stream, or one device. Calls are taken from the last, so these are the ones that follow.
 */
struct later {
    const struct frs_recorded_call *sync;
    const struct frs_recorded_op *op;
};

struct checker {
    struct frs_recording *recording;
    struct later *streams, *devices; /* by id */
    struct frs_map lone_devices;     /* a process, to its device; 0 if it has several contexts */
    int64_t last_call_ns;
    int64_t count, worst_ns;
};

static void see_sync(struct checker *checker, const struct frs_recorded_call *call)
{
    const struct frs_recording *recording = checker->recording;
    enum frs_action action = recording->apis.items[call->api].api.action;
    int64_t process = recording->threads.items[call->thread - 1].process_id;
    if (call->blocking != 1 || call->end_ns == FRS_NULL)
        return;
    if (action == FRS_ACTION_STREAM_SYNC && call->stream)
        checker->streams[call->stream].sync = call;
    int64_t device = call->context ? recording->contexts.items[call->context - 1].device
                                   : frs_map_get(&checker->lone_devices, process, 0);
    if (action == FRS_ACTION_DEVICE_SYNC && device)
        checker->devices[device].sync = call;
}

/* Another thread's sync may have begun before the launch reached the device. */
static int64_t return_ns(const struct frs_recorded_call *sync,
                         const struct frs_recorded_call *launch)
{
    return sync && sync->start_ns >= launch->end_ns ? sync->end_ns : INT64_MAX;
}

static bool is_impossible(const struct checker *checker, const struct frs_recorded_op *op,
                          const struct frs_recorded_call *launch)
{
    const struct frs_recorded_location *location =
        &checker->recording->locations.items[op->location];
    const struct later *stream = &checker->streams[location->stream];
    int64_t over_ns = FRS_MIN(return_ns(stream->sync, launch),
                              return_ns(checker->devices[location->device].sync, launch));
    int64_t duration_ns = op->end_ns - op->start_ns;
    if (over_ns != INT64_MAX && duration_ns - (over_ns - launch->start_ns) >
                                    SLACK_NS / 10 + duration_ns / 100 * SLACK_PERCENT)
        return true;
    over_ns = over_ns == INT64_MAX ? checker->last_call_ns : over_ns;
    return location->stream && stream->op &&
           op->end_ns - FRS_MAX(over_ns, stream->op->end_ns) > SLACK_NS;
}

/* The ops of one call. Those of a graph are shown on one stream, but need not follow each other. */
static void check_ops(struct checker *checker, struct frs_recorded_op *ops, size_t count)
{
    const struct frs_recording *recording = checker->recording;
    for (struct frs_recorded_op *op = ops; op < ops + count; op++) {
        if (op->end_ns == FRS_NULL ||
            !is_impossible(checker, op, &recording->calls.items[op->call - 1]))
            continue;
        checker->count++;
        checker->worst_ns = FRS_MAX(checker->worst_ns, op->end_ns - op->start_ns);
        op->has_impossible_times = true;
        op->start_ns = op->end_ns = FRS_NULL;
    }
    for (struct frs_recorded_op *op = ops; op < ops + count; op++) {
        if (op->end_ns != FRS_NULL)
            checker->streams[recording->locations.items[op->location].stream].op = op;
    }
}

/* Calls are in order of process and time, and ops in order of process and call. */
static void check_calls(struct checker *checker)
{
    struct frs_recording *recording = checker->recording;
    struct frs_recorded_op *ops = recording->ops.items;
    size_t end = recording->ops.count;
    int64_t process = 0;
    for (size_t id = recording->calls.count; id > 0; id--) {
        const struct frs_recorded_call *call = &recording->calls.items[id - 1];
        if (process != recording->threads.items[call->thread - 1].process_id)
            checker->last_call_ns = 0;
        process = recording->threads.items[call->thread - 1].process_id;
        checker->last_call_ns = FRS_MAX(checker->last_call_ns, call->end_ns);
        while (end > 0 && !ops[end - 1].call)
            end--;
        size_t count = 0;
        for (; end > 0 && (size_t)ops[end - 1].call == id; end--)
            count++;
        if (count)
            check_ops(checker, ops + end, count);
        see_sync(checker, call);
    }
}

void frs_recording_clear_impossible_times(struct frs_recording *recording)
{
    struct checker checker = {
        .recording = recording,
        .streams = calloc(recording->streams.count + 1, sizeof *checker.streams),
        .devices = calloc(recording->devices.count + 1, sizeof *checker.devices)};
    frs_vec_each(context, &recording->contexts) {
        int64_t process =
            recording->err ? 0 : recording->devices.items[context->device - 1].process_id;
        bool is_first = !frs_map_find(&checker.lone_devices, process);
        frs_recording_check(
            recording, frs_map_put(&checker.lone_devices, process, is_first ? context->device : 0));
    }
    if (!checker.streams || !checker.devices)
        frs_recording_check(recording, frs_fail_memory());
    else if (!recording->err)
        check_calls(&checker);
    frs_recording_note(
        recording, FRS_NOTE_UNTIMED, checker.count,
        "ops that outlast the sync or the work behind them, the longest with %.3f ms; "
        "their times cannot be true, and are NULL",
        (double)checker.worst_ns / FRS_NS_PER_MS);
    free(checker.streams);
    free(checker.devices);
    frs_map_free(&checker.lone_devices);
}
