/* The built-in rules: their names, default severities and advice. */
#include "analysis/gate/policy.h"

#define RULE(id, title, in, level, advice) \
    [FRS_RULE_##id] = {                    \
        .name = title, .commands = FRS_GATE_##in, .severity = FRS_SEVERITY_##level, .fix = advice}

static const char sync_fix[] =
    "Keep the value on the GPU, make a stream wait for an event instead, "
    "or wait for an earlier iteration's work.";
static const char stream_fix[] = "Pass a stream of your own, or create the other streams as "
                                 "non-blocking and order them with events.";
static const char pin_fix[] = "Use pinned host memory (cudaHostAlloc, pin_memory=True).";

static const struct frs_rule built_in[FRS_BUILT_IN_RULES] = {
    RULE(HANG, "hang", CHECK, ERROR,
         "Look at the op or rank named here: everything else is waiting for it."),
    RULE(RACE, "race", CHECK, ERROR,
         "Record an event after the first and make the second one's stream wait for it."),
    RULE(UNRECORDED_WAIT, "unrecorded-wait", CHECK, ERROR,
         "Record the event first: a wait binds to the latest record before it, and here is none."),
    RULE(HOST_SYNC, "host-sync", CHECK, ERROR, sync_fix),
    RULE(DEFAULT_STREAM, "default-stream", CHECK, ERROR, stream_fix),
    RULE(ANY_DEFAULT_STREAM, "any-default-stream", CHECK, OFF, "Pass a stream of your own."),
    RULE(PAGEABLE_COPY, "pageable-copy", CHECK, ERROR, pin_fix),
    RULE(NEW_SYNC, "new-sync", DIFF, ERROR, sync_fix),
    RULE(NEW_DEFAULT_STREAM, "new-default-stream", DIFF, ERROR, stream_fix),
    RULE(NEW_PAGEABLE_COPY, "new-pageable-copy", DIFF, ERROR, pin_fix),
    RULE(LOST_DEPENDENCY, "lost-dependency", DIFF, ERROR,
         "Restore the wait if the two share data; if they do not, save a new baseline."),
    RULE(LOST_OVERLAP, "lost-overlap", DIFF, ERROR,
         "Remove the call that orders them, or save a new baseline if they share data."),
    RULE(CHANGED_PRIORITY, "changed-priority", DIFF, ERROR,
         "Restore the priority, or save a new baseline."),
    RULE(CHANGED_FLAGS, "changed-flags", DIFF, ERROR,
         "Restore the flags: blocking streams and timing events can serialise work."),
    RULE(CHANGED_SETTING, "changed-setting", DIFF, ERROR,
         "Run both with the same variable, or save a new baseline."),
    RULE(OVER_BUDGET, "over-budget", BOTH, ERROR, "See where the time went with 'freshet report'."),
    RULE(NEW_OVERLAP, "new-overlap", DIFF, WARNING, "Make sure that the two share no data."),
    RULE(ADDED_KERNEL, "added-kernel", DIFF, NOTE, NULL),
    RULE(REMOVED_KERNEL, "removed-kernel", DIFF, NOTE, NULL),
    RULE(NEW_RANGE, "new-range", DIFF, NOTE, NULL),
    RULE(REMOVED_RANGE, "removed-range", DIFF, NOTE, NULL),
    RULE(REMOVED_SYNC, "removed-sync", DIFF, NOTE, NULL),
    RULE(REMOVED_DEFAULT_STREAM, "removed-default-stream", DIFF, NOTE, NULL),
    RULE(REMOVED_PAGEABLE_COPY, "removed-pageable-copy", DIFF, NOTE, NULL),
};

int frs_policy_init(struct frs_policy *policy)
{
    *policy = (struct frs_policy){0};
    int err = 0;
    for (size_t i = 0; i < FRS_BUILT_IN_RULES && !err; i++)
        err = frs_vec_push(&policy->rules, built_in[i]);
    return err;
}
