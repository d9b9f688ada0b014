/* One change can break several rules. The first finding is the cause, and the others are notes. */
#pragma once

#include "analysis/gate/diff/compare.h"

/* Notes that what other rules find at a call follows from a finding of this rule and severity. */
void frs_note_cause(struct frs_comparison *comparison, size_t rule, uint32_t call,
                    enum frs_severity severity);
/* The highest that another rule has noted for a call. */
enum frs_severity frs_cause_at(const struct frs_comparison *comparison, size_t rule, uint32_t call);

static inline struct frs_violation frs_effect(const struct frs_comparison *comparison, size_t rule,
                                              uint32_t call, uint32_t op)
{
    return (struct frs_violation){rule, call, op, .cause = frs_cause_at(comparison, rule, call)};
}
