/*
 * Waits and syncs that put ops in order, though those ops share no memory. The calls of one line
 * are judged together, since that is how they would be removed. PyTorch's own are not the user's to
 * remove, and are left alone.
 */
#include "analysis/gate/rules.h"
#include "analysis/races/races.h"
#include "analysis/races/removal.h"

enum {
    /* Each line costs a few passes over the graph for each stream, so the rarest may be left out.
     */
    MOST_SWEPT_NODES = 1 << 24,
    LEAST_SWEEPS = 64,
};

typedef FRS_VEC(uint32_t) call_list;
typedef FRS_VEC(call_list) line_list;

static bool is_candidate(const struct frs_analysis *analysis, uint32_t number)
{
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, number);
    enum frs_call_kind kind = frs_action_kind(call.shape->action);
    if ((kind != FRS_CALL_WAIT && kind != FRS_CALL_SYNCHRONIZE) || !frs_call_took_effect(&call) ||
        call.shape->caller_thread_id != FRS_NULL)
        return false;
    const struct frs_nested_range *range = frs_call_ranges(analysis, number).own;
    return !range || range->kind != FRS_RANGE_OPERATOR;
}

/* Without call sites, the calls of one function on one stream stand for a line. */
static int group_by_line(struct frs_analysis *analysis, line_list *lines)
{
    struct frs_map numbers = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < analysis->schedule->call_count; i++) {
        if (!is_candidate(analysis, i))
            continue;
        struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, i);
        const char *site = frs_call_site(analysis, i);
        uint64_t key = frs_hash_mix(call.shape->action,
                                    site ? frs_hash_bytes(site, strlen(site)) : call.stream);
        size_t number = frs_map_get(&numbers, key, (int64_t)lines->count);
        if (number == lines->count && !(err = frs_map_put(&numbers, key, (int64_t)number)))
            err = frs_vec_push(lines, (call_list){0});
        if (!err)
            err = frs_vec_push(&lines->items[number], i);
    }
    frs_map_free(&numbers);
    return err;
}

static int compare_lines(const void *left, const void *right)
{
    const call_list *a = left, *b = right;
    return a->count != b->count ? FRS_COMPARE(b->count, a->count)
                                : FRS_COMPARE(a->items[0], b->items[0]);
}

static int judge_line(struct frs_findings *findings, const call_list *calls)
{
    enum frs_safety safety;
    bool orders_ops;
    int err =
        frs_removal_safety(findings->analysis, calls->items, calls->count, &safety, &orders_ops);
    for (size_t i = 0; !err && safety == FRS_SAFE && orders_ops && i < calls->count; i++)
        frs_findings_add(findings, frs_violation(FRS_RULE_NEEDLESS_WAIT, calls->items[i], FRS_NONE),
                         "%s orders only ops that share no memory",
                         frs_call_name(findings->analysis, calls->items[i]));
    return err;
}

/* 0 unless some process has two that run ops: with one, no wait can order any. */
static int count_streams(const struct frs_schedule *schedule, size_t *count)
{
    struct frs_map streams = {0}, processes = {0};
    int err = 0;
    for (uint32_t i = 0; !err && i < schedule->op_count; i++) {
        uint32_t stream = frs_schedule_op(schedule, i).stream;
        if (stream != FRS_NONE && !frs_map_find(&streams, stream) &&
            !(err = frs_map_put(&streams, stream, true)))
            err = frs_map_put(&processes, schedule->streams[stream].process_id, true);
    }
    *count = streams.count > processes.count ? streams.count : 0;
    frs_map_free(&streams);
    frs_map_free(&processes);
    return err;
}

int frs_check_needless_waits(struct frs_findings *findings)
{
    struct frs_analysis *analysis = findings->analysis;
    size_t stream_count;
    int err = frs_analysis_open_races(analysis);
    if (err || !analysis->races->accesses.counts[FRS_ACCESSES_EXACT] ||
        (err = count_streams(analysis->schedule, &stream_count)) || !stream_count)
        return err;
    line_list lines = {0};
    err = group_by_line(analysis, &lines);
    if (!err)
        frs_vec_sort(&lines, compare_lines);
    size_t most_lines =
        FRS_MAX(LEAST_SWEEPS, MOST_SWEPT_NODES / analysis->schedule->node_count) / stream_count;
    for (size_t i = 0; !err && i < FRS_MIN(lines.count, most_lines); i++)
        err = judge_line(findings, &lines.items[i]);
    frs_vec_each(calls, &lines)
        frs_vec_free(calls);
    frs_vec_free(&lines);
    return err;
}
