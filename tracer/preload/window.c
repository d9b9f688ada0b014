#include "tracer/preload/window.h"

#include "common/glob.h"
#include "tracer/preload/ring.h"

static _Atomic int64_t close_ns;
static _Atomic int open_ranges;
static _Atomic bool is_profiling;
static _Atomic int64_t left_out_ns; /* of the first work since the window shut, or 0 */

static void start_duration(int64_t from_ns)
{
    int64_t unset = INT64_MAX;
    if (frs_guest.rules.duration_ns)
        atomic_compare_exchange_strong(&close_ns, &unset, from_ns + frs_guest.rules.duration_ns);
}

static void trigger(void)
{
    int64_t now = frs_now_ns();
    start_duration(FRS_MAX(now, frs_guest.rules.open_ns));
    if (open_ranges || is_profiling)
        return;
    struct frs_pair_record record = {.head.type = FRS_RECORD_WINDOW,
                                     .first = atomic_exchange(&left_out_ns, 0)};
    frs_emit(&record.head, sizeof record, NULL);
}

void frs_window_reset(void)
{
    const struct frs_capture_rules *rules = &frs_guest.rules;
    frs_guest.has_window = frs_rules_have_window(rules);
    close_ns = INT64_MAX;
    open_ranges = 0;
    is_profiling = false;
    left_out_ns = 0;
    if (!frs_rules_have_trigger(rules))
        start_duration(rules->open_ns);
}

bool frs_window_test(void)
{
    if (frs_rules_have_trigger(&frs_guest.rules) && !open_ranges && !is_profiling)
        return false;
    int64_t now = frs_now_ns();
    return now >= frs_guest.rules.open_ns && now < close_ns;
}

void frs_window_leave_out_work(void)
{
    if (!left_out_ns)
        left_out_ns = frs_now_ns();
}

bool frs_window_begin_range(const char *name)
{
    if (!frs_guest.rules.range[0] || !frs_glob_matches(frs_guest.rules.range, name))
        return false;
    trigger();
    open_ranges++;
    return true;
}

void frs_window_end_range(void)
{
    /* A forked child may end a range that its parent began. */
    int count = open_ranges;
    while (count > 0 && !atomic_compare_exchange_weak(&open_ranges, &count, count - 1))
        continue;
}

void frs_window_set_profiling(bool is_on)
{
    if (!frs_guest.rules.follows_profiler)
        return;
    if (is_on)
        trigger();
    is_profiling = is_on;
}

bool frs_is_recording(void)
{
    return frs_guest.state == FRS_GUEST_JOINED && frs_window_is_open();
}
