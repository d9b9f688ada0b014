#include "analysis/gate/diff/threads.h"

/* A thread with several partners is its own. */
static void note_partner(uint32_t *partners, uint32_t thread, uint32_t partner)
{
    partners[thread] =
        partners[thread] == FRS_NONE || partners[thread] == partner ? partner : thread;
}

/*
 * Only where the trace names the caller, since other hand-overs are inferred from times; and only
 * in pairs, since the threads of several devices run side by side.
 */
int frs_join_threads(struct frs_full_outline *full)
{
    const struct frs_schedule *schedule = full->analysis->schedule;
    uint32_t *partners = frs_index_array(schedule->thread_count);
    full->threads = frs_index_array(schedule->thread_count);
    if (!partners || !full->threads) {
        free(partners);
        return -ENOMEM;
    }
    bool may_join = !full->base || full->base->joins_backward;
    for (uint32_t index = 0; may_join && index < schedule->call_count; index++) {
        struct frs_scheduled_call call = frs_schedule_call(schedule, index);
        if (call.shape->caller_thread_id == FRS_NULL || call.parent_thread == FRS_NONE)
            continue;
        full->threads[call.thread] = call.parent_thread;
        note_partner(partners, call.thread, call.parent_thread);
        note_partner(partners, call.parent_thread, call.thread);
    }
    for (uint32_t thread = 0; thread < schedule->thread_count; thread++) {
        uint32_t caller = full->threads[thread];
        bool joins = caller != FRS_NONE && partners[thread] == caller && partners[caller] == thread;
        full->threads[thread] = joins ? caller : thread;
        full->outline.joins_backward |= joins;
    }
    free(partners);
    return 0;
}
