#include "common/clock.h"
#include "tracer/collector/model.h"

/* Drift of more than this starts a new span. */
#define LEAST_CHANGE_NS 500
/* No real time is further than this from its launch and its arrival. */
#define WORST_SKEW_NS (10 * FRS_NS_PER_S)
/* A time that fits this well needs no second opinion. */
#define FAIR_SKEW_NS FRS_NS_PER_MS

static const struct frs_clock_span *span_at(const struct frs_process *process, size_t age)
{
    if (age >= FRS_MIN(process->clock.span_count, FRS_CLOCK_SPANS))
        return NULL;
    return &process->clock.spans[(process->clock.span_count - 1 - age) % FRS_CLOCK_SPANS];
}

void frs_on_clock(struct frs_process *process, struct frs_thread_state *thread, const void *record)
{
    (void)thread;
    const struct frs_pair_record *sample = record;
    if (sample->second < 0 || sample->second > FRS_NS_PER_S)
        return;
    struct frs_clock_span *last = (struct frs_clock_span *)span_at(process, 0);
    if (last) {
        uint64_t slack = last->error_ns + sample->second + LEAST_CHANGE_NS;
        if ((uint64_t)sample->first - (uint64_t)last->offset_ns + slack <= 2 * slack) {
            last->last_seen_ns = process->now_ns;
            /* Each change of offset can make ops on one stream seem to overlap, so be sparing. */
            if (sample->second < last->error_ns / 4) {
                last->offset_ns = sample->first;
                last->error_ns = sample->second;
            }
            return;
        }
    }
    process->clock.spans[process->clock.span_count++ % FRS_CLOCK_SPANS] =
        (struct frs_clock_span){sample->first, sample->second, process->now_ns, process->now_ns};
}

/* FRS_NULL if it is out of all range. */
static int64_t from_origin(const struct frs_process *process, uint64_t monotonic_ns)
{
    int64_t time_ns = (int64_t)(monotonic_ns - (uint64_t)process->setup.origin_ns);
    return time_ns > -FRS_MAX_TIME_NS && time_ns < FRS_MAX_TIME_NS ? time_ns : FRS_NULL;
}

/* Uses the span that best puts the time within itself, and between `earliest_ns` and now. */
static int64_t map_time(const struct frs_process *process, uint64_t theirs, int64_t earliest_ns)
{
    int64_t best_ns = FRS_NULL;
    int64_t least_miss = WORST_SKEW_NS;
    int64_t latest_ns = process->now_ns;
    for (size_t age = 0; least_miss > 0 && span_at(process, age); age++) {
        const struct frs_clock_span *span = span_at(process, age);
        const struct frs_clock_span *before = span_at(process, age + 1);
        int64_t from_ns = before ? FRS_MAX(before->last_seen_ns, earliest_ns) : earliest_ns;
        int64_t time_ns = from_origin(process, theirs - (uint64_t)span->offset_ns);
        int64_t miss =
            time_ns == FRS_NULL ? INT64_MAX : FRS_MAX(from_ns - time_ns, time_ns - latest_ns);
        if (miss < least_miss) {
            least_miss = miss;
            best_ns = time_ns;
        }
        latest_ns = span->first_seen_ns;
        if (latest_ns + FAIR_SKEW_NS < earliest_ns)
            break;
    }
    return best_ns;
}

static void keep_if_ordered(int64_t start, int64_t end, int64_t *start_ns, int64_t *end_ns)
{
    bool is_sound = start != FRS_NULL && end >= start;
    *start_ns = is_sound ? start : FRS_NULL;
    *end_ns = is_sound ? end : FRS_NULL;
}

void frs_map_times(const struct frs_process *process, int64_t launch_ns, const uint64_t theirs[2],
                   int64_t *start_ns, int64_t *end_ns)
{
    int64_t start = theirs[0] ? map_time(process, theirs[0], launch_ns) : FRS_NULL;
    int64_t end = theirs[1] && start != FRS_NULL ? map_time(process, theirs[1], start) : FRS_NULL;
    /* Unless the clock was stepped in between, the duration is exactly what CUPTI measured. */
    uint64_t duration = theirs[1] - theirs[0];
    if (end != FRS_NULL && (uint64_t)(end - start) - duration + FAIR_SKEW_NS <= 2 * FAIR_SKEW_NS)
        end = start + (int64_t)duration;
    keep_if_ordered(start, end, start_ns, end_ns);
}

void frs_take_times(const struct frs_process *process, int64_t start, int64_t end,
                    int64_t *start_ns, int64_t *end_ns)
{
    keep_if_ordered(start ? from_origin(process, start) : FRS_NULL, from_origin(process, end),
                    start_ns, end_ns);
}
