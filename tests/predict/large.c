/* `freshet advise` on a job too large to simulate whole. */
#include <string.h>

#include "tests/predict/job.h"
#include "tests/predict/results.h"

static void assert_late_rank(struct json_object *advice, const char *where, double step_us)
{
    size_t rank;
    struct json_object *fix = fix_of(advice, "late-rank", &rank);
    ck_assert_ptr_nonnull(fix);
    ck_assert_str_eq(text_of(fix, "where"), where);
    assert_near(us_of(fix, "step_ns"), step_us, 0.02);
}

FRS_TEST(late_ranks_are_named_even_if_they_are_not_simulated)
{
    write_job((struct job){60, 9000, .slow_ranks = UINT64_C(0x1fffffff) << 20});
    struct json_object *advice = ADVISE("t.db");
    frs_assert_contains(text_of(advice, "caveat"), "Only 55 of 60 ranks were simulated");
    assert_late_rank(advice, "ranks 20-48", 1100);
}

FRS_TEST(a_long_run_is_judged_by_steps_like_most_of_its_own)
{
    write_job((struct job){12, 45000, .slow_ranks = 1 << 7, .calm_steps = 16000});
    struct json_object *advice = ADVISE("t.db", "-j2");
    frs_assert_contains(text_of(advice, "caveat"),
                        "Only 5000 typical steps of 45000 were simulated.");
    ck_assert_ptr_null(strstr(text_of(advice, "caveat"), "ranks"));
    assert_near(us_of(advice, "step_ns"), 2000, 0.001);
    assert_late_rank(advice, "rank 7", 1100);
    ck_assert(json_object_equal(advice, ADVISE("t.db", "-j1")));
}

/* A third of the steps are slow, which the median hides; or one rank's recording begins later. */
FRS_TEST_LOOP(no_few_steps_stand_for_an_uneven_run, 2)
{
    write_job((struct job){4, 126000, .slow_ranks = 1 << 2, .calm_steps = _i ? 0 : 84000,
                           .unseen_steps = _i});
    struct json_object *advice = ADVISE("t.db");
    ck_assert_ptr_null(strstr(json_object_to_json_string(advice), "typical steps"));
    assert_near(us_of(advice, "step_ns"), _i ? 2000 : 1400, 0.001);
    /* The fix scales all of its kernels by the mean, 1,000 of 1,300 us. */
    assert_late_rank(advice, "rank 2", _i ? 1100 : (2 * 1100 + 1900 / 1.3 + 100) / 3);
}
