#include "analysis/gate/filter.h"

#include <inttypes.h>
#include <string.h>

static bool path_is_in(const char *path, const struct frs_globs *ranges)
{
    for (const char *next; path; path = next ? next + strlen(FRS_PATH_SEPARATOR) : NULL) {
        next = strstr(path, FRS_PATH_SEPARATOR);
        struct frs_name name;
        snprintf(name.text, sizeof name.text, "%.*s",
                 (int)(next ? (size_t)(next - path) : strlen(path)), path);
        if (frs_globs_match(ranges, name.text))
            return true;
    }
    return false;
}

static bool thread_matches(const struct frs_analysis *analysis, uint32_t thread,
                           const struct frs_globs *threads)
{
    char tid[24];
    snprintf(tid, sizeof tid, "%" PRId64, analysis->schedule->threads[thread].tid);
    return frs_globs_match(threads, frs_thread_name(analysis, thread).text) ||
           frs_globs_match(threads, tid);
}

static bool text_is_met(const struct frs_globs *globs, const char *text, bool if_unknown)
{
    return !globs->list.count || (text ? frs_globs_match(globs, text) : if_unknown);
}

static bool filter_matches(struct frs_analysis *analysis, const struct frs_policy_filter *filter,
                           const struct frs_violation *violation, const char *message,
                           bool if_unknown)
{
    uint32_t call = violation->call;
    if (filter->ranges.list.count &&
        !(call != FRS_NONE   ? frs_call_is_in(analysis, call, &filter->ranges)
          : violation->range ? path_is_in(violation->range, &filter->ranges)
                             : if_unknown))
        return false;
    if (filter->threads.list.count &&
        !(call == FRS_NONE
              ? if_unknown
              : thread_matches(analysis, frs_schedule_call(analysis->schedule, call).thread,
                               &filter->threads)))
        return false;
    const char *site =
        filter->sites.list.count && call != FRS_NONE ? frs_call_site(analysis, call) : NULL;
    return text_is_met(&filter->sites, site, if_unknown) &&
           text_is_met(&filter->messages, message, if_unknown);
}

enum frs_disposition frs_disposition_of(const struct frs_policy *policy,
                                        struct frs_analysis *analysis,
                                        const struct frs_violation *violation, const char *message)
{
    const struct frs_rule *rule = &policy->rules.items[violation->rule];
    if (!filter_matches(analysis, &policy->only, violation, message, true) ||
        !filter_matches(analysis, &rule->only, violation, message, true))
        return FRS_DISPOSITION_OUTSIDE_LIMITS;
    frs_vec_each(waiver, &policy->waivers) {
        if (frs_globs_match(&waiver->rules, rule->name) &&
            filter_matches(analysis, &waiver->where, violation, message, false))
            return FRS_DISPOSITION_WAIVED;
    }
    return FRS_DISPOSITION_REPORTED;
}

static void doubt_ranges(struct frs_findings *findings, const struct frs_globs *ranges)
{
    const struct frs_analysis *analysis = findings->analysis;
    bool is_met = ranges->list.count == 0;
    for (size_t i = 0; i < analysis->nesting->count && !is_met; i++)
        is_met = frs_globs_match(ranges, frs_range_name(analysis, &analysis->nesting->ranges[i]));
    if (!is_met)
        frs_findings_doubt(findings, "no range matches '%s'", ranges->list.items[0]);
}

static void doubt_filter(struct frs_findings *findings, const struct frs_policy_filter *filter)
{
    doubt_ranges(findings, &filter->ranges);
    bool is_met = filter->threads.list.count == 0;
    for (uint32_t thread = 0; thread < findings->analysis->schedule->thread_count && !is_met;
         thread++)
        is_met = thread_matches(findings->analysis, thread, &filter->threads);
    if (!is_met)
        frs_findings_doubt(findings, "no thread matches '%s'", filter->threads.list.items[0]);
}

void frs_doubt_limits(struct frs_findings *findings)
{
    const struct frs_policy *policy = findings->policy;
    doubt_filter(findings, &policy->only);
    for (size_t rule = 0; rule < policy->rules.count; rule++) {
        if (frs_findings_want(findings, rule))
            doubt_filter(findings, &policy->rules.items[rule].only);
    }
    if (frs_findings_want(findings, FRS_RULE_HOST_SYNC))
        doubt_ranges(findings, &policy->sync_free_ranges);
}
