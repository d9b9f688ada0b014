#include "analysis/gate/filter.h"

#include <ctype.h>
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

/* A glob that names a line need not go on to its function: "*train.py:38". */
static bool site_matches(const struct frs_globs *globs, const char *site)
{
    if (!site)
        return false;
    const char *end = NULL;
    for (const char *at = site; (at = strstr(at, " in ")); at++)
        end = at > site && isdigit((unsigned char)at[-1]) ? at : end;
    struct frs_name line;
    snprintf(line.text, sizeof line.text, "%.*s", end ? (int)(end - site) : 0, site);
    frs_vec_each(glob, &globs->list) {
        if (frs_glob_matches(*glob, site) ||
            (end && strchr(*glob, ':') && frs_glob_matches(*glob, line.text)))
            return true;
    }
    return false;
}

/* A finding may name both the user's line and that of a library, so either will do. */
static bool call_matches(struct frs_analysis *analysis, const struct frs_globs *sites,
                         uint32_t call)
{
    return site_matches(sites, frs_call_site(analysis, call)) ||
           site_matches(sites, frs_call_library_line(analysis, call));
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
    return (!filter->sites.list.count ||
            (site ? call_matches(analysis, &filter->sites, call) : if_unknown)) &&
           text_is_met(&filter->messages, message, if_unknown);
}

/* In findings->filter_uses, by the filter's address. */
enum use {
    UNTRIED,
    TRIED,
    MATCHED
};

static enum use use_of(const struct frs_findings *findings, const struct frs_policy_filter *filter)
{
    return frs_map_get(&findings->filter_uses, (uintptr_t)filter, UNTRIED);
}

static void note_use(struct frs_findings *findings, const struct frs_policy_filter *filter,
                     bool matches)
{
    if (use_of(findings, filter) != MATCHED &&
        frs_map_put(&findings->filter_uses, (uintptr_t)filter, matches ? MATCHED : TRIED))
        findings->err = -ENOMEM;
}

enum frs_disposition frs_disposition_of(struct frs_findings *findings,
                                        struct frs_analysis *analysis,
                                        const struct frs_violation *violation, const char *message)
{
    const struct frs_policy *policy = findings->policy;
    const struct frs_rule *rule = &policy->rules.items[violation->rule];
    if (violation->rule == FRS_RULE_UNUSED_POLICY)
        return FRS_DISPOSITION_REPORTED;
    const struct frs_policy_filter *const limits[] = {&policy->only, &rule->only};
    bool is_inside = true;
    for (size_t i = 0; i < FRS_COUNT(limits); i++) {
        if (message && limits[i]->messages.list.count && rule->severity > FRS_SEVERITY_NOTE)
            note_use(findings, limits[i], frs_globs_match(&limits[i]->messages, message));
        is_inside = is_inside && filter_matches(analysis, limits[i], violation, message, true);
    }
    if (!is_inside)
        return FRS_DISPOSITION_OUTSIDE_LIMITS;
    enum frs_disposition disposition = FRS_DISPOSITION_REPORTED;
    frs_vec_each(waiver, &policy->waivers) {
        if (frs_globs_match(&waiver->rules, rule->name) &&
            filter_matches(analysis, &waiver->where, violation, message, false)) {
            note_use(findings, &waiver->where, true);
            disposition = FRS_DISPOSITION_WAIVED;
        }
    }
    return disposition;
}

static void doubt_ranges(struct frs_findings *findings, const struct frs_globs *ranges)
{
    const struct frs_analysis *analysis = findings->analysis;
    bool is_met = ranges->list.count == 0;
    for (size_t i = 0; i < analysis->nesting->count && !is_met; i++)
        is_met = frs_globs_match(ranges, frs_range_name(analysis, &analysis->nesting->ranges[i]));
    if (!is_met)
        frs_findings_lack(findings, "no range matches '%s'", ranges->list.items[0]);
}

static void doubt_threads(struct frs_findings *findings, const struct frs_globs *threads)
{
    const struct frs_analysis *analysis = findings->analysis;
    bool is_met = threads->list.count == 0;
    for (uint32_t thread = 0; thread < analysis->schedule->thread_count && !is_met; thread++)
        is_met = thread_matches(analysis, thread, threads);
    if (!is_met)
        frs_findings_lack(findings, "no thread matches '%s'", threads->list.items[0]);
}

static void doubt_sites(struct frs_findings *findings, const struct frs_globs *sites)
{
    struct frs_analysis *analysis = findings->analysis;
    bool is_met = sites->list.count == 0;
    for (uint32_t call = 0; call < analysis->schedule->call_count && !is_met; call++)
        is_met = call_matches(analysis, sites, call);
    if (!is_met)
        frs_findings_lack(findings,
                          "no call site matches '%s'; a site reads as in "
                          "'/src/model.py:212 in forward'",
                          sites->list.items[0]);
}

static void judge_limits(struct frs_findings *findings, const struct frs_policy_filter *filter)
{
    doubt_ranges(findings, &filter->ranges);
    doubt_threads(findings, &filter->threads);
    doubt_sites(findings, &filter->sites);
}

static void judge_messages(struct frs_findings *findings, const struct frs_policy_filter *filter)
{
    if (filter->messages.list.count && use_of(findings, filter) == TRIED)
        frs_findings_doubt(findings, "no finding's message matches '%s'",
                           filter->messages.list.items[0]);
    else if (filter->messages.list.count && use_of(findings, filter) == UNTRIED)
        frs_findings_add(findings, frs_violation_in(FRS_RULE_UNUSED_POLICY, NULL),
                         "nothing was found that the message limit '%s' could apply to",
                         filter->messages.list.items[0]);
}

static void judge_waiver(struct frs_findings *findings, const struct frs_waiver *waiver)
{
    const struct frs_policy *policy = findings->policy;
    bool is_run = false;
    for (size_t rule = 0; rule < policy->rules.count; rule++)
        is_run |= frs_findings_want(findings, rule) &&
                  frs_globs_match(&waiver->rules, policy->rules.items[rule].name);
    const struct frs_policy_filter *where = &waiver->where;
    if (!is_run || use_of(findings, where) == MATCHED)
        return;
    const struct frs_globs *const lists[] = {&where->ranges, &where->sites, &where->messages,
                                             &where->threads};
    const char *glob = NULL;
    for (size_t i = 0; i < FRS_COUNT(lists) && !glob; i++)
        glob = lists[i]->list.count ? lists[i]->list.items[0] : NULL;
    frs_findings_add(findings, frs_violation_in(FRS_RULE_UNUSED_POLICY, NULL),
                     "the waiver of %s%s%s%s covers nothing", waiver->rules.list.items[0],
                     glob ? " for '" : "", glob ? glob : "", glob ? "'" : "");
}

void frs_judge_limits(struct frs_findings *findings)
{
    const struct frs_policy *policy = findings->policy;
    judge_limits(findings, &policy->only);
    for (size_t rule = 0; rule < policy->rules.count; rule++) {
        if (frs_findings_want(findings, rule))
            judge_limits(findings, &policy->rules.items[rule].only);
    }
    if (frs_findings_want(findings, FRS_RULE_HOST_SYNC))
        doubt_ranges(findings, &policy->sync_free_ranges);
}

static void judge_accesses(struct frs_findings *findings)
{
    struct frs_access_counts counts = findings->accesses;
    if (findings->policy->rules.items[FRS_RULE_RACE].is_asked_for && counts.unknown &&
        !counts.exact && !counts.inferred)
        frs_findings_doubt(findings,
                           "%s does not say what any op reads and writes, so no race can be found: "
                           "record it with --accesses",
                           frs_trace_name(findings->analysis->trace));
}

void frs_judge_policy(struct frs_findings *findings)
{
    const struct frs_policy *policy = findings->policy;
    judge_accesses(findings);
    judge_messages(findings, &policy->only);
    for (size_t rule = 0; rule < policy->rules.count; rule++) {
        if (frs_findings_want(findings, rule))
            judge_messages(findings, &policy->rules.items[rule].only);
    }
    frs_vec_each(waiver, &policy->waivers)
        judge_waiver(findings, waiver);
}
