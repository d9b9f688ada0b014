/* Launches and copies that CUDA refused. A program that does not look at results goes on without
 * them. */
#include <inttypes.h>

#include "analysis/gate/rules.h"

int frs_check_failed_launches(struct frs_findings *findings)
{
    struct frs_analysis *analysis = findings->analysis;
    for (uint32_t index = 0; index < analysis->schedule->call_count; index++) {
        const struct frs_call_row *row = frs_schedule_call(analysis->schedule, index).shape;
        if (frs_is_failed_launch(row))
            frs_findings_add(findings, frs_violation(FRS_RULE_FAILED_LAUNCH, index, FRS_NONE),
                             "%s failed with error %" PRId64 ", so its work was not done",
                             frs_call_name(analysis, index), row->result);
    }
    return 0;
}
