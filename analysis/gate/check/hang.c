/*
 * Hangs: calls that never returned, work that never ended, and ranks that the others wait for.
 * A healthy program that was killed also leaves open calls, but has not been in them for long.
 */
#include <inttypes.h>
#include <string.h>

#include "analysis/gate/rules.h"
#include "analysis/output/text.h"
#include "common/clock.h"
#include "schedule/graph/collectives.h"
#include "schedule/graph/order.h"

#define DEFAULT_PATIENCE_NS (200 * FRS_NS_PER_MS)

struct search {
    struct frs_findings *findings;
    int64_t end_ns;      /* when the tracer last looked; FRS_NULL if it does not say */
    int64_t patience_ns; /* what has been open for less is taken to be merely slow */
    bool is_stalled;     /* the tracer saw for itself that nothing moved */
    bool has_hung_call;
};

static int64_t age_of(const struct search *search, uint32_t call)
{
    int64_t start_ns = frs_call_times(search->findings->analysis, call).start_ns;
    return search->end_ns == FRS_NULL || start_ns == FRS_NULL ? FRS_NULL
                                                              : search->end_ns - start_ns;
}

static bool is_overdue(const struct search *search, uint32_t call)
{
    int64_t age_ns = age_of(search, call);
    return search->is_stalled || age_ns == FRS_NULL || age_ns >= search->patience_ns;
}

static int64_t longest_sync_ns(const struct frs_analysis *analysis)
{
    int64_t longest_ns = 0;
    for (uint32_t index = 0; index < analysis->schedule->call_count; index++) {
        struct frs_interval times = frs_call_times(analysis, index);
        struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
        if (frs_call_is_sync(&call) && !call.is_unreturned && times.end_ns != FRS_NULL)
            longest_ns = FRS_MAX(longest_ns, times.end_ns - times.start_ns);
    }
    return longest_ns;
}

/* The ops without times that may be holding things up. */
struct suspects {
    uint32_t count;
    uint32_t first;
    uint32_t last;
    uint32_t unfinished; /* the first that was seen not to have ended; FRS_NONE if none was */
};

/* Those that a call waits for, or with NULL all. */
static struct suspects find_suspects(struct frs_analysis *analysis,
                                     const struct frs_scheduled_call *call)
{
    const struct frs_schedule *schedule = analysis->schedule;
    struct suspects suspects = {0, FRS_NONE, FRS_NONE, FRS_NONE};
    for (uint32_t index = 0; index < schedule->op_count; index++) {
        struct frs_scheduled_op op = frs_schedule_op(schedule, index);
        if (call && op.node > call->last_node)
            break;
        if (!op.is_untimed ||
            (call && (!frs_order_precedes(analysis->any_order, op.node, call->last_node) ||
                      frs_order_precedes(analysis->any_order, op.node, call->node))))
            continue;
        suspects.first = suspects.count++ ? suspects.first : index;
        suspects.last = index;
        if (frs_has_flag(op.shape->flags, FRS_OP_FLAG_UNFINISHED)) {
            suspects.unfinished = index;
            break;
        }
    }
    return suspects;
}

static bool was_timed_by_cupti(const struct frs_analysis *analysis, uint32_t op)
{
    uint32_t call = frs_schedule_op(analysis->schedule, op).call;
    const struct frs_process_row *process =
        call == FRS_NONE
            ? NULL
            : frs_trace_row(analysis->trace, FRS_TABLE_PROCESSES,
                            frs_schedule_call(analysis->schedule, call).shape->process_id);
    return process && process->cupti_version != FRS_NULL;
}

/* FRS_NONE if it is hidden among finished ops, whose records CUPTI holds back with its own. */
static uint32_t culprit_among(const struct frs_analysis *analysis, const struct suspects *suspects)
{
    if (suspects->unfinished != FRS_NONE)
        return suspects->unfinished;
    bool is_hidden = suspects->count > 1 && was_timed_by_cupti(analysis, suspects->first);
    return is_hidden ? FRS_NONE : suspects->first;
}

enum {
    BLAME_BYTES = 1600
};

/* Returns the op to blame, or FRS_NONE, and words that follow a finding's own. */
static uint32_t blame(struct frs_analysis *analysis, const struct frs_scheduled_call *call,
                      char words[BLAME_BYTES])
{
    struct suspects suspects = find_suspects(analysis, call);
    uint32_t op = culprit_among(analysis, &suspects);
    words[0] = '\0';
    if (op != FRS_NONE) {
        snprintf(words, BLAME_BYTES, "; the first work %sthat %s is %.500s on %s",
                 call ? "it waits for " : "",
                 op == suspects.unfinished ? "had not ended" : "was not seen to end",
                 frs_op_name(analysis, op),
                 frs_stream_name(analysis, frs_schedule_op(analysis->schedule, op).stream).text);
    } else if (suspects.count) {
        snprintf(words, BLAME_BYTES,
                 "; any of %" PRIu32 " ops may be stuck, the last of which is %.500s: CUPTI holds "
                 "their times back together, until 'freshet snapshot' or --dump-on-stall asks",
                 suspects.count, frs_op_name(analysis, suspects.last));
    }
    return op;
}

static void report_call(struct search *search, uint32_t index,
                        const struct frs_scheduled_call *call)
{
    struct frs_analysis *analysis = search->findings->analysis;
    char detail[BLAME_BYTES + 100] = "";
    if (age_of(search, index) != FRS_NULL)
        snprintf(detail, sizeof detail, ", after %s", frs_duration(age_of(search, index)).text);
    uint32_t stuck = blame(analysis, call, strchr(detail, '\0'));
    frs_findings_add(
        search->findings,
        (struct frs_violation){.rule = FRS_RULE_HANG, .call = index, .op = stuck, .detail = detail},
        "%s never returned", frs_call_name(analysis, index));
    search->has_hung_call = true;
}

/* The host may be polling, or asleep, while the GPU is stuck. */
static void report_stall(const struct search *search)
{
    struct frs_analysis *analysis = search->findings->analysis;
    char words[BLAME_BYTES];
    uint32_t op = blame(analysis, NULL, words);
    uint32_t call = op == FRS_NONE ? FRS_NONE : frs_schedule_op(analysis->schedule, op).call;
    if (words[0])
        frs_findings_add(search->findings, frs_violation(FRS_RULE_HANG, call, op),
                         "work made no progress%s", words);
}

static uint64_t progress_key(int64_t communicator, int64_t rank)
{
    return frs_hash_mix(frs_hash_mix(1, communicator), rank);
}

/* The last call of any of a rank's threads, polls aside; FRS_NONE if it made none. */
static uint32_t last_call_of(const struct frs_analysis *analysis, int64_t rank)
{
    for (uint32_t index = analysis->schedule->call_count; index-- > 0;) {
        const struct frs_call_row *shape = frs_schedule_call(analysis->schedule, index).shape;
        const struct frs_process_row *process =
            frs_trace_row(analysis->trace, FRS_TABLE_PROCESSES, shape->process_id);
        if (process && process->rank == rank && frs_action_kind(shape->action) != FRS_CALL_QUERY)
            return index;
    }
    return FRS_NONE;
}

static void report_rank(const struct search *search, int64_t rank,
                        const struct frs_collective *missed)
{
    struct frs_analysis *analysis = search->findings->analysis;
    uint32_t last = last_call_of(analysis, rank);
    char seen[700] = "; it made no CUDA call";
    if (last != FRS_NONE)
        snprintf(seen, sizeof seen, "; it was last seen %s %.500s, %s into the trace",
                 frs_schedule_call(analysis->schedule, last).is_unreturned ? "inside"
                                                                           : "returning from",
                 frs_call_name(analysis, last),
                 frs_duration(frs_call_times(analysis, last).start_ns).text);
    const char *site =
        frs_call_site(analysis, frs_schedule_op(analysis->schedule, missed->op).call);
    char location[600] = "";
    if (site)
        snprintf(location, sizeof location, " from %.500s", site);
    const char *communicator = frs_trace_text(analysis->trace, missed->communicator);
    frs_findings_add(search->findings,
                     (struct frs_violation){
                         .rule = FRS_RULE_HANG, .call = last, .op = missed->op, .is_cause = true},
                     "rank %" PRId64 " did not reach collective %" PRId64
                     "%s%.100s (%s), which %" PRIu32 " other rank%s in%s%s",
                     rank, missed->sequence, communicator ? " of " : "",
                     communicator ? communicator : "", frs_op_name(analysis, missed->op),
                     missed->peer_count, missed->peer_count == 1 ? " is" : "s are", location, seen);
}

static bool is_stuck_in(const struct search *search, const struct frs_collective *collective)
{
    struct frs_scheduled_op op =
        frs_schedule_op(search->findings->analysis->schedule, collective->op);
    return op.is_untimed && op.call != FRS_NONE &&
           (search->has_hung_call || is_overdue(search, op.call));
}

/* Where communicators are told apart, only a rank that has used one is known to belong to it. */
static int report_absentees(const struct search *search, const struct frs_collective *collective,
                            struct frs_map *reached)
{
    const struct frs_trace *trace = search->findings->analysis->trace;
    const struct frs_process_row *processes = frs_trace_rows(trace, FRS_TABLE_PROCESSES);
    int err = 0;
    for (size_t i = 0; i < frs_trace_count(trace, FRS_TABLE_PROCESSES) && !err; i++) {
        uint64_t key = progress_key(collective->communicator, processes[i].rank);
        int64_t sequence = frs_map_get(reached, key, collective->communicator == FRS_NULL ? 0 : -1);
        if (processes[i].rank != FRS_NULL && sequence == collective->sequence - 1) {
            report_rank(search, processes[i].rank, collective);
            err = frs_map_put(reached, key, -1);
        }
    }
    return err;
}

static int report_ranks(const struct search *search)
{
    struct frs_collectives collectives = {0};
    struct frs_map reached = {0}; /* each rank's last sequence number in each communicator */
    int err = frs_match_collectives(search->findings->analysis->schedule, &collectives);
    for (size_t i = 0; i < collectives.list.count && !err; i++) {
        const struct frs_collective *collective = &collectives.list.items[i];
        uint64_t key = progress_key(collective->communicator, collective->rank);
        if (collective->sequence > frs_map_get(&reached, key, 0))
            err = frs_map_put(&reached, key, collective->sequence);
    }
    uint32_t judged = FRS_NONE;
    frs_vec_each(collective, &collectives.list) {
        if (!err && collective->group != judged && is_stuck_in(search, collective)) {
            judged = collective->group;
            err = report_absentees(search, collective, &reached);
        }
    }
    frs_map_free(&reached);
    frs_vec_free(&collectives.list);
    return err;
}

int frs_check_hangs(struct frs_findings *findings)
{
    int64_t hang_ns = findings->policy->hang_ns;
    struct frs_analysis *analysis = findings->analysis;
    struct frs_schedule_summary summary = frs_schedule_summary(analysis->schedule);
    struct search search = {
        .findings = findings,
        .end_ns = frs_trace_meta_int(analysis->trace, "end_ns"),
        .is_stalled = frs_trace_meta_int(analysis->trace, "stalled") == 1,
    };
    if (summary.unreturned_calls == 0 && summary.untimed_ops == 0)
        return 0;
    if (search.end_ns < -FRS_MAX_TIME_NS || search.end_ns > FRS_MAX_TIME_NS)
        search.end_ns = FRS_NULL;
    search.patience_ns =
        hang_ns != FRS_NULL ? hang_ns : FRS_MAX(DEFAULT_PATIENCE_NS, 2 * longest_sync_ns(analysis));

    /* A call whose return was dropped is followed by others on its thread. */
    uint32_t *last_calls = frs_index_array(analysis->schedule->thread_count);
    if (!last_calls)
        return frs_fail_memory();
    for (uint32_t index = 0; index < analysis->schedule->call_count; index++)
        last_calls[frs_schedule_call(analysis->schedule, index).thread] = index;
    for (uint32_t thread = 0; thread < analysis->schedule->thread_count; thread++) {
        if (last_calls[thread] == FRS_NONE)
            continue;
        struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, last_calls[thread]);
        if (call.is_unreturned && is_overdue(&search, last_calls[thread]))
            report_call(&search, last_calls[thread], &call);
    }
    free(last_calls);
    if (search.is_stalled && !search.has_hung_call)
        report_stall(&search);
    return summary.collectives > 0 ? report_ranks(&search) : 0;
}
