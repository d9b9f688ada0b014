/* Fits each device's constants to a recording, and says how much of it they leave unexplained. */

#include "common/search.h"
#include "common/sort.h"
#include "common/vec.h"
#include "schedule/graph/sample.h"
#include "schedule/simulate/latency.h"

enum {
    /* An op shows one latency only if all its other edges were satisfied this much earlier. */
    CLEAR_LEAD_NS = 10000,
    /* Anything longer is not a latency, but a cause that the trace does not show. */
    MAX_LATENCY_NS = 1000000,
    /* A gap this far above the median is left out of the mean. */
    OUTLIER_NS = 20000,
    MAX_MARKERS_PASSED = 16,
};

struct copies {
    FRS_VEC(int64_t) starts;
    FRS_VEC(int64_t) ends;
};

struct evidence {
    struct frs_sample delays[FRS_LATENCY_NONE];
    struct copies copies[FRS_BUS_NONE];
};

struct fitter {
    const struct frs_schedule *schedule;
    const struct frs_times *recorded;
    struct frs_model *model;
    struct evidence **evidence; /* by device, once it has an op */
};

struct cause {
    enum frs_latency latency;
    int64_t ready_ns;
    int64_t runner_up_ns;
};

/* The edge into a node that was satisfied last. A marker on the way is looked through. */
static struct cause find_cause(const struct fitter *fitter, uint32_t node)
{
    struct cause cause = {FRS_LATENCY_NONE, FRS_NULL, FRS_NULL};
    bool is_behind_marker = false;
    for (int depth = 0; depth < MAX_MARKERS_PASSED && node != FRS_NONE; depth++) {
        struct frs_node info = frs_schedule_node(fitter->schedule, node);
        struct frs_edge last = {.from = FRS_NONE};
        int64_t last_ns = FRS_NULL;
        for (uint32_t i = 0; i < info.edge_count; i++) {
            struct frs_edge edge = frs_schedule_edge(fitter->schedule, node, i);
            int64_t ns = frs_times_get(fitter->recorded, edge.from).end_ns;
            cause.runner_up_ns = FRS_MAX(cause.runner_up_ns, FRS_MIN(ns, last_ns));
            if (ns > last_ns) {
                last = edge;
                last_ns = ns;
            }
        }
        if (last.from == FRS_NONE)
            break;
        enum frs_latency latency = frs_latency_of(fitter->schedule, &info, last);
        if (!is_behind_marker || latency != FRS_LATENCY_NONE) {
            cause.latency = latency;
            cause.ready_ns = last_ns;
        }
        is_behind_marker = last.reason == FRS_REASON_STREAM && latency != FRS_LATENCY_STAGING &&
                           frs_schedule_node(fitter->schedule, last.from).kind == FRS_NODE_MARKER;
        node = is_behind_marker ? last.from : FRS_NONE;
    }
    return cause;
}

static int observe(struct fitter *fitter, const struct frs_scheduled_op *op)
{
    struct evidence **slot = &fitter->evidence[frs_device_slot(fitter->schedule, op->device)];
    if (!*slot && !(*slot = calloc(1, sizeof **slot)))
        return frs_fail_memory();
    struct evidence *evidence = *slot;
    struct frs_interval time = frs_times_get(fitter->recorded, op->node);
    struct cause cause = find_cause(fitter, op->node);
    bool is_clear =
        cause.latency != FRS_LATENCY_NONE &&
        (cause.runner_up_ns < cause.ready_ns - CLEAR_LEAD_NS ||
         cause.latency <= FRS_LATENCY_STAGING || cause.latency == FRS_LATENCY_GRAPH_GAP);
    if (is_clear && !frs_schedule_node(fitter->schedule, op->node).gap_ns &&
        (op->call != FRS_NONE || cause.latency != FRS_LATENCY_LAUNCH) &&
        llabs(time.start_ns - cause.ready_ns) < MAX_LATENCY_NS)
        frs_sample_add(&evidence->delays[cause.latency], time.start_ns - cause.ready_ns);
    enum frs_bus direction = frs_bus_of(op->shape);
    if (direction == FRS_BUS_NONE || time.end_ns == time.start_ns)
        return 0;
    int err = frs_vec_push(&evidence->copies[direction].starts, time.start_ns);
    return err ? err : frs_vec_push(&evidence->copies[direction].ends, time.end_ns);
}

static int64_t most_copies_at_once(struct evidence *evidence)
{
    size_t most = 1;
    for (enum frs_bus direction = 0; direction < FRS_BUS_NONE; direction++) {
        struct copies *copies = &evidence->copies[direction];
        frs_vec_sort(&copies->starts, frs_compare_int64);
        frs_vec_sort(&copies->ends, frs_compare_int64);
        for (size_t started = 0, ended = 0; started < copies->starts.count; started++) {
            while (copies->ends.items[ended] <= copies->starts.items[started])
                ended++;
            most = FRS_MAX(most, started + 1 - ended);
        }
    }
    return (int64_t)most;
}

/*
 * Gaps add up along a stream, so they take the mean, less its outliers. A launch's latency is paid
 * once after each wait, and takes the median.
 */
static void fit_latencies(struct frs_device_constants *constants, struct evidence *evidence)
{
    struct frs_sample *delays = evidence->delays;
    for (enum frs_latency i = 0; i < FRS_LATENCY_NONE; i++) {
        int64_t fallback =
            i > FRS_LATENCY_STREAM_GAP ? constants->stream_gap_ns : constants->launch_ns;
        int64_t ns =
            frs_sample_quantile(&delays[i], 0.5, i == FRS_LATENCY_STREAM_GAP ? 0 : fallback);
        if (i == FRS_LATENCY_STAGING)
            ns = frs_sample_mean(&delays[i], 2 * ns, ns);
        if (i == FRS_LATENCY_STREAM_GAP || i == FRS_LATENCY_GRAPH_GAP)
            ns = frs_sample_mean(&delays[i], ns + OUTLIER_NS, ns);
        *frs_latency_field(constants, i) = i >= FRS_LATENCY_BLOCKING_COPY ? FRS_MAX(ns, 0) : ns;
    }
}

static void fit_device(struct fitter *fitter, uint32_t slot)
{
    const struct frs_schedule *schedule = fitter->schedule;
    struct frs_device_constants *constants = &fitter->model->devices[slot];
    constants->queue_depth = schedule->queue_depths[slot];
    if (!fitter->evidence[slot])
        return;
    fit_latencies(constants, fitter->evidence[slot]);
    int64_t engines = most_copies_at_once(fitter->evidence[slot]);
    if (slot == schedule->device_count || frs_device_is_cpu(&schedule->list, slot))
        return;
    constants->copy_engines = engines;
    constants->has_one_connection =
        frs_process_setting(schedule->trace, schedule->devices[slot].process_id,
                            "CUDA_DEVICE_MAX_CONNECTIONS") == 1;
}

/* The latest end of a copy in the same direction, by a time. */
static int64_t engine_free_time(const struct fitter *fitter, const struct frs_scheduled_op *op,
                                int64_t by_ns)
{
    enum frs_bus direction = frs_bus_of(op->shape);
    const struct evidence *evidence =
        fitter->evidence[frs_device_slot(fitter->schedule, op->device)];
    if (direction == FRS_BUS_NONE || !evidence)
        return FRS_NULL;
    const int64_t *ends = evidence->copies[direction].ends.items;
    size_t low = FRS_COUNT_LEADING(i, evidence->copies[direction].ends.count, ends[i] <= by_ns);
    return low ? ends[low - 1] : FRS_NULL;
}

/* An op's delay runs from when its own stream and its launch would have let it start. */
static void account_for_delay(struct fitter *fitter, const struct frs_scheduled_op *op,
                              int64_t launch_ns, int64_t *stream_end_ns)
{
    struct frs_model *model = fitter->model;
    struct frs_interval time = frs_times_get(fitter->recorded, op->node);
    struct cause cause = find_cause(fitter, op->node);
    int64_t free_ns = FRS_MAX(launch_ns, *stream_end_ns);
    *stream_end_ns = FRS_MAX(*stream_end_ns, time.end_ns);
    if (cause.latency == FRS_LATENCY_NONE || free_ns == FRS_NULL || time.start_ns <= free_ns)
        return;
    struct frs_device_constants *constants =
        &model->devices[frs_device_slot(fitter->schedule, op->device)];
    int64_t due_ns = cause.ready_ns + *frs_latency_field(constants, cause.latency);
    int64_t engine_ns = engine_free_time(fitter, op, time.start_ns);
    due_ns = FRS_MAX(FRS_MAX(due_ns, free_ns), engine_ns);
    model->delay_ns = frs_add_capped(model->delay_ns, time.start_ns - free_ns);
    model->unexplained_ns =
        frs_add_capped(model->unexplained_ns, FRS_MAX(time.start_ns - due_ns, 0));
}

static int judge_fit(struct fitter *fitter)
{
    const struct frs_schedule *schedule = fitter->schedule;
    int64_t *stream_ends = malloc((schedule->stream_count + 1) * sizeof *stream_ends);
    if (!stream_ends)
        return frs_fail_memory();
    for (uint32_t i = 0; i < schedule->stream_count; i++)
        stream_ends[i] = FRS_NULL;
    struct frs_interval span = {INT64_MAX, FRS_NULL};
    int64_t starved_ns = 0;
    for (uint32_t i = 0; i < schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        if (op.is_untimed || op.stream == FRS_NONE)
            continue;
        struct frs_interval time = frs_times_get(fitter->recorded, op.node);
        int64_t launch_ns = FRS_NULL;
        if (op.call != FRS_NONE)
            launch_ns =
                frs_times_get(fitter->recorded, frs_schedule_call(schedule, op.call).node).end_ns;
        account_for_delay(fitter, &op, launch_ns, &stream_ends[op.stream]);
        int64_t queued_ns = FRS_MIN(launch_ns, time.start_ns);
        if (span.end_ns != FRS_NULL && queued_ns > span.end_ns)
            starved_ns += queued_ns - span.end_ns;
        span = (struct frs_interval){FRS_MIN(span.start_ns, time.start_ns),
                                     FRS_MAX(span.end_ns, time.end_ns)};
    }
    if (span.end_ns > span.start_ns)
        fitter->model->host_bound = (double)starved_ns / (double)(span.end_ns - span.start_ns);
    free(stream_ends);
    return 0;
}

int frs_model_fit(const struct frs_schedule *schedule, struct frs_model *out)
{
    size_t slots = (size_t)schedule->device_count + 1;
    *out = (struct frs_model){.devices = calloc(slots, sizeof *out->devices)};
    struct fitter fitter = {schedule, frs_schedule_recorded(schedule), out,
                            calloc(slots, sizeof *fitter.evidence)};
    int err = out->devices && fitter.evidence ? 0 : frs_fail_memory();
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, i);
        if (!op.is_untimed && op.stream != FRS_NONE)
            err = observe(&fitter, &op);
    }
    for (size_t i = 0; !err && i < slots; i++)
        fit_device(&fitter, i);
    err = err ? err : judge_fit(&fitter);
    for (size_t i = 0; fitter.evidence && i < slots; i++) {
        for (enum frs_bus direction = 0; fitter.evidence[i] && direction < FRS_BUS_NONE;
             direction++) {
            frs_vec_free(&fitter.evidence[i]->copies[direction].starts);
            frs_vec_free(&fitter.evidence[i]->copies[direction].ends);
        }
        free(fitter.evidence[i]);
    }
    free(fitter.evidence);
    if (err)
        frs_model_free(out);
    return err;
}

void frs_model_free(struct frs_model *model)
{
    free(model->devices);
    model->devices = NULL;
}
