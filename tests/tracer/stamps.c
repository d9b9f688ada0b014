/* Stamps from the cycle counter, against the clock that they stand for. */
#include "tests/support/test.h"
#include "tracer/preload/stamp.h"

enum {
    SLACK_NS = 250,
    STAMPS = 300000,
};

/* Returns how many came from the counter. */
static int assert_stamps(struct frs_stamper *stamper, int64_t slack_ns)
{
    int counted = 0;
    for (int i = 0; i < STAMPS; i++) {
        struct frs_stamper earlier = *stamper;
        int64_t before_ns = frs_now_ns();
        int64_t ns = frs_stamp(stamper);
        int64_t after_ns = frs_now_ns();
        if (ns < before_ns - slack_ns || ns > after_ns + slack_ns || ns < earlier.last_ns)
            ck_abort_msg("stamp %d is %ld, between %ld and %ld", i, ns, before_ns, after_ns);
        counted += stamper->reach && stamper->anchor.ticks == earlier.anchor.ticks;
    }
    return counted;
}

static struct frs_stamper counting_stamper(void)
{
    struct frs_stamper stamper = {0};
    frs_find_cycle_counter();
    if (!frs_has_cycle_counter)
        frs_test_skip("the kernel does not keep time by the cycle counter");
    assert_stamps(&stamper, SLACK_NS);
    if (!stamper.rate && !stamper.base.ns)
        frs_test_skip("the clock is too slow to read here for the counter to be used");
    return stamper;
}

FRS_TEST(without_a_counter_each_stamp_is_the_clock)
{
    ck_assert_int_eq(assert_stamps(&(struct frs_stamper){0}, 0), 0);
}

FRS_TEST(stamps_from_the_counter_follow_the_clock)
{
    struct frs_stamper stamper = counting_stamper();
    ck_assert_int_gt(assert_stamps(&stamper, SLACK_NS), 0);
}

/* As after a suspend: it ran on while the clock stood still, or it began again. */
FRS_TEST_LOOP(a_counter_that_jumps_gives_no_wrong_stamp, 2)
{
    struct frs_stamper stamper = counting_stamper();
    int64_t jump = _i ? INT64_C(1) << 40 : -(INT64_C(1) << 40);
    while (!stamper.rate)
        frs_stamp(&stamper);
    stamper.anchor.ticks += jump;
    stamper.base.ticks += jump;
    ck_assert_int_gt(assert_stamps(&stamper, SLACK_NS), 0);
}
