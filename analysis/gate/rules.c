/* The built-in rules: their names, default severities, functions and advice. */
#include "analysis/gate/rules.h"

#include "analysis/gate/filter.h"

#define RULE(id, title, in, level, where, advice, ...) \
    [FRS_RULE_##id] = {title, FRS_GATE_##in, FRS_SEVERITY_##level, advice, where, __VA_ARGS__}
#define CHECK(id, title, level, where, function, advice) \
    RULE(id, title, CHECK, level, where, advice, .check = function)
#define DIFF(id, title, level, where, function, advice) \
    RULE(id, title, DIFF, level, where, advice, .compare = function)

/* Where a rule counts. Outside the steady state, one about speed gives only a note. */
enum {
    STEADY,
    ANYWHERE
};

static const char stream_fix[] = "Pass a stream of your own, or create the other streams as "
                                 "non-blocking and order them with events.";

static const struct frs_rule built_in[FRS_BUILT_IN_RULES] = {
    CHECK(HANG, "hang", ERROR, ANYWHERE, frs_check_hangs,
          "Look at the op or rank named here: everything else is waiting for it."),
    CHECK(RACE, "race", ERROR, ANYWHERE, frs_check_races, NULL),
    CHECK(FAILED_LAUNCH, "failed-launch", WARNING, ANYWHERE, frs_check_failed_launches,
          "Check what each CUDA call returns, and cudaGetLastError() after a launch with <<< >>>."),
    CHECK(UNRECORDED_WAIT, "unrecorded-wait", ERROR, ANYWHERE, frs_check_unrecorded_waits,
          "Record the event first: a wait binds to the latest record before it, and here is none."),
    CHECK(HOST_SYNC, "host-sync", ERROR, STEADY, frs_check_host_syncs, NULL),
    CHECK(DEFAULT_STREAM, "default-stream", ERROR, STEADY, frs_check_default_stream, stream_fix),
    CHECK(ANY_DEFAULT_STREAM, "any-default-stream", OFF, STEADY, frs_check_default_stream,
          "Pass a stream of your own."),
    CHECK(PAGEABLE_COPY, "pageable-copy", ERROR, STEADY, frs_check_pageable_copies, NULL),
    CHECK(NEEDLESS_WAIT, "needless-wait", NOTE, STEADY, frs_check_needless_waits,
          "Remove it, unless it is there to time something or to limit memory in use."),
    DIFF(NEW_SYNC, "new-sync", ERROR, STEADY, frs_compare_calls, NULL),
    DIFF(NEW_DEFAULT_STREAM, "new-default-stream", ERROR, STEADY, frs_compare_calls, stream_fix),
    DIFF(NEW_PAGEABLE_COPY, "new-pageable-copy", ERROR, STEADY, frs_compare_calls, NULL),
    DIFF(NEW_COPY, "new-copy", ERROR, STEADY, frs_compare_copies,
         "Keep the data on the GPU, or copy it once before the loop."),
    DIFF(NEW_PAGE_FAULTS, "new-page-faults", ERROR, STEADY, frs_compare_faults,
         "Prefetch the managed memory (cudaMemPrefetchAsync), or copy it yourself."),
    DIFF(LOST_GRAPH, "lost-graph", ERROR, STEADY, frs_compare_graphs,
         "Find what now stops the capture, such as a sync, a changing shape or a graph break."),
    DIFF(MORE_COLLECTIVES, "more-collectives", ERROR, STEADY, frs_compare_collectives,
         "Communicate once a step: where gradients accumulate, keep all but the last backward pass "
         "under no_sync()."),
    DIFF(LOST_DEPENDENCY, "lost-dependency", ERROR, ANYWHERE, frs_find_lost_dependencies,
         "Restore the wait if the two share data; if they do not, save a new baseline."),
    DIFF(LOST_OVERLAP, "lost-overlap", ERROR, STEADY, frs_find_lost_overlap, NULL),
    DIFF(CHANGED_PRIORITY, "changed-priority", ERROR, ANYWHERE, frs_compare_traits,
         "Restore the priority, or save a new baseline."),
    DIFF(CHANGED_FLAGS, "changed-flags", ERROR, ANYWHERE, frs_compare_traits,
         "Restore the flags: blocking streams and timing events can serialise work."),
    DIFF(CHANGED_SETTING, "changed-setting", ERROR, ANYWHERE, frs_compare_settings,
         "Run both with the same variable, or save a new baseline."),
    RULE(OVER_BUDGET, "over-budget", BOTH, ERROR, STEADY,
         "See where the time went with 'freshet report'.", .check = frs_check_budgets),
    DIFF(NEW_OVERLAP, "new-overlap", WARNING, ANYWHERE, frs_find_lost_dependencies,
         "Make sure that the two share no data."),
    DIFF(MORE_LAUNCHES, "more-launches", WARNING, STEADY, frs_compare_launches,
         "Fuse or batch the small kernels, or capture the step in a graph."),
    DIFF(ADDED_KERNEL, "added-kernel", NOTE, ANYWHERE, frs_compare_kernels, NULL),
    DIFF(REMOVED_KERNEL, "removed-kernel", NOTE, ANYWHERE, frs_compare_kernels, NULL),
    DIFF(NEW_RANGE, "new-range", NOTE, ANYWHERE, frs_compare_ranges, NULL),
    DIFF(REMOVED_RANGE, "removed-range", NOTE, ANYWHERE, frs_compare_ranges, NULL),
    DIFF(REMOVED_SYNC, "removed-sync", NOTE, ANYWHERE, frs_compare_calls, NULL),
    DIFF(REMOVED_DEFAULT_STREAM, "removed-default-stream", NOTE, ANYWHERE, frs_compare_calls, NULL),
    DIFF(REMOVED_PAGEABLE_COPY, "removed-pageable-copy", NOTE, ANYWHERE, frs_compare_calls, NULL),
    /* frs_findings_finish() judges this, once the other rules have used the policy. */
    RULE(UNUSED_POLICY, "unused-policy", BOTH, NOTE, ANYWHERE, NULL, .check = NULL),
};

int frs_policy_init(struct frs_policy *policy)
{
    *policy = (struct frs_policy){.hang_ns = FRS_NULL};
    int err = 0;
    for (size_t i = 0; i < FRS_BUILT_IN_RULES && !err; i++)
        err = frs_vec_push(&policy->rules, built_in[i]);
    return err;
}

/* Whether a rule is the first to call for its function. */
static bool starts_function(const struct frs_findings *findings, size_t rule)
{
    const struct frs_rule *rules = findings->policy->rules.items;
    for (size_t earlier = 0; earlier < rule; earlier++) {
        if (frs_findings_want(findings, earlier) && rules[earlier].check == rules[rule].check &&
            rules[earlier].compare == rules[rule].compare)
            return false;
    }
    return frs_findings_want(findings, rule);
}

int frs_run_checks(struct frs_findings *findings)
{
    int err = 0;
    for (size_t rule = 0; rule < findings->policy->rules.count && !err; rule++) {
        frs_check_rule *check = findings->policy->rules.items[rule].check;
        err = check && starts_function(findings, rule) ? check(findings) : 0;
    }
    if (!err)
        frs_judge_limits(findings);
    return err;
}

int frs_run_comparisons(struct frs_findings *findings, struct frs_comparison *comparison)
{
    /*
     * This one runs first, even if its own rules are off. The rules about order need to know from
     * it which syncs came and went, and it reports their waits between threads.
     */
    int err = frs_compare_calls(comparison);
    for (size_t rule = 0; rule < FRS_BUILT_IN_RULES && !err; rule++) {
        frs_diff_rule *compare = built_in[rule].compare;
        if (compare && compare != frs_compare_calls && starts_function(findings, rule))
            err = compare(comparison);
    }
    return err;
}
