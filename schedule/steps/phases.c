#include "schedule/steps/phases.h"

#define WORD(symbol, word) word,
static const char *const phase_words[] = {FRS_PHASES(WORD)};
const struct frs_vocabulary frs_phases = {phase_words, FRS_COUNT(phase_words)};

enum {
    /* Shapes that vary change the number of launches, but by less than one in this many. */
    LAUNCH_SLACK = 16
};

void frs_count_call(const struct frs_schedule *schedule, uint32_t call,
                    struct frs_call_counts *counts)
{
    struct frs_scheduled_call facts = frs_schedule_call(schedule, call);
    int64_t action = facts.shape->action;
    /* How often a program polls, or frees what it no longer needs, depends on timing. */
    enum frs_call_kind kind = frs_action_kind(action);
    if (kind == FRS_CALL_QUERY || kind == FRS_CALL_DESTROY ||
        (kind == FRS_CALL_OTHER && action != FRS_ACTION_MODULE_LOAD))
        return;
    counts->by_action[action]++;
    counts->ops += facts.op_count;
    if (action == FRS_ACTION_MEMCPY && facts.op_count) {
        int64_t direction = frs_schedule_op(schedule, facts.first_op).shape->direction;
        counts->uploads += direction == FRS_DIRECTION_HTOD;
        counts->downloads += direction == FRS_DIRECTION_DTOH;
    }
}

static void keep_most(struct frs_call_counts *most, const struct frs_call_counts *counts)
{
    for (int action = 0; action < FRS_ACTION_COUNT; action++)
        most->by_action[action] = FRS_MAX(most->by_action[action], counts->by_action[action]);
    most->uploads = FRS_MAX(most->uploads, counts->uploads);
    most->downloads = FRS_MAX(most->downloads, counts->downloads);
}

static bool exceeds(const struct frs_call_counts *counts, const struct frs_call_counts *most)
{
    for (int action = 0; action < FRS_ACTION_COUNT; action++) {
        enum frs_call_kind kind = frs_action_kind(action);
        uint32_t limit = most->by_action[action];
        if (kind == FRS_CALL_ENQUEUE || kind == FRS_CALL_RECORD || kind == FRS_CALL_WAIT)
            limit += most->by_action[FRS_ACTION_LAUNCH] / LAUNCH_SLACK;
        if (counts->by_action[action] > limit)
            return true;
    }
    return counts->uploads > most->uploads || counts->downloads > most->downloads;
}

static bool builds_graph(const struct frs_call_counts *counts)
{
    return counts->by_action[FRS_ACTION_CAPTURE_BEGIN] ||
           counts->by_action[FRS_ACTION_GRAPH_INSTANTIATE];
}

/*
 * The last third of the steps shows what the loop settles to. Warm-up lasts while steps make more
 * calls of some kind than any of those, but ends once two in a row are the same, so that a flaw of
 * the first half of a run is no warm-up. Eager steps before a loop's graph is built are warm-up
 * too.
 */
static uint32_t count_warm_up(const struct frs_program_step *steps, uint32_t count,
                              frs_step_counter *counter, const void *context)
{
    uint32_t early = count - (count + 2) / 3;
    struct frs_call_counts most = {0};
    for (uint32_t i = early; i < count; i++) {
        struct frs_call_counts counts = counter(&steps[i], context);
        keep_most(&most, &counts);
    }
    uint32_t warm = 0;
    bool is_eager = most.by_action[FRS_ACTION_GRAPH_LAUNCH] && !builds_graph(&most);
    for (uint32_t i = 0; is_eager && i < early; i++) {
        struct frs_call_counts counts = counter(&steps[i], context);
        warm = builds_graph(&counts) ? i + 1 : warm;
        is_eager = builds_graph(&counts) || !counts.by_action[FRS_ACTION_GRAPH_LAUNCH];
    }
    for (; warm < early; warm++) {
        struct frs_call_counts counts = counter(&steps[warm], context);
        struct frs_call_counts next = counter(&steps[warm + 1], context);
        if (!exceeds(&counts, &most) || memcmp(&counts, &next, sizeof next) == 0)
            break;
    }
    return warm;
}

uint32_t frs_find_warm_up(struct frs_program_step *steps, uint32_t count, frs_step_counter *counter,
                          const void *context)
{
    uint32_t first = 0;
    while (steps[first].phase == FRS_PHASE_PARTIAL)
        first++;
    while (steps[count - 1].phase == FRS_PHASE_PARTIAL)
        count--;
    uint32_t warm = first + count_warm_up(steps + first, count - first, counter, context);
    uint32_t steady = 0;
    for (uint32_t i = first; i < count; i++) {
        if (steps[i].phase != FRS_PHASE_PARTIAL)
            steps[i].phase = i < warm ? FRS_PHASE_WARM_UP : FRS_PHASE_STEADY;
        steady += steps[i].phase == FRS_PHASE_STEADY;
    }
    return steady;
}
