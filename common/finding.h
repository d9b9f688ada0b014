/* Something that a rule found, in `check`, `diff` or `replay`. */
#pragma once

#include "common/vec.h"

enum frs_severity {
    FRS_SEVERITY_OFF,
    FRS_SEVERITY_NOTE,
    FRS_SEVERITY_WARNING,
    FRS_SEVERITY_ERROR, /* the only one that fails a build */
};
extern const char *const frs_severity_words[FRS_SEVERITY_ERROR + 1];

enum {
    FRS_SHOWN_IDS = 5
};

/* The texts belong to whoever made the finding, and are NULL where unknown. */
struct frs_finding {
    const char *rule;
    size_t rule_number; /* in the policy */
    enum frs_severity severity;
    bool is_cause;  /* of the rule's other findings, so it comes first */
    bool is_effect; /* of another finding, so people need not see it */
    const char *message, *fix;
    const char *site, *operator_name, *range, *thread;
    const char *phase;      /* such as "set-up", if it happens only outside the steady state */
    FRS_VEC(int64_t) ranks; /* rising; empty for a trace of one process */
    int64_t count;
    int64_t host_ns;           /* that its calls took */
    FRS_VEC(int64_t) call_ids; /* all of them, for the simulator */
    int64_t op_ids[FRS_SHOWN_IDS];
    size_t op_id_count;
    int64_t saved_ns; /* what the fix would take off the simulated span; FRS_NULL if not known */

    /* For putting together the findings of several processes. */
    uint64_t key;           /* equal for repeats */
    const char *pattern;    /* of its range */
    uint32_t worst_process; /* whose calls took longest... */
    int64_t worst_host_ns;  /* ...and how long */
};
