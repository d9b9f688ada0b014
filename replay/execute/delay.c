#include "replay/execute/delay.h"

#include "common/base.h"
#include "common/clock.h"

/* A sleep ends late by a few microseconds, and by tens once the core has gone into a deep state. */
#define SHORT_TAIL_NS (12 * FRS_NS_PER_US)
#define LONG_TAIL_NS (100 * FRS_NS_PER_US)
#define BACK_TO_BACK_NS (20 * FRS_NS_PER_US)

int64_t frs_delay_until(int64_t deadline_ns)
{
    for (;;) {
        int64_t now_ns = frs_now_ns();
        int64_t left_ns = deadline_ns - now_ns;
        if (left_ns <= 0)
            return now_ns;
        if (left_ns > 2 * LONG_TAIL_NS)
            frs_sleep_ns(left_ns - LONG_TAIL_NS);
        else if (left_ns > 2 * SHORT_TAIL_NS)
            frs_sleep_ns(left_ns - SHORT_TAIL_NS);
    }
}

void frs_delay_op(int64_t duration_ns)
{
    static _Thread_local int64_t last_end_ns, owed_ns;
    int64_t start_ns = frs_now_ns();
    if (start_ns - last_end_ns > BACK_TO_BACK_NS)
        owed_ns = 0;
    /* No op gives up more than a quarter, so that each still resembles the one it stands for. */
    last_end_ns = frs_delay_until(start_ns + duration_ns - FRS_MIN(owed_ns, duration_ns / 4));
    owed_ns += last_end_ns - start_ns - duration_ns;
}
