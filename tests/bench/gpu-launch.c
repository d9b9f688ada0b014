/* The host's time in an empty launch: traced, and through libfreshet. */
#include "tests/bench/bench.h"
#include "tests/bench/card.h"

#define LAUNCHER frs_built("tests/bench/launcher")

static void compare(const char *what, const char *baseline, double target,
                    struct frs_questions questions)
{
    struct frs_comparison comparison = {what,   baseline,     "ns",
                                        target, .rounds = 31, .measure = frs_bench_ask};
    frs_bench_compare(&comparison, &questions);
}

FRS_TEST(traced_launch)
{
    frs_bench_use_card();
    struct frs_subject traced = SUBJECT(UNDER_FRESHET("t.db"), LAUNCHER);
    struct frs_subject bare = SUBJECT(LAUNCHER, "--bare-cupti");
    compare("A traced empty launch", "CUPTI with empty handlers", 1.1,
            (struct frs_questions){&traced, "driver", &bare, "driver"});
    frs_subject_stop(&traced);
    frs_subject_stop(&bare);
    frs_bench_assert_timed("t.db");
}

FRS_TEST(launch_through_libfreshet)
{
    frs_bench_use_card();
    struct frs_subject launcher = SUBJECT(LAUNCHER);
    compare("A launch through libfreshet", "cuLaunchKernel", 1.03,
            (struct frs_questions){&launcher, "libfreshet", &launcher, "driver"});
    const char *unbound = "libfreshet with no context current";
    printf("       A launch through %s: %.0f ns\n", unbound, frs_subject_ask(&launcher, unbound));
    fflush(stdout);
    frs_subject_stop(&launcher);
}
