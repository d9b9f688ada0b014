#include "analysis/gate/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "analysis/gate/filter.h"
#include "common/sort.h"
#include "schema/processes.h"

enum {
    MAX_MESSAGE_BYTES = 1536
};

const char *frs_findings_keep(struct frs_findings *findings, const char *text)
{
    const char *kept = text && *text ? frs_dictionary_keep(&findings->texts, text) : "";
    findings->err = kept ? findings->err : -ENOMEM;
    return kept && *kept ? kept : NULL;
}

bool frs_findings_want(const struct frs_findings *findings, size_t rule)
{
    const struct frs_rule *facts = &findings->policy->rules.items[rule];
    return facts->severity != FRS_SEVERITY_OFF && (facts->commands & findings->command);
}

static bool is_reported(struct frs_findings *findings, const struct frs_violation *violation,
                        const char *message)
{
    enum frs_disposition disposition =
        frs_disposition_of(findings, findings->analysis, violation, message);
    if (disposition == FRS_DISPOSITION_WAIVED) {
        findings->waived++;
        if (frs_map_put(&findings->waived_calls, violation->call, (int64_t)violation->rule))
            findings->err = -ENOMEM;
    }
    return disposition == FRS_DISPOSITION_REPORTED;
}

enum frs_phase frs_judged_phase(const struct frs_analysis *analysis, uint32_t call)
{
    if (!frs_test_of_call(analysis, call))
        return frs_phase_of_call(analysis->steps, call);
    return frs_is_in_shared_fixture(analysis, call) ? FRS_PHASE_SET_UP : FRS_PHASE_STEADY;
}

/* Steady, unless the violation lies where its rule gives only a note. */
static enum frs_phase phase_of(const struct frs_findings *findings,
                               const struct frs_violation *violation)
{
    const struct frs_rule *rule = &findings->policy->rules.items[violation->rule];
    if (violation->call == FRS_NONE || violation->is_named || rule->counts_everywhere ||
        rule->only.ranges.list.count || findings->policy->only.ranges.list.count)
        return FRS_PHASE_STEADY;
    enum frs_phase phase = frs_judged_phase(findings->analysis, violation->call);
    /* What a cut step has is a fault all the same, but what it lacks is no difference. */
    return phase == FRS_PHASE_PARTIAL && findings->command == FRS_GATE_CHECK ? FRS_PHASE_STEADY
                                                                             : phase;
}

/* What a loop does in its warm-up and afterwards is one finding. */
static struct frs_finding *find_group(struct frs_findings *findings, struct frs_finding first,
                                      enum frs_phase phase)
{
    bool is_in_loop = phase != FRS_PHASE_SET_UP && phase != FRS_PHASE_TEAR_DOWN;
    uint64_t key = frs_hash_mix(frs_hash_mix(first.rule_number, first.severity),
                                is_in_loop ? FRS_PHASE_STEADY : phase);
    const char *const parts[] = {first.message, first.fix, first.site, first.range};
    for (size_t i = 0; i < FRS_COUNT(parts); i++)
        key = frs_hash_mix(key, parts[i] ? frs_hash_bytes(parts[i], strlen(parts[i])) : 0);
    first.key = key;
    first.phase = frs_word(&frs_phases, phase);
    int64_t index = frs_map_get(&findings->groups, key, (int64_t)findings->list.count);
    if ((size_t)index == findings->list.count &&
        (frs_vec_push(&findings->list, first) || frs_map_put(&findings->groups, key, index))) {
        findings->err = frs_fail_memory();
        return NULL;
    }
    struct frs_finding *group = &findings->list.items[index];
    group->phase = phase == FRS_PHASE_STEADY ? NULL : group->phase;
    return group;
}

static int note_rank(const struct frs_analysis *analysis, struct frs_finding *group, uint32_t call)
{
    int64_t rank = frs_rank_of_call(analysis, call);
    if (rank == FRS_NULL ||
        frs_trace_count(frs_trace_whole(analysis->trace), FRS_TABLE_PROCESSES) < 2 ||
        (group->ranks.count &&
         bsearch(&rank, group->ranks.items, group->ranks.count, sizeof rank, frs_compare_int64)))
        return 0;
    int err = frs_vec_push(&group->ranks, rank);
    frs_vec_sort(&group->ranks, frs_compare_int64);
    return err;
}

/* A group keeps its first range's name until another, that differs in a number, joins it. */
static void note_call(struct frs_findings *findings, struct frs_finding *group, uint32_t call,
                      const char *pattern)
{
    const struct frs_analysis *analysis = findings->analysis;
    struct frs_scheduled_call facts = frs_schedule_call(analysis->schedule, call);
    const char *thread = frs_findings_keep(findings, frs_thread_name(analysis, facts.thread).text);
    group->thread = group->count == 0 || group->thread == thread ? thread : "several";
    struct frs_operator_name around =
        frs_operator_around(analysis, frs_call_ranges(analysis, call).own);
    const char *name = around.text[0] ? frs_findings_keep(findings, around.text) : NULL;
    group->operator_name = group->count == 0 || group->operator_name == name ? name : "several";
    if (group->count == 0 || group->range != pattern) {
        const char *range = frs_findings_keep(findings, frs_call_path(analysis, call, false).text);
        group->range = group->count == 0 || group->range == range ? range : pattern;
    }
    struct frs_interval time = frs_call_times(analysis, call);
    if (time.start_ns != FRS_NULL && time.end_ns > time.start_ns)
        group->host_ns = frs_add_capped(group->host_ns, time.end_ns - time.start_ns);
    if (frs_vec_push(&group->call_ids, facts.id) || note_rank(analysis, group, call))
        findings->err = -ENOMEM;
}

enum frs_severity frs_findings_add(struct frs_findings *findings, struct frs_violation violation,
                                   const char *format, ...)
{
    if (findings->err || !frs_findings_want(findings, violation.rule))
        return FRS_SEVERITY_OFF;
    char message[2 * MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, MAX_MESSAGE_BYTES, format, args);
    va_end(args);
    if (!is_reported(findings, &violation, message))
        return FRS_SEVERITY_OFF;

    struct frs_analysis *analysis = findings->analysis;
    bool has_call = violation.call != FRS_NONE;
    const struct frs_rule *rule = &findings->policy->rules.items[violation.rule];
    const char *pattern = frs_findings_keep(
        findings, has_call ? frs_call_path(analysis, violation.call, true).text : violation.range);
    struct frs_finding first = {
        .rule = rule->name,
        .rule_number = violation.rule,
        .fix = rule->fix ? rule->fix : frs_findings_keep(findings, violation.fix),
        .severity =
            violation.at_most_warns || (findings->has_other_base && has_call && rule->compare)
                ? FRS_MIN(rule->severity, FRS_SEVERITY_WARNING)
                : rule->severity,
        .is_cause = violation.is_cause,
        .message = frs_findings_keep(findings, message),
        .range = pattern,
        .pattern = pattern,
        .site = has_call ? frs_call_site(analysis, violation.call) : NULL,
        .saved_ns = FRS_NULL,
    };
    first.is_effect = violation.cause >= first.severity;
    first.severity = first.is_effect ? FRS_SEVERITY_NOTE : first.severity;
    struct frs_finding *group = find_group(findings, first, phase_of(findings, &violation));
    if (!group)
        return FRS_SEVERITY_OFF;
    if (group->count == 0 && violation.detail) {
        snprintf(strchr(message, '\0'), MAX_MESSAGE_BYTES, "%s", violation.detail);
        group->message = frs_findings_keep(findings, message);
    }
    if (has_call)
        note_call(findings, group, violation.call, pattern);
    if (violation.op != FRS_NONE && group->op_id_count < FRS_SHOWN_IDS)
        group->op_ids[group->op_id_count++] = frs_schedule_op(analysis->schedule, violation.op).id;
    group->count++;
    return first.severity;
}

static void add_doubt(struct frs_findings *findings, frs_doubts *list, const char *format,
                      va_list args)
{
    char message[MAX_MESSAGE_BYTES];
    vsnprintf(message, sizeof message, format, args);
    const char *kept = frs_findings_keep(findings, message);
    if (kept && frs_vec_push(list, kept))
        findings->err = -ENOMEM;
}

void frs_findings_doubt(struct frs_findings *findings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_doubt(findings, &findings->doubts, format, args);
    va_end(args);
}

void frs_findings_lack(struct frs_findings *findings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_doubt(findings, findings->is_of_one_process ? &findings->lacks : &findings->doubts, format,
              args);
    va_end(args);
}

void frs_findings_doubt_trace(struct frs_findings *findings, const struct frs_analysis *analysis)
{
    const char *name = frs_trace_name(analysis->trace);
    int64_t dropped = frs_trace_meta_int(analysis->trace, "dropped_records");
    if (dropped > 0)
        frs_findings_doubt(findings, "%s is lossy: %" PRId64 " records were dropped", name,
                           dropped);
    else if (frs_trace_is_lossy(analysis->trace))
        frs_findings_doubt(findings, "%s is incomplete, so work may be missing from it", name);
    else if (frs_trace_count(analysis->trace, FRS_TABLE_OPS) == 0)
        frs_findings_lack(findings, "%s is empty: it holds no GPU work", name);
}

/* A wrong result or a hang costs more than any time. */
static bool is_about_correctness(const struct frs_finding *finding)
{
    return finding->rule_number <= FRS_RULE_UNRECORDED_WAIT ||
           finding->rule_number == FRS_RULE_LOST_DEPENDENCY;
}

static int compare_findings(const void *left, const void *right)
{
    const struct frs_finding *a = left, *b = right;
    if (a->severity != b->severity)
        return FRS_COMPARE(b->severity, a->severity);
    if (is_about_correctness(a) != is_about_correctness(b))
        return is_about_correctness(a) ? -1 : 1;
    if (a->saved_ns != b->saved_ns)
        return FRS_COMPARE(b->saved_ns, a->saved_ns);
    if (a->is_cause != b->is_cause)
        return FRS_COMPARE(b->is_cause, a->is_cause);
    if (a->host_ns != b->host_ns)
        return FRS_COMPARE(b->host_ns, a->host_ns);
    if (a->rule_number != b->rule_number)
        return FRS_COMPARE(a->rule_number, b->rule_number);
    if (a->count != b->count)
        return FRS_COMPARE(b->count, a->count);
    int order = strcmp(a->range ? a->range : "", b->range ? b->range : "");
    return order ? order : strcmp(a->message, b->message);
}

/* One changed line is one thing to look at, however many kernels and phases it concerns. */
static int fold_repeated_lines(struct frs_findings *findings)
{
    struct frs_map places = {0};
    int err = 0;
    frs_vec_each(finding, &findings->list) {
        if (err || !finding->site || finding->is_effect ||
            !findings->policy->rules.items[finding->rule_number].compare)
            continue;
        const char *range = finding->pattern ? finding->pattern : "";
        uint64_t place = frs_hash_mix(frs_hash_bytes(finding->site, strlen(finding->site)),
                                      frs_hash_bytes(range, strlen(range)) + finding->rule_number);
        finding->is_effect = frs_map_find(&places, place);
        finding->severity = finding->is_effect ? FRS_SEVERITY_NOTE : finding->severity;
        err = frs_map_put(&places, place, true);
    }
    frs_map_free(&places);
    frs_vec_sort(&findings->list, compare_findings);
    return err;
}

int frs_findings_finish(struct frs_findings *findings)
{
    frs_judge_policy(findings);
    if (findings->err || findings->analysis->err)
        return findings->err ? findings->err : findings->analysis->err;
    bool has_times = !frs_trace_is_emulated(findings->analysis->trace);
    frs_vec_each(finding, &findings->list) {
        if (finding->phase)
            finding->severity = FRS_SEVERITY_NOTE;
        if (!has_times || is_about_correctness(finding))
            finding->host_ns = 0;
    }
    /* Only the first few are simulated, so those that held the host longest go first. */
    frs_vec_sort(&findings->list, compare_findings);
    int err = fold_repeated_lines(findings) ?: frs_estimate_savings(findings);
    frs_vec_sort(&findings->list, compare_findings);
    return err;
}

void frs_findings_free(struct frs_findings *findings)
{
    frs_vec_each(finding, &findings->list) {
        frs_vec_free(&finding->call_ids);
        frs_vec_free(&finding->ranks);
    }
    frs_vec_free(&findings->contrasts.rows);
    frs_map_free(&findings->filter_uses);
    frs_vec_free(&findings->list);
    frs_vec_free(&findings->doubts);
    frs_vec_free(&findings->lacks);
    frs_dictionary_free(&findings->texts);
    frs_map_free(&findings->groups);
    frs_map_free(&findings->waived_calls);
}

size_t frs_findings_count(const struct frs_findings *findings, enum frs_severity severity)
{
    size_t count = 0;
    frs_vec_each(finding, &findings->list)
        count += finding->severity == severity;
    return count;
}

enum frs_verdict frs_findings_verdict(const struct frs_findings *findings)
{
    if (frs_findings_count(findings, FRS_SEVERITY_ERROR) > 0)
        return FRS_VERDICT_FAIL;
    return findings->doubts.count > 0 ? FRS_VERDICT_UNKNOWN : FRS_VERDICT_PASS;
}
