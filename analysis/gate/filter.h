/* Which violations the policy's limits and waivers leave standing. */
#pragma once

#include "analysis/gate/findings.h"

/* The strongest comes first. */
enum frs_disposition {
    FRS_DISPOSITION_REPORTED,
    FRS_DISPOSITION_WAIVED,
    FRS_DISPOSITION_OUTSIDE_LIMITS,
};

/*
 * What is not known of a violation never hides it: a limit lets it through, and a waiver does not
 * cover it. That goes for a NULL message too.
 */
enum frs_disposition frs_disposition_of(struct frs_findings *findings,
                                        struct frs_analysis *analysis,
                                        const struct frs_violation *violation, const char *message);

/* A misspelt limit would turn its rules off without a word, so it is a doubt. */
void frs_judge_limits(struct frs_findings *findings);
/* The same for what only the findings of all processes can show. Call it last. */
void frs_judge_policy(struct frs_findings *findings);
