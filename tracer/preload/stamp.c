#include "tracer/preload/stamp.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define RATE_ONE ((double)(UINT64_C(1) << FRS_RATE_FRACTION_BITS))

enum {
    /* About 50 us, so that even a sudden slew of the clock adds little error. */
    REACH_TICKS = 1 << 17,
    /* About 5 ms, which gives the rate to some parts in a million. */
    MEASURING_TICKS = 1 << 24,
    /* A reading that took longer was interrupted, and its tick is not known well. */
    LONGEST_READING_TICKS = 256,
    /* A prediction may miss by this much, and by one part in so many. */
    FAIR_MISS_NS = 150,
    FAIR_DRIFT = 8192,
};

bool frs_has_cycle_counter;

void frs_find_cycle_counter(void)
{
    char source[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    frs_has_cycle_counter =
        read(fd, source, sizeof source - 1) > 0 && strcmp(source, "tsc\n") == 0 && frs_read_ticks();
    close(fd);
}

/* False after a suspend, a migration of the machine or a change in the clock's speed. */
static bool was_predicted(const struct frs_stamper *stamper, struct frs_reading now)
{
    double passed_ns = (double)(now.ns - stamper->anchor.ns);
    double predicted_ns =
        (double)(now.ticks - stamper->anchor.ticks) * (double)stamper->rate / RATE_ONE;
    return __builtin_fabs(predicted_ns - passed_ns) <= FAIR_MISS_NS + passed_ns / FAIR_DRIFT;
}

int64_t frs_stamp_anew(struct frs_stamper *stamper)
{
    if (!frs_has_cycle_counter)
        return frs_now_ns();
    uint64_t before = frs_read_ticks();
    int64_t ns = frs_now_ns();
    uint64_t took = frs_read_ticks() - before;
    stamper->reach = 0;
    if (took > LONGEST_READING_TICKS)
        return ns;

    struct frs_reading now = {before + took / 2, ns};
    uint64_t measured = now.ticks - stamper->base.ticks;
    if (!stamper->base.ns || (stamper->rate && !was_predicted(stamper, now))) {
        stamper->rate = 0;
        stamper->base = now;
    } else if (measured >= MEASURING_TICKS) {
        stamper->rate = (uint64_t)((double)(ns - stamper->base.ns) * RATE_ONE / (double)measured);
        stamper->base = now;
    }
    stamper->anchor = now;
    stamper->reach = stamper->rate ? REACH_TICKS : 0;
    return ns;
}
