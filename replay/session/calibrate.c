#include "replay/session/calibrate.h"

#include "common/sort.h"
#include "replay/session/measure.h"

/* Round n is a launch with the call id 2n + 1 and the op id n + 1, then a sync with 2n + 2. */
enum {
    ROUNDS = 41,
    SPIN_NS = 100000,
    /* More than this is a busy machine and no overhead, and must not shorten the replay. */
    MOST_OVERHEAD_NS = 50000,
};

int frs_calibration_plan(const struct frs_plan_settings *settings, struct frs_plan *plan)
{
    *plan = (struct frs_plan){.settings = {.target = settings->target,
                                           .devices_used = 1,
                                           .timeout_ns = settings->timeout_ns}};
    struct frs_planned_stream stream = {.kind = FRS_STREAM_KIND_NONBLOCKING};
    int err = frs_vec_push(&plan->threads, 0);
    if (!err)
        err = frs_vec_push(&plan->streams, stream);
    for (uint32_t i = 0; i < ROUNDS && !err; i++) {
        struct frs_planned_work work = {
            .op_id = i + 1, .duration_ns = SPIN_NS, .blocks = 1, .threads = 1};
        err = frs_vec_push(&plan->works, work);
    }
    for (uint32_t i = 0; i < 2 * ROUNDS && !err; i++) {
        struct frs_instruction instruction = {.call_id = i + 1,
                                              .next = i + 1 < 2 * ROUNDS ? i + 1 : FRS_NONE,
                                              .object = i / 2,
                                              .kind = i % 2 ? FRS_INSTRUCTION_SYNC_STREAM
                                                            : FRS_INSTRUCTION_WORK};
        err = frs_vec_push(&plan->instructions, instruction);
    }
    return err;
}

/* An op or a call that the tracer has no times for gives no sample. */
struct samples {
    int64_t values_ns[ROUNDS];
    size_t count;
};

struct readings {
    int64_t op_end_ns[ROUNDS]; /* or FRS_NULL */
    struct samples proxy, call, wake;
};

static void add_sample(struct samples *samples, int64_t ns)
{
    if (samples->count < ROUNDS)
        samples->values_ns[samples->count++] = ns;
}

static int note_op(const void *row, void *context)
{
    const struct frs_op_row *op = row;
    struct readings *readings = context;
    if (op->source_id < 1 || op->source_id > ROUNDS || op->start_ns == FRS_NULL ||
        op->end_ns == FRS_NULL)
        return 0;
    readings->op_end_ns[op->source_id - 1] = op->end_ns;
    add_sample(&readings->proxy, op->end_ns - op->start_ns - SPIN_NS);
    return 0;
}

static int note_call(const void *row, void *context)
{
    const struct frs_call_row *call = row;
    struct readings *readings = context;
    if (call->source_id < 1 || call->source_id > 2 * ROUNDS || call->start_ns == FRS_NULL ||
        call->end_ns == FRS_NULL)
        return 0;
    int64_t op_end_ns = readings->op_end_ns[(call->source_id - 1) / 2];
    if (call->source_id % 2)
        add_sample(&readings->call, call->end_ns - call->start_ns);
    else if (op_end_ns != FRS_NULL)
        add_sample(&readings->wake, call->end_ns - op_end_ns);
    return 0;
}

static int64_t typical(struct samples *samples)
{
    int64_t median_ns = frs_quantile(samples->values_ns, samples->count, 0.5);
    return FRS_MIN(FRS_MAX(median_ns, 0), MOST_OVERHEAD_NS);
}

int frs_calibration_read(struct frs_trace *trace, struct frs_overheads *overheads)
{
    struct readings readings = {0};
    for (size_t i = 0; i < ROUNDS; i++)
        readings.op_end_ns[i] = FRS_NULL;
    int err = frs_trace_scan(trace, FRS_TABLE_OPS, note_op, &readings);
    if (!err)
        err = frs_trace_scan(trace, FRS_TABLE_CALLS, note_call, &readings);
    if (!err && readings.proxy.count == 0)
        err = frs_fail(-ENODATA, "the tracer got no times from this device, so a replay on it "
                                 "cannot be measured; run 'freshet doctor'");
    *overheads = (struct frs_overheads){.proxy_ns = typical(&readings.proxy),
                                        .call_ns = typical(&readings.call),
                                        .wake_ns = typical(&readings.wake)};
    return err;
}
