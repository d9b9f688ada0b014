#include "replay/session/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/duration.h"
#include "common/map.h"
#include "schedule/graph/measures.h"
#include "schedule/what_if/capture.h"
#include "schema/names.h"

enum {
    /* Latencies closer than this are the same, as far as the clocks can tell. */
    CLOCK_NOISE_NS = 1000,
    /* An overlap below this part of the span is judged as if it were that large. */
    SMALL_OVERLAP_DIVISOR = 10,
};
#define TOO_HOST_BOUND 0.5

struct defect {
    const char *api, *reason;
    size_t calls;
};

static int list_defects(struct frs_replay_result *result)
{
    const struct frs_schedule *schedule = result->schedule;
    FRS_VEC(struct defect) defects = {0};
    struct frs_map numbers = {0};
    int err = 0;
    for (uint32_t number = 0; number < schedule->call_count && !err; number++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, number);
        if (!call.defect)
            continue;
        uint64_t key = frs_hash_mix((uintptr_t)call.defect, call.shape->api);
        const int64_t *known = frs_map_find(&numbers, key);
        if (known && defects.items) {
            defects.items[*known].calls++;
        } else if (!(err = frs_map_put(&numbers, key, defects.count))) {
            const char *api = frs_trace_text(schedule->trace, call.shape->api);
            err = frs_vec_push(&defects, (struct defect){api ? api : "a call", call.defect, 1});
        }
    }
    frs_vec_each(defect, &defects)
        frs_warn(result, "cannot be replayed as recorded: %zu x %s: %s", defect->calls, defect->api,
                 defect->reason);
    frs_vec_free(&defects);
    frs_map_free(&numbers);
    return err;
}

int frs_warn_of_gaps(struct frs_replay_result *result)
{
    struct frs_schedule_summary summary = frs_schedule_summary(result->schedule);
    if (frs_trace_is_lossy(result->schedule->trace))
        frs_warn(result, "the trace is incomplete or lost records, so work may be missing");
    if (frs_trace_is_emulated(result->schedule->trace))
        frs_warn(result, "the trace is emulated, so its times, and any replay's, are not a GPU's");
    if (summary.untimed_ops)
        frs_warn(result, "ops with no recorded times, which take none: %zu", summary.untimed_ops);
    if (summary.outside_ops)
        frs_note(result, "%zu ops around the part run too, unchanged, and are in no figure",
                 summary.outside_ops);
    if (summary.early_ops)
        frs_note(result,
                 "the trace's clocks disagree: %zu ops start before their calls, by up to %s",
                 summary.early_ops, frs_duration(summary.skew_ns).text);
    if (summary.inferred_waits || summary.inferred_syncs || summary.handovers)
        frs_note(result,
                 "inferred from timing: %zu waits, %zu syncs and %zu hand-overs between threads; "
                 "%s of the ops' %s of delay is unexplained",
                 summary.inferred_waits, summary.inferred_syncs, summary.handovers,
                 frs_duration(result->model->unexplained_ns).text,
                 frs_duration(result->model->delay_ns).text);
    if (summary.unseen_ns)
        frs_note(result, "%s of pauses stand for work that the trace lacks, and were run as such",
                 frs_duration(summary.unseen_ns).text);
    if (summary.pending_ns)
        frs_note(result,
                 "%s of pauses stand for work from before the trace, which no what-if changes",
                 frs_duration(summary.pending_ns).text);
    if (summary.full_queue_launches)
        frs_note(result, "%zu launches waited for room in the launch queue",
                 summary.full_queue_launches);
    return list_defects(result);
}

void frs_note_plain_error(struct frs_replay_result *result, double error)
{
    if (fabs(error) <= FRS_RUN_NOISE)
        return;
    frs_note(result,
             "with no change the simulator is %+.1f%% off this recording, so it misses something "
             "that matters here",
             100 * error);
    if (result->err)
        return;
    struct frs_finding caveat = result->findings.items[result->findings.count - 1];
    memmove(result->findings.items + 1, result->findings.items,
            (result->findings.count - 1) * sizeof caveat);
    result->findings.items[0] = caveat;
    result->has_caveat = true;
}

void frs_note_changes(struct frs_replay_result *result, const struct frs_predictor *predictor,
                      const struct frs_what_if *what_if, const struct frs_effect *effects)
{
    for (size_t i = 0; i < what_if->changes.count; i++) {
        enum frs_change_kind kind = what_if->changes.items[i].kind;
        if (frs_change_types[kind].counted)
            frs_note(result, "%s: %zu", frs_change_types[kind].counted, effects[i].count);
        if (effects[i].obstructed_count)
            frs_note(result, "%zu could not be captured whole: %s", effects[i].obstructed_count,
                     frs_describe_obstacle(predictor->original, effects[i].obstacle).text);
        if (kind == FRS_CHANGE_PRIORITY && !predictor->has_footprint)
            frs_warn(result, "a priority matters only when kernels contend: see --proxy footprint");
    }
    const struct frs_host_waits *waits = &predictor->host_waits;
    if (waits->spins.count)
        frs_note(result,
                 "%zu of the host's gaps end just as an op does, and were taken as spinning on it",
                 waits->spins.count);
    if (waits->paced_calls.count)
        frs_note(result,
                 "the loop keeps a period of %s whatever its work takes, and was taken as paced "
                 "from outside",
                 frs_duration(waits->period_ns).text);
}

struct op_label {
    char text[160];
};

static struct op_label label_of(const struct frs_schedule *schedule, uint32_t number)
{
    struct frs_scheduled_op op = frs_schedule_op(schedule, number);
    const char *name = frs_trace_text(schedule->trace, op.shape->name);
    char *short_name = name ? frs_short_name(name) : NULL;
    const char *kind = frs_word(&frs_op_kinds, op.shape->kind);
    struct op_label label;
    snprintf(label.text, sizeof label.text, "op %" PRId64 " (%.100s)", op.id,
             short_name ? short_name
             : kind     ? kind
                        : "unnamed");
    free(short_name);
    return label;
}

bool frs_judge_edges(struct frs_replay_result *result)
{
    const struct frs_breaks *breaks = &result->breaks;
    if (breaks->broken)
        frs_add_finding(result, FRS_SEVERITY_ERROR, "broken-edge",
                        "%s started %s before %s ended, against their %s edge",
                        label_of(result->schedule, breaks->to_op).text,
                        frs_duration(breaks->early_ns).text,
                        label_of(result->schedule, breaks->from_op).text,
                        frs_word(&frs_reasons, breaks->reason));
    return breaks->broken > 0;
}

/* How far a figure is off, if that is more than is allowed; else 0. */
static int64_t judge_figure(struct frs_replay_result *result, enum frs_figure figure,
                            double tolerance)
{
    const struct frs_replay_side *before = frs_reference_side(result), *now = &result->replayed;
    bool is_latency = figure != FRS_FIGURE_SPAN && figure != FRS_FIGURE_OVERLAP;
    int64_t before_ns = before->figures_ns[figure], now_ns = now->figures_ns[figure];
    if (before_ns == FRS_NULL || now_ns == FRS_NULL ||
        (is_latency && (!result->baseline.times || now_ns < before_ns)))
        return 0;
    int64_t basis_ns = before_ns;
    if (figure == FRS_FIGURE_OVERLAP)
        basis_ns = FRS_MAX(basis_ns, before->figures_ns[FRS_FIGURE_SPAN] / SMALL_OVERLAP_DIVISOR);
    int64_t noise_ns =
        before->spreads_ns[figure] + now->spreads_ns[figure] + (is_latency ? CLOCK_NOISE_NS : 0);
    int64_t allowed_ns = FRS_MAX((int64_t)fmin((double)basis_ns * tolerance, 4e18), noise_ns);
    int64_t off_ns = llabs(now_ns - before_ns);
    if (off_ns <= allowed_ns)
        return 0;
    frs_add_finding(result, FRS_SEVERITY_ERROR, frs_figure_name(figure),
                    "%s is %s against %s %s, and may differ by %s", frs_figure_label(figure),
                    frs_duration(now_ns).text, frs_duration(before_ns).text,
                    result->baseline.times ? "in the baseline" : "as recorded",
                    frs_duration(allowed_ns).text);
    return off_ns;
}

static int64_t first_start_ns(const struct frs_schedule *schedule, const struct frs_times *times)
{
    int64_t first_ns = FRS_MAX_TIME_NS;
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        int64_t start_ns = frs_times_get(times, frs_schedule_op(schedule, op).node).start_ns;
        first_ns = start_ns == FRS_NULL ? first_ns : FRS_MIN(first_ns, start_ns);
    }
    return first_ns;
}

/* Names the first op to start or end more than limit_ns off, counting each run from its start. */
static bool find_divergence(struct frs_replay_result *result, int64_t limit_ns)
{
    const struct frs_schedule *schedule = result->schedule;
    const struct frs_times *before = frs_reference_side(result)->times,
                           *now = result->replayed.times;
    int64_t shift_ns = first_start_ns(schedule, now) - first_start_ns(schedule, before);
    for (uint32_t number = 0; number < schedule->op_count; number++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, number);
        struct frs_interval a = frs_times_get(before, op.node), b = frs_times_get(now, op.node);
        if (a.end_ns == FRS_NULL || b.end_ns == FRS_NULL || a.start_ns == FRS_NULL ||
            b.start_ns == FRS_NULL)
            continue;
        bool starts_off = llabs(b.start_ns - a.start_ns - shift_ns) > limit_ns;
        int64_t late_ns = (starts_off ? b.start_ns - a.start_ns : b.end_ns - a.end_ns) - shift_ns;
        if (llabs(late_ns) > limit_ns) {
            result->diverged_op_id = op.id;
            frs_note(result, "the first op that diverged is %s, which %s %s %s",
                     label_of(schedule, number).text, starts_off ? "starts" : "ends",
                     frs_duration(llabs(late_ns)).text, late_ns > 0 ? "late" : "early");
            return true;
        }
    }
    return false;
}

bool frs_judge_figures(struct frs_replay_result *result, double tolerance)
{
    bool is_off = false;
    int64_t limit_ns = 0;
    for (int figure = 0; figure < FRS_FIGURE_COUNT; figure++) {
        int64_t off_ns = judge_figure(result, figure, tolerance);
        limit_ns = is_off ? limit_ns : off_ns;
        is_off |= off_ns > 0;
    }
    /* Lost overlap can be the sum of many small shifts, so the limit falls until one shows. */
    double span_ns = (double)frs_reference_side(result)->figures_ns[FRS_FIGURE_SPAN];
    limit_ns = (int64_t)fmin((double)limit_ns / 2, fmax(span_ns * tolerance, 1));
    while (limit_ns > 0 && !find_divergence(result, limit_ns))
        limit_ns /= 4;
    return is_off;
}

void frs_note_limits(struct frs_replay_result *result, bool is_check)
{
    if (result->missing_ops)
        frs_warn(result, "ops that the replay's trace has no times for: %zu", result->missing_ops);
    if (result->fixed_collectives)
        frs_note(result,
                 "the times of %zu collectives, which include waiting for peers, were held fixed "
                 "but for any --scale",
                 result->fixed_collectives);
    if (result->model->host_bound > TOO_HOST_BOUND)
        frs_warn(result,
                 "the trace is host-bound: for %.0f%% of its span the GPU had nothing to do, so a "
                 "matching span proves little",
                 100 * result->model->host_bound);
    if (is_check)
        frs_note(result, "a replay cannot see a kernel that got slower, or contention for memory "
                         "and caches; 'freshet diff' of two recordings can");
}
