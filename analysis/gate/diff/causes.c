#include "analysis/gate/diff/causes.h"

#include <string.h>

/* The copies that one line makes in one direction, in the steady state, go together. */
static uint64_t key_of(const struct frs_comparison *comparison, uint32_t index)
{
    struct frs_analysis *analysis = comparison->full->analysis;
    struct frs_scheduled_call call = frs_schedule_call(analysis->schedule, index);
    const char *site = call.op_count && call.shape->action == FRS_ACTION_MEMCPY &&
                               comparison->full->call_workloads[index] != FRS_NONE
                           ? frs_call_site(analysis, index)
                           : NULL;
    return site ? frs_hash_mix(frs_hash_bytes(site, strlen(site)),
                               frs_schedule_op(analysis->schedule, call.first_op).shape->direction)
                : index;
}

/* The map holds a rule in the high half, and a severity in the low one. */
enum frs_severity frs_cause_at(const struct frs_comparison *comparison, size_t rule, uint32_t call)
{
    int64_t cause = comparison->causes.count
                        ? frs_map_get(&comparison->causes, key_of(comparison, call), 0)
                        : 0;
    return (size_t)(cause >> 32) == rule ? FRS_SEVERITY_OFF : (uint32_t)cause;
}

void frs_note_cause(struct frs_comparison *comparison, size_t rule, uint32_t call,
                    enum frs_severity severity)
{
    uint64_t key = key_of(comparison, call);
    if (severity > (uint32_t)frs_map_get(&comparison->causes, key, 0) &&
        frs_map_put(&comparison->causes, key, (int64_t)rule << 32 | severity))
        comparison->findings->err = -ENOMEM;
}
