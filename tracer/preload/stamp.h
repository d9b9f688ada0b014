/*
 * The monotonic clock for one thread, at less than half the cost. A stamp that comes soon after a
 * real reading is that reading plus what the cycle counter has run since. Wherever the counter is
 * missing, or fails to predict the next reading, every stamp is a real reading.
 */
#pragma once

#include "common/base.h"
#include "common/clock.h"

enum {
    FRS_RATE_FRACTION_BITS = 32
};

/* All zero is one that knows nothing yet. */
struct frs_stamper {
    int64_t last_ns;
    uint64_t reach; /* for how many ticks the anchor holds; 0 while the counter is not used */
    uint64_t rate;  /* nanoseconds a tick, in fixed point; 0 while unknown */
    struct frs_reading {
        uint64_t ticks;
        int64_t ns;
    } anchor, base; /* the rate is measured from the base */
};

/* Until it is true, the counter is never read. */
extern bool frs_has_cycle_counter;
/* Sets it if the kernel keeps time by the counter, and so vouches that all cores agree on it. */
void frs_find_cycle_counter(void);

static inline uint64_t frs_read_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* Reads the clock. */
int64_t frs_stamp_anew(struct frs_stamper *stamper);

/* Within about 50 ns of frs_now_ns(), and never before the last one. */
static inline int64_t frs_stamp(struct frs_stamper *stamper)
{
    uint64_t ticks = stamper->reach ? frs_read_ticks() - stamper->anchor.ticks : 0;
    int64_t ns =
        ticks < stamper->reach
            ? stamper->anchor.ns + (int64_t)(ticks * stamper->rate >> FRS_RATE_FRACTION_BITS)
            : frs_stamp_anew(stamper);
    stamper->last_ns = FRS_MAX(stamper->last_ns, ns);
    return stamper->last_ns;
}
