/* The rules, and what the user makes of them: severities, limits, waivers. See docs/ci.md. */
#pragma once

#include "common/dictionary.h"
#include "common/finding.h"
#include "common/glob.h"

enum frs_gate_command {
    FRS_GATE_CHECK = 1,
    FRS_GATE_DIFF = 2,
    FRS_GATE_BOTH = FRS_GATE_CHECK | FRS_GATE_DIFF,
};

/* Indices into frs_policy.rules. The user's SQL rules follow. */
enum frs_rule_id {
    FRS_RULE_HANG,
    FRS_RULE_RACE,
    FRS_RULE_FAILED_LAUNCH,
    FRS_RULE_UNRECORDED_WAIT,
    FRS_RULE_HOST_SYNC,
    FRS_RULE_DEFAULT_STREAM,
    FRS_RULE_ANY_DEFAULT_STREAM,
    FRS_RULE_PAGEABLE_COPY,
    FRS_RULE_NEEDLESS_WAIT,
    FRS_RULE_NEW_SYNC,
    FRS_RULE_NEW_DEFAULT_STREAM,
    FRS_RULE_NEW_PAGEABLE_COPY,
    FRS_RULE_NEW_COPY,
    FRS_RULE_NEW_PAGE_FAULTS,
    FRS_RULE_LOST_GRAPH,
    FRS_RULE_MORE_COLLECTIVES,
    FRS_RULE_LOST_DEPENDENCY,
    FRS_RULE_LOST_OVERLAP,
    FRS_RULE_CHANGED_PRIORITY,
    FRS_RULE_CHANGED_FLAGS,
    FRS_RULE_CHANGED_SETTING,
    FRS_RULE_OVER_BUDGET,
    FRS_RULE_NEW_OVERLAP,
    FRS_RULE_MORE_LAUNCHES,
    FRS_RULE_ADDED_KERNEL,
    FRS_RULE_REMOVED_KERNEL,
    FRS_RULE_NEW_RANGE,
    FRS_RULE_REMOVED_RANGE,
    FRS_RULE_REMOVED_SYNC,
    FRS_RULE_REMOVED_DEFAULT_STREAM,
    FRS_RULE_REMOVED_PAGEABLE_COPY,
    FRS_RULE_UNUSED_POLICY,
    FRS_BUILT_IN_RULES
};

/* Calls that match one glob of each list that has any. */
struct frs_policy_filter {
    struct frs_globs ranges, threads, sites, messages;
};

struct frs_findings;
struct frs_comparison;
typedef int frs_check_rule(struct frs_findings *findings);
typedef int frs_diff_rule(struct frs_comparison *comparison);

struct frs_rule {
    const char *name;
    enum frs_gate_command commands;
    enum frs_severity severity;
    const char *fix;        /* NULL where each finding has its own */
    bool counts_everywhere; /* and not only in the steady state */
    frs_check_rule *check;  /* judges one trace, under check or diff... */
    frs_diff_rule *compare; /* ...or the new run by the base */
    const char *query;      /* of a user's rule */
    struct frs_policy_filter only;
    bool is_asked_for; /* by its name, and not by a pattern or by default */
};

struct frs_waiver {
    struct frs_globs rules;
    struct frs_policy_filter where;
};

/* A limit on the median time of the ranges or kernels that match. */
struct frs_budget {
    const char *glob;
    int64_t limit_ns; /* FRS_NULL for one relative to the base... */
    double growth;    /* ...which may grow by this share */
};

struct frs_policy {
    FRS_VEC(struct frs_rule) rules;
    FRS_VEC(struct frs_waiver) waivers;
    FRS_VEC(struct frs_budget) budgets;
    struct frs_policy_filter only;
    struct frs_globs sync_free_ranges;
    int64_t hang_ns;             /* a call open for this long is hung; FRS_NULL for the default */
    struct frs_dictionary texts; /* owns every string above */
};

/* The built-in rules at their default severities. Free it whatever this returns. */
int frs_policy_init(struct frs_policy *policy);
void frs_policy_free(struct frs_policy *policy);

/*
 * A part of the policy that takes keys: a section of the file, which options stand in for too.
 * Titles are "all", "waive", "budget", "sql NAME" and the rules' names.
 */
struct frs_policy_section {
    enum {
        FRS_SECTION_ALL,
        FRS_SECTION_RULE,
        FRS_SECTION_WAIVER,
        FRS_SECTION_BUDGET
    } kind;
    size_t index;
};

int frs_policy_section(struct frs_policy *policy, const char *title,
                       struct frs_policy_section *out);
int frs_policy_set(struct frs_policy *policy, struct frs_policy_section section, const char *key,
                   const char *value);
int frs_policy_read(struct frs_policy *policy, const char *path);

/* Turns off every rule that matches none of the globs, and turns on those that do. It is an error
 * if that leaves the command none. */
int frs_policy_select(struct frs_policy *policy, enum frs_gate_command command,
                      const struct frs_globs *globs);

/* Refuses what would silently do nothing, or waive everything. Call it last. */
int frs_policy_validate(const struct frs_policy *policy);
