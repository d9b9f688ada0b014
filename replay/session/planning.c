#include "replay/session/planning.h"

#include "common/clock.h"
#include "common/duration.h"
#include "schedule/simulate/latency.h"

/* Without --timeout: the longest replay, and what the watchdog allows beyond ten times its due. */
#define LONGEST_REPLAY_NS (600 * FRS_NS_PER_S)
#define SET_UP_NS (120 * FRS_NS_PER_S)
/* What is kept of the idle time before the first launch. */
#define LEAD_IN_NS (10 * FRS_NS_PER_MS)

/* The simulator tells how long the replay should take, and how much of its start is idle. */
static int set_times(const struct frs_replay_result *result, int64_t timeout_ns,
                     struct frs_plan_settings *settings)
{
    const struct frs_schedule *schedule = result->schedule;
    struct frs_simulation simulation;
    int err = frs_simulate(schedule, result->model, NULL, &simulation);
    if (err)
        return err;
    int64_t first_ns = FRS_MAX_TIME_NS, last_ns = 0;
    for (uint32_t number = 0; number < schedule->node_count; number++) {
        struct frs_node node = frs_schedule_node(schedule, number);
        if (node.kind != FRS_NODE_CALL)
            last_ns = FRS_MAX(last_ns, frs_times_get(simulation.times, number).end_ns);
        if (node.kind != FRS_NODE_OP)
            continue;
        uint32_t from =
            node.call == FRS_NONE ? number : frs_schedule_call(schedule, node.call).node;
        first_ns = FRS_MIN(first_ns, FRS_MAX(frs_times_get(simulation.times, from).start_ns, 0));
    }
    frs_times_free(simulation.times);
    settings->skip_ns = FRS_MAX(first_ns - LEAD_IN_NS, 0);
    int64_t due_ns = last_ns - settings->skip_ns;
    int64_t limit_ns = timeout_ns ? timeout_ns : LONGEST_REPLAY_NS;
    if (due_ns > limit_ns)
        return frs_fail(-E2BIG,
                        "the replay would take %s, and the limit is %s; raise --timeout, choose a "
                        "part with --range, --from or --until, or use --device sim",
                        frs_duration(due_ns).text, frs_duration(limit_ns).text);
    settings->timeout_ns = timeout_ns ? timeout_ns : SET_UP_NS + 10 * due_ns;
    return 0;
}

static void find_staging(const struct frs_replay_result *result, int64_t *by_op)
{
    const struct frs_schedule *schedule = result->schedule;
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        struct frs_node node = frs_schedule_node(schedule, op.node);
        struct frs_edge any = {.reason = FRS_REASON_STREAM};
        int64_t ns = result->model->devices[frs_device_slot(schedule, op.device)].staging_ns;
        by_op[number] =
            frs_latency_of(schedule, &node, any) == FRS_LATENCY_STAGING ? FRS_MAX(ns, 0) : 0;
    }
}

int frs_make_plan(const struct frs_runs_options *options, const struct frs_replay_result *result,
                  struct frs_plan *plan)
{
    const struct frs_schedule *schedule = result->schedule;
    struct frs_plan_options plan_options = {.target = options->target,
                                            .times_copies = options->times_copies};
    int64_t *staging_ns = calloc(schedule->op_count, sizeof *staging_ns);
    int64_t *solo_ns = calloc(schedule->op_count, sizeof *solo_ns);
    int err = staging_ns && solo_ns ? 0 : frs_fail_memory();
    if (!err && (result->is_on_cpu || options->times_copies)) {
        find_staging(result, staging_ns);
        plan_options.staging_ns = staging_ns;
    }
    if (!err && options->has_footprint) {
        err = frs_solo_durations(schedule, solo_ns);
        plan_options.solo_ns = solo_ns;
    }
    if (!err)
        err = frs_plan_build(schedule, &plan_options, plan);
    free(staging_ns);
    free(solo_ns);
    return err ? err : set_times(result, options->timeout_ns, &plan->settings);
}
