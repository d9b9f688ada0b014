/* The built-in rules: their names, default severities, functions and advice. */
#include "analysis/gate/rules.h"

#define RULE(id, title, in, level, advice, ...) \
    [FRS_RULE_##id] = {title, FRS_GATE_##in, FRS_SEVERITY_##level, advice, __VA_ARGS__}
#define CHECK(id, title, level, function, advice) \
    RULE(id, title, CHECK, level, advice, .check = function)
#define DIFF(id, title, level, function, advice) \
    RULE(id, title, DIFF, level, advice, .compare = function)

static const char sync_fix[] =
    "Keep the value on the GPU, make a stream wait for an event instead, "
    "or wait for an earlier iteration's work.";
static const char stream_fix[] = "Pass a stream of your own, or create the other streams as "
                                 "non-blocking and order them with events.";
static const char pin_fix[] = "Use pinned host memory (cudaHostAlloc, pin_memory=True).";

static const struct frs_rule built_in[FRS_BUILT_IN_RULES] = {
    CHECK(HANG, "hang", ERROR, frs_check_hangs,
          "Look at the op or rank named here: everything else is waiting for it."),
    CHECK(RACE, "race", ERROR, frs_check_races,
          "Record an event after the first and make the second one's stream wait for it."),
    CHECK(UNRECORDED_WAIT, "unrecorded-wait", ERROR, frs_check_unrecorded_waits,
          "Record the event first: a wait binds to the latest record before it, and here is none."),
    CHECK(HOST_SYNC, "host-sync", ERROR, frs_check_host_syncs, sync_fix),
    CHECK(DEFAULT_STREAM, "default-stream", ERROR, frs_check_default_stream, stream_fix),
    CHECK(ANY_DEFAULT_STREAM, "any-default-stream", OFF, frs_check_default_stream,
          "Pass a stream of your own."),
    CHECK(PAGEABLE_COPY, "pageable-copy", ERROR, frs_check_pageable_copies, pin_fix),
    DIFF(NEW_SYNC, "new-sync", ERROR, frs_compare_calls, sync_fix),
    DIFF(NEW_DEFAULT_STREAM, "new-default-stream", ERROR, frs_compare_calls, stream_fix),
    DIFF(NEW_PAGEABLE_COPY, "new-pageable-copy", ERROR, frs_compare_calls, pin_fix),
    DIFF(LOST_DEPENDENCY, "lost-dependency", ERROR, frs_find_lost_dependencies,
         "Restore the wait if the two share data; if they do not, save a new baseline."),
    DIFF(LOST_OVERLAP, "lost-overlap", ERROR, frs_find_lost_overlap,
         "Remove the call that orders them, or save a new baseline if they share data."),
    DIFF(CHANGED_PRIORITY, "changed-priority", ERROR, frs_compare_traits,
         "Restore the priority, or save a new baseline."),
    DIFF(CHANGED_FLAGS, "changed-flags", ERROR, frs_compare_traits,
         "Restore the flags: blocking streams and timing events can serialise work."),
    DIFF(CHANGED_SETTING, "changed-setting", ERROR, frs_compare_settings,
         "Run both with the same variable, or save a new baseline."),
    RULE(OVER_BUDGET, "over-budget", BOTH, ERROR, "See where the time went with 'freshet report'.",
         .check = frs_check_budgets),
    DIFF(NEW_OVERLAP, "new-overlap", WARNING, frs_find_lost_dependencies,
         "Make sure that the two share no data."),
    DIFF(ADDED_KERNEL, "added-kernel", NOTE, frs_compare_kernels, NULL),
    DIFF(REMOVED_KERNEL, "removed-kernel", NOTE, frs_compare_kernels, NULL),
    DIFF(NEW_RANGE, "new-range", NOTE, frs_compare_ranges, NULL),
    DIFF(REMOVED_RANGE, "removed-range", NOTE, frs_compare_ranges, NULL),
    DIFF(REMOVED_SYNC, "removed-sync", NOTE, frs_compare_calls, NULL),
    DIFF(REMOVED_DEFAULT_STREAM, "removed-default-stream", NOTE, frs_compare_calls, NULL),
    DIFF(REMOVED_PAGEABLE_COPY, "removed-pageable-copy", NOTE, frs_compare_calls, NULL),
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
    return err;
}

int frs_run_comparisons(struct frs_findings *findings, struct frs_comparison *comparison)
{
    /* It tells the rules about order which syncs came and went, and finds some of their cases. */
    int err = frs_compare_calls(comparison);
    for (size_t rule = 0; rule < FRS_BUILT_IN_RULES && !err; rule++) {
        frs_diff_rule *compare = built_in[rule].compare;
        if (compare && compare != frs_compare_calls && starts_function(findings, rule))
            err = compare(comparison);
    }
    return err;
}
