/* What the rules found: filtered by the policy, with repeats grouped. */
#pragma once

#include <stdio.h>

#include "analysis/context/location.h"
#include "analysis/context/ordering.h"
#include "analysis/context/sites.h"
#include "analysis/gate/contrasts.h"
#include "analysis/gate/policy.h"

/* How many ops the rule `race` knew the accesses of. */
struct frs_access_counts {
    bool was_run;
    size_t exact, inferred, unknown;
};

typedef FRS_VEC(const char *) frs_doubts;

/* The first failure sticks in `err`, so rules need not check what they add. */
struct frs_findings {
    enum frs_gate_command command;
    const struct frs_policy *policy;
    struct frs_analysis *analysis;
    struct frs_analysis *base; /* for the budgets of diff; NULL if its base is a baseline */
    FRS_VEC(struct frs_finding) list;
    frs_doubts doubts;      /* why a clean result would prove nothing */
    bool is_of_one_process; /* of several, whose findings will be merged: see merge.h */
    frs_doubts lacks;
    struct frs_access_counts accesses;
    int64_t waived;
    struct frs_map waived_calls;    /* by number in the schedule; diff excuses their effects too */
    struct frs_contrasts contrasts; /* of diff */
    bool has_other_base; /* the runs have too little in common for a difference to be an error */
    int err;

    struct frs_dictionary texts;
    struct frs_map groups;
    struct frs_map filter_uses; /* see filter.c */
};

/* One time that a rule was broken. */
struct frs_violation {
    size_t rule;
    uint32_t call; /* that is to blame, which gives the place; or FRS_NONE */
    uint32_t op;   /* or FRS_NONE */
    /* With no call: the path of its range, or NULL. */
    const char *range;
    const char *detail; /* ends the message, but does not keep repeats apart; may be NULL */
    const char *fix;    /* for a rule that has none of its own */
    bool is_named;      /* the user named its range, so it counts outside the steady state too */
    bool is_cause;      /* of the rule's other findings, so it comes first */
    bool at_most_warns;
    /* Of a finding that this one follows from. If that is as severe, this is only a note. */
    enum frs_severity cause;
};

static inline struct frs_violation frs_violation(size_t rule, uint32_t call, uint32_t op)
{
    return (struct frs_violation){.rule = rule, .call = call, .op = op};
}

/* One that no call is to blame for. */
static inline struct frs_violation frs_violation_in(size_t rule, const char *range)
{
    return (struct frs_violation){.rule = rule, .call = FRS_NONE, .op = FRS_NONE, .range = range};
}

/*
 * Violations with the same rule, message, fix, range and call site are one finding. Returns the
 * severity that it has in the steady state, which is FRS_SEVERITY_OFF if the policy leaves it out.
 */
enum frs_severity frs_findings_add(struct frs_findings *findings, struct frs_violation violation,
                                   const char *format, ...) FRS_PRINTF(3);
void frs_findings_doubt(struct frs_findings *findings, const char *format, ...) FRS_PRINTF(2);
/* A doubt that something is missing, which holds only if every process lacks it. */
void frs_findings_lack(struct frs_findings *findings, const char *format, ...) FRS_PRINTF(2);
/* A copy that lasts as long as the findings; NULL for NULL and for "". */
const char *frs_findings_keep(struct frs_findings *findings, const char *text);
/* A doubt if the trace is empty or lost work. */
void frs_findings_doubt_trace(struct frs_findings *findings, const struct frs_analysis *analysis);

/* The phase that a call is judged in. A test is judged whole, but for the fixtures that tests
 * share. */
enum frs_phase frs_judged_phase(const struct frs_analysis *analysis, uint32_t call);

/* Whether a rule is on, and belongs to this command. */
bool frs_findings_want(const struct frs_findings *findings, size_t rule);

/* Simulates the fixes, and sorts the findings by what they cost. The analysis's orders are stale
 * afterwards. */
int frs_findings_finish(struct frs_findings *findings);
/* Sets `saved_ns` of the first few whose fix can be simulated. frs_findings_finish() calls it. */
int frs_estimate_savings(struct frs_findings *findings);
void frs_findings_free(struct frs_findings *findings);

size_t frs_findings_count(const struct frs_findings *findings, enum frs_severity severity);

enum frs_verdict {
    FRS_VERDICT_PASS,
    FRS_VERDICT_FAIL,
    FRS_VERDICT_UNKNOWN
};
enum frs_verdict frs_findings_verdict(const struct frs_findings *findings);

enum frs_findings_format {
    FRS_FINDINGS_TABLE,
    FRS_FINDINGS_CSV,
    FRS_FINDINGS_JSON,
    FRS_FINDINGS_JUNIT,
    FRS_FINDINGS_MARKDOWN,
    FRS_FINDINGS_HTML, /* the top of a page's body */
};
int frs_findings_write(const struct frs_findings *findings, enum frs_findings_format format,
                       FILE *out);
